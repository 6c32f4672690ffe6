- func: aten::_fft_r2c.out(Tensor self, int[] dim, int normalization, bool onesided, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float32, float64]
  any_dim_order: [self]

- func: aten::_fft_c2c.out(Tensor self, SymInt[] dim, int normalization, bool forward, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [complex64, complex128]
  any_dim_order: [self]

- func: aten::_fft_c2r.out(Tensor self, int[] dim, int normalization, SymInt last_dim_size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [complex64, complex128]
  any_dim_order: [self]
