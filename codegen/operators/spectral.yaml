- func: aten::_fft_r2c.out(Tensor self, int[] dim, int normalization, bool onesided, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float32, float64]
  any_dim_order: [self]
