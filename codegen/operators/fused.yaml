# What the graph compiler emits. These are internal: schemas and packed layouts may change in any release.

- func: fused::attention.out(Tensor query, Tensor key, Tensor value, Tensor? mask, float scale, bool safe_softmax, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, bfloat16, float32]
  any_dim_order: true

- func: fused::convolution.out(Tensor input, Tensor weight, int[] weight_size, int packing, Tensor? bias, int[] stride, int[] padding, int[] padding_after, int[] dilation, bool transposed, int[] output_padding, int groups, Tensor? residual, int[] steps, float[] constants, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, bfloat16, float32]
  any_dim_order: true

- func: fused::dequantize_int4.out(Tensor weight, Tensor scales, int columns, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [uint8]
  check: quantized::dequantize_int4

- func: fused::dynamic_linear.out(Tensor input, Tensor weight, int[] weight_size, int packing, Tensor? scales, Tensor? bias, Tensor parameters, Tensor? residual, int[] steps, float[] constants, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int8]
  any_dim_order: [weight]

- func: fused::elementwise.out(Tensor[] inputs, int[] steps, float[] constants, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, bfloat16, float32]
  any_dim_order: true

- func: fused::linear.out(Tensor input, Tensor weight, int[] weight_size, int packing, Tensor? bias, Tensor? residual, int[] steps, float[] constants, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, bfloat16, float32]
  any_dim_order: [weight, bias]

- func: fused::max_pool2d.out(Tensor self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, bfloat16, float32]
  any_dim_order: true

- func: fused::permute.view(Tensor(a) self, int[] dims) -> Tensor(a)
  dtypes: [all]
  any_dim_order: true
  check: symbolic::permuted_view

- func: fused::quantize_rows.out(Tensor input, bool per_token, int quant_min, int quant_max, float eps, *, Tensor(a!) values, Tensor(b!) parameters) -> (Tensor(a!), Tensor(b!))
  dtypes: [float32]

- func: fused::quantized_avg_pool2d.out(Tensor self, int[] kernel_size, int[] stride, int[] padding, bool count_include_pad, float scale, int input_zero_point, int out_zero_point, int out_min, int out_max, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int8]
  any_dim_order: true

- func: fused::quantized_convolution.out(Tensor input, Tensor weight, int[] weight_size, int packing, Tensor scales, Tensor bias, int input_zero_point, int out_zero_point, int out_min, int out_max, int[] stride, int[] padding, int[] padding_after, int[] dilation, int groups, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int8]
  any_dim_order: true

- func: fused::quantized_linear.out(Tensor input, Tensor weight, int[] weight_size, int packing, Tensor scales, Tensor bias, int input_zero_point, int out_zero_point, int out_min, int out_max, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int8]
  any_dim_order: [weight]

- func: fused::quantized_max_pool2d.out(Tensor self, int[] kernel_size, int[] stride, int[] padding, int[] dilation, bool ceil_mode, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int8]
  any_dim_order: true
  check: fused::fused_max_pool2d_out

- func: fused::rms_norm.out(Tensor input, Tensor? weight, float eps, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float32]

- func: fused::rotary.out(Tensor input, Tensor cos, Tensor sin, bool interleaved, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float32]

- func: fused::select_scatter_(Tensor(a!) self, Tensor src, int dim, int index) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: copy::select_scatter_in_place

- func: fused::slice_scatter_(Tensor(a!) self, Tensor src, int dim, int? start, int? end, int step) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: copy::slice_scatter_in_place
