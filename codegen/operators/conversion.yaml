- func: aten::copy.out(Tensor self, Tensor src, bool non_blocking=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: aten::copy_(Tensor(a!) self, Tensor src, bool non_blocking=False) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: copy_in_place

- func: aten::_to_copy.out(Tensor self, *, bool non_blocking=False, MemoryFormat? memory_format=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: dim_order_ops::_to_dim_order_copy.out(Tensor self, *, bool non_blocking=False, int[]? dim_order=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: to_dim_order_copy_out
