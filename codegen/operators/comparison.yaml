- func: aten::allclose.out(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False, bool dummy_param=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::eq.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::eq.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::ge.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::ge.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::gt.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::gt.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::le.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::le.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::logical_and.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: logical

- func: aten::logical_or.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: logical

- func: aten::logical_xor.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: logical

- func: aten::lt.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::lt.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::ne.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation

- func: aten::ne.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: relation
