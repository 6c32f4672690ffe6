# A new operator.
- func: example::scale.out(Tensor self, float factor=2., *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float32]
  kernels:
    - kernel_name: crate::kernels::scale_out
      check: crate::kernels::check_scale

# A built-in operator, for 1-d int32 tensors alone. The built-in check has resized `out` when the kernel runs.
- op: repeat.out
  type_alias:
    T0: [Int]
  dim_order_alias:
    D0: [[0]]
  kernels:
    - arg_meta:
        self: [T0, D0]
      kernel_name: crate::kernels::repeat_vector_out
