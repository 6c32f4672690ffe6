# Each kernel_name is a path under src/ops. The schemas are in codegen/operators.

# binary

# comparison

# convolution

# copy

# cortex_m

# factory

# indexing

- op: index_select.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::index_select

- op: nonzero.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::nonzero
      scratch: indexing::nonzero_scratch

- op: nonzero_static.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::nonzero_static
      scratch: indexing::nonzero_static_scratch

# matrix

# normalization

# padding

# pooling

# quantized

# random

# reduction

# repeat

- op: repeat.out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat

- op: repeat_interleave.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave_indices

- op: rushlight::repeat_interleave.self_Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave

- op: rushlight::repeat_interleave.self_int_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave

- op: rushlight::repeat_interleave_backward.out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave_backward

# sampling

# sorting

- op: mode.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::mode
      scratch: sorting::mode_scratch

# spectral

# symbolic

# unary
