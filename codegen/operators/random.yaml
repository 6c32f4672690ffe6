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

- func: aten::exponential.out(Tensor self, float lambd=1., *, Generator? generator=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::multinomial.out(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? generator=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]

- func: aten::rand_like.out(Tensor self, *, MemoryFormat? memory_format=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true
  check: draw_like
  primary: out

- func: aten::randn_like.out(Tensor self, *, MemoryFormat? memory_format=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true
  check: draw_like
  primary: out

- func: aten::randint.out(SymInt high, SymInt[] size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::randint.low_out(SymInt low, SymInt high, SymInt[] size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::randperm.out(SymInt n, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
