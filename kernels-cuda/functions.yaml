# Each kernel_name is a path under src/ops. The schemas are in codegen/operators.

# binary

- op: add.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::add

- op: add.out
  kernels:
    - arg_meta: null
      kernel_name: binary::add

- op: atan2.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Atan2>

- op: bitwise_and.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<And>

- op: bitwise_and.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<And>

- op: bitwise_left_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<ShiftLeft>

- op: bitwise_left_shift.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<ShiftLeft>

- op: bitwise_or.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Or>

- op: bitwise_or.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Or>

- op: bitwise_right_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<ShiftRight>

- op: bitwise_right_shift.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<ShiftRight>

- op: bitwise_xor.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Xor>

- op: bitwise_xor.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Xor>

- op: clamp.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pick<Clamp>

- op: clamp.out
  kernels:
    - arg_meta: null
      kernel_name: binary::pick<Clamp>

- op: div.Scalar_mode_out
  kernels:
    - arg_meta: null
      kernel_name: binary::div_with_mode

- op: div.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Div>

- op: div.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Div>

- op: div.out_mode
  kernels:
    - arg_meta: null
      kernel_name: binary::div_with_mode

- op: floor_divide.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<FloorDivide>

- op: fmod.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Fmod>

- op: fmod.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Fmod>

- op: masked_fill.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pick<Select>

- op: maximum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Maximum>

- op: minimum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Minimum>

- op: mul.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Mul>

- op: mul.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Mul>

- op: pow.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Pow>

- op: pow.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pow_by_scalar

- op: pow.Tensor_Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Pow>

- op: remainder.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Remainder>

- op: remainder.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Remainder>

- op: rsub.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::add

- op: sub.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::add

- op: sub.out
  kernels:
    - arg_meta: null
      kernel_name: binary::add

- op: where.self_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pick<Select>

- op: hardtanh.out
  kernels:
    - arg_meta: null
      kernel_name: binary::pick<Clamp>

- op: cortex_m::minimum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Minimum>

- op: cortex_m::maximum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Maximum>

- op: complex.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Pair>

- op: polar.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Polar>

- op: copysign.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Copysign>

- op: copysign.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Copysign>

- op: fmax.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Fmax>

- op: fmin.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Fmin>

- op: hypot.out
  kernels:
    - arg_meta: null
      kernel_name: binary::function<Hypot>

# comparison

- op: eq.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Equal>

- op: eq.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Equal>

- op: ge.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<AtLeast>

- op: ge.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<AtLeast>

- op: gt.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Greater>

- op: gt.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Greater>

- op: le.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<AtMost>

- op: le.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<AtMost>

- op: logical_and.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<And>

- op: logical_or.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Or>

- op: logical_xor.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Xor>

- op: lt.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Less>

- op: lt.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Less>

- op: ne.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Unequal>

- op: ne.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::function<Unequal>

# conversion

- op: copy.out
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

- op: copy_
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

- op: _to_copy.out
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

- op: dim_order_ops::_to_dim_order_copy.out
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

- op: fill.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

# convolution

- op: convolution.out
  kernels:
    - arg_meta: null
      kernel_name: convolution::convolution
      scratch: convolution::convolution_scratch

# copy

- op: alias_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: as_strided_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: clone.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: diagonal_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: expand_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: flip.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: narrow_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: permute_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: pixel_shuffle.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: pixel_unshuffle.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: select_copy.int_out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: slice_copy.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: squeeze_copy.dim_out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: squeeze_copy.dims_out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: t_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: transpose_copy.int_out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: unfold_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: unsqueeze_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: detach_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: lift_fresh_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: dim_order_ops::_clone_dim_order.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: et_copy::_d2h_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: et_copy::_h2d_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: view_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: view_as_real_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view_as_real

- op: cat.out
  kernels:
    - arg_meta: null
      kernel_name: copy::join

- op: stack.out
  kernels:
    - arg_meta: null
      kernel_name: copy::join

- op: select_scatter.out
  kernels:
    - arg_meta: null
      kernel_name: copy::overlay

- op: fused::select_scatter_
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: fused::slice_scatter_
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: slice_scatter.out
  kernels:
    - arg_meta: null
      kernel_name: copy::overlay

- op: split_copy.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: copy::split

- op: split_with_sizes_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::split

- op: unbind_copy.int_out
  kernels:
    - arg_meta: null
      kernel_name: copy::split

- op: roll.out
  kernels:
    - arg_meta: null
      kernel_name: copy::roll

- op: tril.out
  kernels:
    - arg_meta: null
      kernel_name: copy::tril

- op: executorch_prim::et_copy_index.tensor
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: cortex_m::transpose.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: view_as_complex_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view_as_complex

# factory

- op: arange.out
  kernels:
    - arg_meta: null
      kernel_name: factory::arange

- op: arange.start_out
  kernels:
    - arg_meta: null
      kernel_name: factory::arange

- op: empty.out
  kernels:
    - arg_meta: null
      kernel_name: factory::empty

- op: dim_order_ops::_empty_dim_order.out
  kernels:
    - arg_meta: null
      kernel_name: factory::empty

- op: fill.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: full.out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: full_like.out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: ones.out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: scalar_tensor.out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: zeros.out
  kernels:
    - arg_meta: null
      kernel_name: factory::fill

- op: hamming_window.out
  kernels:
    - arg_meta: null
      kernel_name: factory::hamming_window

- op: hamming_window.periodic_out
  kernels:
    - arg_meta: null
      kernel_name: factory::hamming_window

# fused

- op: fused::attention.out
  kernels:
    - arg_meta: null
      kernel_name: fused::attention

- op: fused::convolution.out
  kernels:
    - arg_meta: null
      kernel_name: fused::convolution
      scratch: fused::convolution_scratch

- op: fused::dynamic_linear.out
  kernels:
    - arg_meta: null
      kernel_name: fused::dynamic_linear

- op: fused::elementwise.out
  kernels:
    - arg_meta: null
      kernel_name: fused::elementwise

- op: fused::linear.out
  kernels:
    - arg_meta: null
      kernel_name: fused::linear
      scratch: fused::linear_scratch

- op: fused::max_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: fused::max_pool2d

- op: fused::quantize_rows.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::quantize_rows

- op: fused::rms_norm.out
  kernels:
    - arg_meta: null
      kernel_name: fused::rms_norm

- op: fused::rotary.out
  kernels:
    - arg_meta: null
      kernel_name: fused::rotary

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

- op: embedding.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::index_select

- op: gather.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::gather

- op: index.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::index
      scratch: indexing::index_scratch

- op: index_put.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::index_put
      scratch: indexing::index_put_scratch

- op: index_put_
  kernels:
    - arg_meta: null
      kernel_name: indexing::index_put
      scratch: indexing::index_put_scratch

- op: index_add.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter
      scratch: indexing::scatter_scratch

- op: scatter.src_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter
      scratch: indexing::scatter_scratch

- op: scatter.value_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter
      scratch: indexing::scatter_scratch

- op: scatter_reduce.two_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter_reduce
      scratch: indexing::scatter_reduce_scratch

- op: scatter_add.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter
      scratch: indexing::scatter_scratch

- op: masked_scatter.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::masked_scatter
      scratch: indexing::masked_scatter_scratch

- op: masked_select.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::masked_select
      scratch: indexing::masked_select_scratch

# llama

- op: llama::custom_quantized_sdpa.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa

- op: llama::custom_sdpa.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa

- op: llama::fast_hadamard_transform.out
  kernels:
    - arg_meta: null
      kernel_name: llama::hadamard
      scratch: llama::hadamard_scratch

- op: llama::sdpa_with_kv_cache.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa_with_cache

- op: llama::update_cache.out
  kernels:
    - arg_meta: null
      kernel_name: llama::update_cache

- op: llama::update_cache_with_indices.out
  kernels:
    - arg_meta: null
      kernel_name: llama::update_cache

# matrix

- op: addmm.out
  kernels:
    - arg_meta: null
      kernel_name: matrix::multiply
      scratch: matrix::multiply_scratch

- op: bmm.out
  kernels:
    - arg_meta: null
      kernel_name: matrix::multiply
      scratch: matrix::multiply_scratch

- op: linear.out
  kernels:
    - arg_meta: null
      kernel_name: matrix::multiply
      scratch: matrix::multiply_scratch

- op: mm.out
  kernels:
    - arg_meta: null
      kernel_name: matrix::multiply
      scratch: matrix::multiply_scratch

# normalization

- op: _log_softmax.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::log_softmax
      scratch: normalization::softmax_scratch

- op: _native_batch_norm_legit.no_stats_out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm_no_stats
      scratch: normalization::batch_norm_scratch

- op: _native_batch_norm_legit.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm
      scratch: normalization::batch_norm_scratch

- op: _native_batch_norm_legit_no_training.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm_no_training

- op: native_group_norm.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::group_norm
      scratch: normalization::group_norm_scratch

- op: native_layer_norm.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::layer_norm
      scratch: normalization::layer_norm_scratch

- op: _softmax.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::softmax
      scratch: normalization::softmax_scratch

# padding

- op: constant_pad_nd.out
  kernels:
    - arg_meta: null
      kernel_name: padding::constant

- op: reflection_pad1d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: reflection_pad2d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: reflection_pad3d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: replication_pad1d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: replication_pad2d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: replication_pad3d.out
  kernels:
    - arg_meta: null
      kernel_name: padding::edge

- op: cortex_m::pad.out
  kernels:
    - arg_meta: null
      kernel_name: padding::constant

# pooling

- op: _adaptive_avg_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::average_3d

- op: adaptive_max_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::adaptive_max

- op: adaptive_max_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::adaptive_max

- op: avg_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::average_3d

- op: max_pool3d_with_indices.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::max_3d

- op: max_pool2d_with_indices.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::max

# quantized

- op: quantized_decomposed::choose_qparams_per_token_asymmetric.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::choose

- op: quantized_decomposed::embedding_byte.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::embedding_byte.dtype_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::embedding_4bit.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::embedding_4bit.dtype_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::embedding_2bit.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::embedding_2bit.dtype_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::embedding

- op: quantized_decomposed::quantize_per_tensor.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::quantize_per_tensor.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::quantize_per_channel.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::quantize_per_token.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::dequantize_per_tensor.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::dequantize_per_tensor.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::dequantize_per_channel.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

- op: quantized_decomposed::dequantize_per_token.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::affine

# reduction

- op: amax.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Max>
      scratch: reduction::scratch

- op: amin.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Min>
      scratch: reduction::scratch

- op: any.all_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Sum>
      scratch: reduction::scratch

- op: any.dims_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Sum>
      scratch: reduction::scratch

- op: any.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Sum>
      scratch: reduction::scratch

- op: argmax.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::indices<ArgMax>
      scratch: reduction::indices_scratch

- op: argmin.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::indices<ArgMin>
      scratch: reduction::indices_scratch

- op: cumsum.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_total<Sum>
      scratch: reduction::running_total_scratch

- op: max.dim_max
  kernels:
    - arg_meta: null
      kernel_name: reduction::values_and_indices<ArgMax>
      scratch: reduction::scratch

- op: max.unary_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Max>
      scratch: reduction::scratch

- op: mean.dtype_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Mean>
      scratch: reduction::scratch

- op: mean.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Mean>
      scratch: reduction::scratch

- op: min.dim_min
  kernels:
    - arg_meta: null
      kernel_name: reduction::values_and_indices<ArgMin>
      scratch: reduction::scratch

- op: min.unary_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Min>
      scratch: reduction::scratch

- op: prod.int_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Product>
      scratch: reduction::scratch

- op: prod.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Product>
      scratch: reduction::scratch

- op: sum.IntList_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Sum>
      scratch: reduction::scratch

- op: var.correction_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var
      scratch: reduction::var_scratch

- op: var.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var
      scratch: reduction::var_scratch

- op: var_mean.correction_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var_mean
      scratch: reduction::var_scratch

- op: logcumsumexp.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_total<LogSumExp>
      scratch: reduction::running_total_scratch

- op: cumprod.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_total<Product>
      scratch: reduction::running_total_scratch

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

# sampling

- op: _adaptive_avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable

- op: avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable

- op: _upsample_bicubic2d_aa.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable

- op: _upsample_bilinear2d_aa.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable

- op: upsample_bilinear2d.vec_out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable

- op: upsample_nearest2d.vec_out
  kernels:
    - arg_meta: null
      kernel_name: sampling::nearest

# sorting

- op: mode.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::mode
      scratch: sorting::mode_scratch

- op: sort.values_stable
  kernels:
    - arg_meta: null
      kernel_name: sorting::top
      scratch: sorting::top_scratch

- op: topk.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::top
      scratch: sorting::top_scratch

- op: kthvalue.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::select
      scratch: sorting::select_scratch

- op: median.dim_values
  kernels:
    - arg_meta: null
      kernel_name: sorting::select
      scratch: sorting::select_scratch

- op: median.out
  kernels:
    - arg_meta: null
      kernel_name: sorting::select_value
      scratch: sorting::select_scratch

- op: sort.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::top
      scratch: sorting::top_scratch

# unary

- op: abs.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Abs>

- op: acos.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Acos>

- op: acosh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Acosh>

- op: asin.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Asin>

- op: asinh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Asinh>

- op: atan.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Atan>

- op: atanh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Atanh>

- op: bitwise_not.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Not>

- op: ceil.out
  kernels:
    - arg_meta: null
      kernel_name: unary::round<Ceil>

- op: _conj_physical.out
  kernels:
    - arg_meta: null
      kernel_name: unary::conj

- op: cos.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Cos>

- op: cosh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Cosh>

- op: elu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::elu

- op: erf.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Erf>

- op: exp.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Exp>

- op: expm1.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Expm1>

- op: floor.out
  kernels:
    - arg_meta: null
      kernel_name: unary::round<Floor>

- op: gelu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::gelu

- op: glu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::glu

- op: isinf.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<IsInf>

- op: isnan.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<IsNan>

- op: leaky_relu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::leaky_relu

- op: log.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Log>

- op: log10.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Log10>

- op: log1p.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Log1p>

- op: log2.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Log2>

- op: logical_not.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Not>

- op: logit.out
  kernels:
    - arg_meta: null
      kernel_name: unary::logit

- op: neg.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Neg>

- op: reciprocal.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Reciprocal>

- op: relu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Relu>

- op: round.out
  kernels:
    - arg_meta: null
      kernel_name: unary::round<Nearest>

- op: rsqrt.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Rsqrt>

- op: sigmoid.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Sigmoid>

- op: sign.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Sign>

- op: sin.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Sin>

- op: sinh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Sinh>

- op: sqrt.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Sqrt>

- op: tan.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Tan>

- op: tanh.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Tanh>

- op: trunc.out
  kernels:
    - arg_meta: null
      kernel_name: unary::round<Trunc>

- op: _conj_copy.out
  kernels:
    - arg_meta: null
      kernel_name: unary::conj

- op: angle.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Angle>

- op: erfc.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Erfc>

- op: erfinv.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Erfinv>

- op: exp2.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Exp2>

- op: lgamma.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Lgamma>

- op: round.decimals_out
  kernels:
    - arg_meta: null
      kernel_name: unary::round_decimals

- op: signbit.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Signbit>
