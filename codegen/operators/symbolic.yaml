- func: aten::sym_size.int(Tensor self, int dim) -> SymInt
  dtypes: [all]
  any_dim_order: true

- func: aten::sym_numel(Tensor self) -> SymInt
  dtypes: [all]
  any_dim_order: true

- func: aten::_local_scalar_dense(Tensor self) -> Scalar
  dtypes: [real]
  any_dim_order: true

- func: executorch_prim::et_view.default(Tensor(a) self, int[] size) -> Tensor(a)
  dtypes: [all]
  check: view

- func: executorch_prim::et_copy_index.tensor(Tensor(a!) copy_to, Tensor copy_from, int index) -> ()
  dtypes: [all]
  any_dim_order: [copy_from]
  check: copy_index

- func: executorch_prim::add.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: add

- func: executorch_prim::sub.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: sub

- func: executorch_prim::mul.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: mul

- func: executorch_prim::floordiv.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: floordiv

- func: executorch_prim::truediv.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: truediv

- func: executorch_prim::sym_max.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: sym_max

- func: executorch_prim::sym_min.Scalar(Scalar a, Scalar b) -> Scalar
  dtypes: [all]
  check: sym_min

- func: executorch_prim::floordiv.int(int a, int b) -> int
  dtypes: [all]
  check: floordiv

- func: executorch_prim::mod.int(int a, int b) -> int
  dtypes: [all]
  check: remainder

- func: executorch_prim::mod.Scalar(SymInt a, SymInt b) -> SymInt
  dtypes: [all]
  check: remainder

- func: executorch_prim::eq.Scalar(Scalar a, Scalar b) -> bool
  dtypes: [all]
  check: eq

- func: executorch_prim::gt.Scalar(Scalar a, Scalar b) -> bool
  dtypes: [all]
  check: gt

- func: executorch_prim::lt.Scalar(Scalar a, Scalar b) -> bool
  dtypes: [all]
  check: lt

- func: executorch_prim::ge.Scalar(Scalar a, Scalar b) -> bool
  dtypes: [all]
  check: ge

- func: executorch_prim::le.Scalar(Scalar a, Scalar b) -> bool
  dtypes: [all]
  check: le

- func: executorch_prim::neg.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: neg

- func: executorch_prim::ceil.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: ceil

- func: executorch_prim::round.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: round

- func: executorch_prim::trunc.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: trunc

- func: executorch_prim::sym_float.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: sym_float

- func: executorch_prim::sym_int.Scalar(Scalar a) -> Scalar
  dtypes: [all]
  check: trunc

- func: executorch_prim::sym_not.Scalar(Scalar a) -> bool
  dtypes: [all]
  check: sym_not

- func: executorch_prim::sym_ite.Scalar(Scalar b, Scalar t, Scalar f) -> Scalar
  dtypes: [all]
  check: sym_ite
