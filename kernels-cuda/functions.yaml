# Each kernel_name is a path under src/ops. The schemas are in codegen/operators.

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

# repeat

- op: repeat.out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat

- op: repeat_interleave.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave_indices
      scratch: repeat::repeat_interleave_indices_scratch

- op: rushlight::repeat_interleave.self_Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave
      scratch: repeat::repeat_interleave_scratch

- op: rushlight::repeat_interleave.self_int_out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave

- op: rushlight::repeat_interleave_backward.out
  kernels:
    - arg_meta: null
      kernel_name: repeat::repeat_interleave_backward
      scratch: repeat::repeat_interleave_backward_scratch

# sorting

- op: mode.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::mode
      scratch: sorting::mode_scratch
