- func: aten::amax.out(Tensor self, int[1] dim=[], bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extreme_values

- func: aten::amin.out(Tensor self, int[1] dim=[], bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extreme_values

- func: aten::any.all_out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::any.dims_out(Tensor self, int[]? dim=None, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::any.out(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::argmax.out(Tensor self, int? dim=None, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: extreme_indices

- func: aten::argmin.out(Tensor self, int? dim=None, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: extreme_indices

- func: aten::cummin.out(Tensor self, int dim, *, Tensor(a!) values, Tensor(b!) indices) -> (Tensor(a!) values, Tensor(b!) indices)
  dtypes: [real]
  any_dim_order: true
  check: running_extreme

- func: aten::cumsum.out(Tensor self, int dim, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: running_total

- func: aten::max.dim_max(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) max, Tensor(b!) max_values) -> (Tensor(a!) values, Tensor(b!) indices)
  dtypes: [real]
  any_dim_order: true
  check: extreme_values_and_indices

- func: aten::max.unary_out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extreme_value

- func: aten::mean.dtype_out(Tensor self, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true

- func: aten::mean.out(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true

- func: aten::min.dim_min(Tensor self, int dim, bool keepdim=False, *, Tensor(a!) min, Tensor(b!) min_indices) -> (Tensor(a!) values, Tensor(b!) indices)
  dtypes: [real]
  any_dim_order: true
  check: extreme_values_and_indices

- func: aten::min.unary_out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extreme_value

- func: aten::prod.int_out(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::prod.out(Tensor self, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::sum.IntList_out(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true

- func: aten::var.correction_out(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::var.out(Tensor self, int[1]? dim, bool unbiased=True, bool keepdim=False, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::var_mean.correction_out(Tensor self, int[1]? dim=None, *, Scalar? correction=None, bool keepdim=False, Tensor(a!) out0, Tensor(b!) out1) -> (Tensor(a!), Tensor(b!))
  dtypes: [floating]
  any_dim_order: true

- func: aten::cummax.out(Tensor self, int dim, *, Tensor(a!) values, Tensor(b!) indices) -> (Tensor(a!) values, Tensor(b!) indices)
  dtypes: [real]
  any_dim_order: true
  check: running_extreme

- func: aten::cumprod.out(Tensor self, int dim, *, ScalarType? dtype=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: running_total

- func: aten::logcumsumexp.out(Tensor self, int dim, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true
