- func: aten::addmm.out(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: [self, mat1, mat2]

- func: aten::bmm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: [self, mat2]

- func: aten::linear.out(Tensor input, Tensor weight, Tensor? bias=None, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: [weight, bias]

- func: aten::mm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: [self, mat2]
