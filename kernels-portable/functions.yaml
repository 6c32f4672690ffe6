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
      kernel_name: binary::atan2

- op: bitwise_and.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<And>

- op: bitwise_and.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<And>

- op: bitwise_left_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::shift_left

- op: bitwise_left_shift.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::shift_left

- op: bitwise_or.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<Or>

- op: bitwise_or.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<Or>

- op: bitwise_right_shift.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::shift_right

- op: bitwise_right_shift.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::shift_right

- op: bitwise_xor.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<Xor>

- op: bitwise_xor.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::bitwise<Xor>

- op: clamp.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::clamp

- op: clamp.out
  kernels:
    - arg_meta: null
      kernel_name: binary::clamp

- op: div.Scalar_mode_out
  kernels:
    - arg_meta: null
      kernel_name: binary::div_with_mode

- op: div.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::div

- op: div.out
  kernels:
    - arg_meta: null
      kernel_name: binary::div

- op: div.out_mode
  kernels:
    - arg_meta: null
      kernel_name: binary::div_with_mode

- op: floor_divide.out
  kernels:
    - arg_meta: null
      kernel_name: binary::divide<FloorDivide>

- op: fmod.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::divide<Fmod>

- op: fmod.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::divide<Fmod>

- op: masked_fill.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::select

- op: maximum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::maximum

- op: minimum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::minimum

- op: mul.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::mul

- op: mul.out
  kernels:
    - arg_meta: null
      kernel_name: binary::mul

- op: pow.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pow

- op: pow.Tensor_Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pow_by_scalar

- op: pow.Tensor_Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::pow

- op: remainder.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::divide<Remainder>

- op: remainder.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: binary::divide<Remainder>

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
      kernel_name: binary::select

- op: complex.out
  kernels:
    - arg_meta: null
      kernel_name: binary::complex

- op: polar.out
  kernels:
    - arg_meta: null
      kernel_name: binary::polar

- op: copysign.out
  kernels:
    - arg_meta: null
      kernel_name: binary::copysign

- op: copysign.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: binary::copysign

- op: fmax.out
  kernels:
    - arg_meta: null
      kernel_name: binary::fmax

- op: fmin.out
  kernels:
    - arg_meta: null
      kernel_name: binary::fmin

- op: hypot.out
  kernels:
    - arg_meta: null
      kernel_name: binary::hypot

# comparison

- op: allclose.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::allclose

- op: eq.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::eq

- op: eq.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::eq

- op: ge.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::ge

- op: ge.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::ge

- op: gt.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::gt

- op: gt.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::gt

- op: le.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::le

- op: le.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::le

- op: logical_and.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::logical<And>

- op: logical_or.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::logical<Or>

- op: logical_xor.out
  kernels:
    - arg_meta: null
      kernel_name: comparison::logical<Xor>

- op: lt.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::lt

- op: lt.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::lt

- op: ne.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::ne

- op: ne.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: comparison::ne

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

# convolution

- op: convolution.out
  kernels:
    - arg_meta: null
      kernel_name: convolution::convolution
      scratch: convolution::convolution_scratch

- op: convolution_backward.out
  kernels:
    - arg_meta: null
      kernel_name: convolution::convolution_backward
      scratch: convolution::convolution_backward_scratch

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
      kernel_name: copy::patch

- op: fused::slice_scatter_
  kernels:
    - arg_meta: null
      kernel_name: copy::patch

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

- op: view_as_complex_copy.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view_as_complex

# cortex_m

# distance

- op: _cdist_forward.out
  kernels:
    - arg_meta: null
      kernel_name: distance::between

- op: _pdist_forward.out
  kernels:
    - arg_meta: null
      kernel_name: distance::among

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

- op: fill.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: conversion::convert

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
      scratch: fused::attention_scratch

- op: fused::convolution.out
  kernels:
    - arg_meta: null
      kernel_name: fused::convolution
      scratch: fused::convolution_scratch

- op: fused::dynamic_linear.out
  kernels:
    - arg_meta: null
      kernel_name: fused::dynamic_linear
      scratch: fused::dynamic_linear_scratch

- op: fused::rms_norm.out
  kernels:
    - arg_meta: null
      kernel_name: fused::rms_norm

- op: fused::rotary.out
  kernels:
    - arg_meta: null
      kernel_name: fused::rotary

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
      scratch: fused::max_pool2d_scratch

- op: fused::quantize_rows.out
  kernels:
    - arg_meta: null
      kernel_name: fused::quantize_rows

- op: fused::quantized_avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: fused::quantized_avg_pool2d
      scratch: fused::quantized_avg_pool2d_scratch

- op: fused::quantized_convolution.out
  kernels:
    - arg_meta: null
      kernel_name: fused::quantized_convolution
      scratch: fused::quantized_convolution_scratch

- op: fused::quantized_linear.out
  kernels:
    - arg_meta: null
      kernel_name: fused::quantized_linear
      scratch: fused::quantized_linear_scratch

- op: fused::quantized_max_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: fused::quantized_max_pool2d
      scratch: fused::quantized_max_pool2d_scratch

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
      kernel_name: indexing::embedding

- op: gather.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::gather

- op: index.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::index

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

- op: scatter_add.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter
      scratch: indexing::scatter_scratch

- op: masked_scatter.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::masked_scatter

- op: masked_select.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::masked_select

- op: _embedding_bag.out
  kernels:
    - arg_meta: null
      kernel_name: indexing::embedding_bag

- op: scatter_reduce.two_out
  kernels:
    - arg_meta: null
      kernel_name: indexing::scatter_reduce
      scratch: indexing::scatter_reduce_scratch

# llama

- op: llama::custom_quantized_sdpa.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa
      scratch: llama::sdpa_scratch

- op: llama::custom_sdpa.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa
      scratch: llama::sdpa_scratch

- op: llama::fast_hadamard_transform.out
  kernels:
    - arg_meta: null
      kernel_name: llama::hadamard
      scratch: llama::hadamard_scratch

- op: llama::sdpa_with_kv_cache.out
  kernels:
    - arg_meta: null
      kernel_name: llama::sdpa_with_cache
      scratch: llama::sdpa_with_cache_scratch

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

- op: _native_batch_norm_legit.no_stats_out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm_no_stats

- op: _native_batch_norm_legit.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm

- op: _native_batch_norm_legit_no_training.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::batch_norm_no_training

- op: native_group_norm.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::group_norm

- op: native_layer_norm.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::layer_norm

- op: _softmax.out
  kernels:
    - arg_meta: null
      kernel_name: normalization::softmax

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

# pooling

- op: _adaptive_avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable
      scratch: sampling::separable_scratch

- op: avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable
      scratch: sampling::separable_scratch

- op: max_pool2d_with_indices.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::max

- op: max_pool2d_with_indices_backward.grad_input
  kernels:
    - arg_meta: null
      kernel_name: indexing::accumulate
      scratch: indexing::accumulate_scratch

- op: _adaptive_avg_pool2d_backward.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::average_backward
      scratch: pooling::average_backward_scratch

- op: avg_pool2d_backward.grad_input
  kernels:
    - arg_meta: null
      kernel_name: pooling::average_backward
      scratch: pooling::average_backward_scratch

- op: _adaptive_avg_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable_3d
      scratch: sampling::separable_3d_scratch

- op: avg_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable_3d
      scratch: sampling::separable_3d_scratch

- op: adaptive_max_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::adaptive_max

- op: adaptive_max_pool3d.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::adaptive_max

- op: max_pool3d_with_indices.out
  kernels:
    - arg_meta: null
      kernel_name: pooling::max_3d

# quantized

- op: quantized_decomposed::add.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::add

- op: quantized_decomposed::choose_qparams.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: quantized::choose

- op: quantized_decomposed::choose_qparams_per_token_asymmetric.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::choose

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

- op: quantized_decomposed::mixed_mm.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::mixed_product

- op: fused::dequantize_int4.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::dequantize_int4

- op: quantized_decomposed::mixed_linear.out
  kernels:
    - arg_meta: null
      kernel_name: quantized::mixed_product

# random

- op: native_dropout.out
  kernels:
    - arg_meta: null
      kernel_name: random::dropout

- op: rand.out
  kernels:
    - arg_meta: null
      kernel_name: random::rand

- op: randn.out
  kernels:
    - arg_meta: null
      kernel_name: random::randn

- op: exponential.out
  kernels:
    - arg_meta: null
      kernel_name: random::exponential

- op: multinomial.out
  kernels:
    - arg_meta: null
      kernel_name: random::multinomial
      scratch: random::multinomial_scratch

- op: rand_like.out
  kernels:
    - arg_meta: null
      kernel_name: random::rand

- op: randn_like.out
  kernels:
    - arg_meta: null
      kernel_name: random::randn

- op: randint.out
  kernels:
    - arg_meta: null
      kernel_name: random::randint

- op: randint.low_out
  kernels:
    - arg_meta: null
      kernel_name: random::randint

- op: randperm.out
  kernels:
    - arg_meta: null
      kernel_name: random::randperm

# reduction

- op: amax.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Max>

- op: amin.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Min>

- op: any.all_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::any

- op: any.dims_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::any

- op: any.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::any

- op: argmax.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::indices<Max>

- op: argmin.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::indices<Min>

- op: cummin.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_extreme<Min>

- op: cumsum.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_total<Sum>

- op: max.dim_max
  kernels:
    - arg_meta: null
      kernel_name: reduction::values_and_indices<Max>

- op: max.unary_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Max>

- op: mean.dtype_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::mean

- op: mean.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::mean

- op: min.dim_min
  kernels:
    - arg_meta: null
      kernel_name: reduction::values_and_indices<Min>

- op: min.unary_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::values<Min>

- op: prod.int_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::prod

- op: prod.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::prod

- op: sum.IntList_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::sum

- op: var.correction_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var

- op: var.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var

- op: var_mean.correction_out
  kernels:
    - arg_meta: null
      kernel_name: reduction::var_mean

- op: cummax.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_extreme<Max>

- op: cumprod.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::running_total<Product>

- op: logcumsumexp.out
  kernels:
    - arg_meta: null
      kernel_name: reduction::logcumsumexp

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

- op: _upsample_bicubic2d_aa.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable
      scratch: sampling::separable_scratch

- op: _upsample_bilinear2d_aa.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable
      scratch: sampling::separable_scratch

- op: upsample_bilinear2d.vec_out
  kernels:
    - arg_meta: null
      kernel_name: sampling::separable
      scratch: sampling::separable_scratch

- op: upsample_nearest2d.vec_out
  kernels:
    - arg_meta: null
      kernel_name: sampling::nearest

- op: grid_sampler_2d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::grid

- op: grid_sampler_3d.out
  kernels:
    - arg_meta: null
      kernel_name: sampling::grid_3d

# sorting

- op: mode.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::mode
      scratch: sorting::mode_scratch

- op: bucketize.Scalar_out
  kernels:
    - arg_meta: null
      kernel_name: sorting::bucketize

- op: bucketize.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: sorting::bucketize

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

- op: histc.out
  kernels:
    - arg_meta: null
      kernel_name: sorting::histogram
      scratch: sorting::histogram_scratch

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

- op: searchsorted.Tensor_out
  kernels:
    - arg_meta: null
      kernel_name: sorting::searchsorted

- op: sort.values
  kernels:
    - arg_meta: null
      kernel_name: sorting::top
      scratch: sorting::top_scratch

# spectral

- op: _fft_r2c.out
  kernels:
    - arg_meta: null
      kernel_name: spectral::fft
      scratch: spectral::fft_scratch

- op: _fft_c2c.out
  kernels:
    - arg_meta: null
      kernel_name: spectral::fft
      scratch: spectral::fft_scratch

- op: _fft_c2r.out
  kernels:
    - arg_meta: null
      kernel_name: spectral::fft
      scratch: spectral::fft_scratch

# symbolic

- op: sym_size.int
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: sym_numel
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: _local_scalar_dense
  kernels:
    - arg_meta: null
      kernel_name: symbolic::first_element

- op: fused::permute.view
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::et_view.default
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::et_copy_index.tensor
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: executorch_prim::add.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sub.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::mul.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::floordiv.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::truediv.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_max.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_min.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::floordiv.int
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::mod.int
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::mod.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::eq.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::gt.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::lt.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::ge.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::le.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::neg.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::ceil.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::round.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::trunc.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_float.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_int.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_not.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

- op: executorch_prim::sym_ite.Scalar
  kernels:
    - arg_meta: null
      kernel_name: symbolic::done

# unary

- op: abs.out
  kernels:
    - arg_meta: null
      kernel_name: unary::abs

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
      kernel_name: unary::bitwise_not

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
      kernel_name: unary::exp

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

- op: hardtanh.out
  kernels:
    - arg_meta: null
      kernel_name: binary::clamp

- op: isinf.out
  kernels:
    - arg_meta: null
      kernel_name: unary::isinf

- op: isnan.out
  kernels:
    - arg_meta: null
      kernel_name: unary::isnan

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
      kernel_name: unary::logical_not

- op: logit.out
  kernels:
    - arg_meta: null
      kernel_name: unary::logit

- op: neg.out
  kernels:
    - arg_meta: null
      kernel_name: unary::neg

- op: reciprocal.out
  kernels:
    - arg_meta: null
      kernel_name: unary::function<Reciprocal>

- op: relu.out
  kernels:
    - arg_meta: null
      kernel_name: unary::relu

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
      kernel_name: unary::sign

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

- op: cortex_m::quantize_per_tensor.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::quantize

- op: cortex_m::dequantize_per_tensor.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::dequantize

- op: cortex_m::quantized_add.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::add

- op: cortex_m::quantized_mul.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::mul

- op: cortex_m::quantized_div.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::div

- op: cortex_m::quantized_activation.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::activation

- op: cortex_m::quantized_batch_matmul.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::minimum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::minimum

- op: cortex_m::maximum.out
  kernels:
    - arg_meta: null
      kernel_name: binary::maximum

- op: cortex_m::quantized_linear.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::softmax.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::softmax

- op: cortex_m::transpose.out
  kernels:
    - arg_meta: null
      kernel_name: copy::view

- op: cortex_m::pad.out
  kernels:
    - arg_meta: null
      kernel_name: padding::constant

- op: cortex_m::quantized_conv2d.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::quantized_conv2d_nhwc.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::quantized_depthwise_conv2d.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::depthwise

- op: cortex_m::quantized_depthwise_conv2d_nhwc.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::depthwise

- op: cortex_m::quantized_transpose_conv2d.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::quantized_transpose_conv2d_nhwc.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::convolve

- op: cortex_m::quantized_avg_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::average_pool

- op: cortex_m::quantized_avg_pool2d_nhwc.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::average_pool

- op: cortex_m::quantized_max_pool2d.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::max_pool

- op: cortex_m::quantized_max_pool2d_nhwc.out
  kernels:
    - arg_meta: null
      kernel_name: cortex_m::max_pool

- op: _conj_copy.out
  kernels:
    - arg_meta: null
      kernel_name: unary::conj

- op: angle.out
  kernels:
    - arg_meta: null
      kernel_name: unary::angle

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
      kernel_name: unary::signbit
