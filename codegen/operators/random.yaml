- func: aten::native_dropout.out(Tensor input, float p, bool? train, *, Tensor(a!) out0, Tensor(b!) out1) -> (Tensor(a!), Tensor(b!))
  dtypes: [real]
  any_dim_order: true

- func: aten::rand.out(SymInt[] size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true
  check: draw

- func: aten::randn.out(SymInt[] size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true
  check: draw
