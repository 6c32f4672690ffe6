- func: aten::index_select.out(Tensor self, int dim, Tensor index, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  checks_data: true

- func: aten::nonzero.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: aten::nonzero_static.out(Tensor self, *, SymInt size, int fill_value=-1, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
