- func: aten::add.Scalar_out(Tensor self, Scalar other, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: add

- func: aten::add.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: add

- func: aten::atan2.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::bitwise_and.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::bitwise_and.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::bitwise_left_shift.Tensor_Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: shift

- func: aten::bitwise_left_shift.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: shift

- func: aten::bitwise_or.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::bitwise_or.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::bitwise_right_shift.Tensor_Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: shift

- func: aten::bitwise_right_shift.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: shift

- func: aten::bitwise_xor.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::bitwise_xor.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [bool, integer]
  any_dim_order: true
  check: bitwise

- func: aten::clamp.Tensor_out(Tensor self, Tensor? min=None, Tensor? max=None, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::clamp.out(Tensor self, Scalar? min=None, Scalar? max=None, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true

- func: aten::div.Scalar_mode_out(Tensor self, Scalar other, *, str? rounding_mode, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: div_with_mode

- func: aten::div.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: div

- func: aten::div.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: div

- func: aten::div.out_mode(Tensor self, Tensor other, *, str? rounding_mode, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: div_with_mode

- func: aten::floor_divide.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: floor_divide

- func: aten::fmod.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: modulo

- func: aten::fmod.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: modulo

- func: aten::masked_fill.Scalar_out(Tensor self, Tensor mask, Scalar value, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: aten::maximum.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extremum

- func: aten::minimum.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extremum

- func: aten::mul.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: mul

- func: aten::mul.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true
  check: mul

- func: aten::pow.Scalar_out(Scalar self, Tensor exponent, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: pow

- func: aten::pow.Tensor_Scalar_out(Tensor self, Scalar exponent, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real, complex]
  any_dim_order: true

- func: aten::pow.Tensor_Tensor_out(Tensor self, Tensor exponent, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: pow

- func: aten::remainder.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: modulo

- func: aten::remainder.Tensor_out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: modulo

- func: aten::rsub.Scalar_out(Tensor self, Scalar other, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: true

- func: aten::sub.Scalar_out(Tensor self, Scalar other, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: true
  check: sub

- func: aten::sub.out(Tensor self, Tensor other, *, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
  dtypes: [integer, floating, complex]
  any_dim_order: true
  check: sub

- func: aten::where.self_out(Tensor condition, Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  primary: self

- func: aten::complex.out(Tensor real, Tensor imag, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, float32, float64]
  any_dim_order: true
  check: complex

- func: aten::polar.out(Tensor abs, Tensor angle, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [float16, float32, float64]
  any_dim_order: true

- func: aten::copysign.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: copysign

- func: aten::copysign.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: copysign

- func: aten::fmax.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extremum

- func: aten::fmin.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  check: extremum

- func: aten::hypot.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
