- func: aten::abs.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: true

- func: aten::acos.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::acosh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::asin.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::asinh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::atan.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::atanh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::bitwise_not.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: same_dtype

- func: aten::ceil.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::_conj_physical.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: same_dtype

- func: aten::cos.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::cosh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::elu.out(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::erf.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::exp.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: floating

- func: aten::expm1.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::floor.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::gelu.out(Tensor self, *, str approximate="none", Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::glu.out(Tensor self, int dim=-1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::hardtanh.out(Tensor self, Scalar min_val=-1, Scalar max_val=1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true

- func: aten::isinf.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: predicate

- func: aten::isnan.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: predicate

- func: aten::leaky_relu.out(Tensor self, Scalar negative_slope=0.01, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::log.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::log10.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::log1p.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::log2.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::logical_not.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::logit.out(Tensor self, float? eps=None, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::neg.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::reciprocal.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::round.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::rsqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::sigmoid.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::sign.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: same_dtype

- func: aten::sin.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::sinh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::sqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::tan.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::tanh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::trunc.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating]
  any_dim_order: true
  check: same_dtype

- func: aten::_conj_copy.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  check: same_dtype

- func: aten::angle.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true

- func: aten::erfc.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::erfinv.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::exp2.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::lgamma.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floating

- func: aten::round.decimals_out(Tensor self, *, int decimals, Tensor(a!) out) -> Tensor(a!)
  dtypes: [floating]
  any_dim_order: true

- func: aten::signbit.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: predicate
