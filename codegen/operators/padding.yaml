- func: aten::constant_pad_nd.out(Tensor self, SymInt[] pad, Scalar value=0, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: aten::reflection_pad1d.out(Tensor self, SymInt[2] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::reflection_pad::<1>

- func: aten::reflection_pad2d.out(Tensor self, SymInt[4] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::reflection_pad::<2>

- func: aten::reflection_pad3d.out(Tensor self, SymInt[6] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::reflection_pad::<3>

- func: aten::replication_pad1d.out(Tensor self, SymInt[2] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::replication_pad::<1>

- func: aten::replication_pad2d.out(Tensor self, SymInt[4] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::replication_pad::<2>

- func: aten::replication_pad3d.out(Tensor self, SymInt[6] padding, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: padding::replication_pad::<3>
