- func: aten::repeat.out(Tensor self, SymInt[] repeats, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]

- func: aten::repeat_interleave.Tensor_out(Tensor repeats, *, SymInt? output_size=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [int32, int64]
  any_dim_order: true
  checks_data: true

- func: rushlight::repeat_interleave.self_Tensor_out(Tensor self, Tensor repeats, int? dim=None, *, SymInt? output_size=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true
  checks_data: true

- func: rushlight::repeat_interleave.self_int_out(Tensor self, SymInt repeats, int? dim=None, *, SymInt? output_size=None, Tensor(a!) out) -> Tensor(a!)
  dtypes: [all]
  any_dim_order: true

- func: rushlight::repeat_interleave_backward.out(Tensor grad_output, Tensor repeats, int dim, SymInt input_size, *, Tensor(a!) out) -> Tensor(a!)
  dtypes: [real]
  any_dim_order: true
  checks_data: true
