//! The operators that passes tell apart.

use super::{LabelId, VariableId};

macro_rules! operators {
    ($($(#[$doc:meta])* $op:ident = [$($name:literal),+];)*) => {
        /// What a node does. Overloads that take the same arguments in the same order share a variant.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Op {
            $($(#[$doc])* $op,)*
            /// Any other built-in operator, or a call that its check refuses.
            Other,
            /// An operator with a user's kernel, which may do anything.
            Custom,
            /// A copy into the dim order of its result. Unlike a `Clone`, it is never optimised away.
            Copy,
            /// A reshape or a slice that shares its input's memory from this byte on.
            View(usize),
            /// Gives a variable's value.
            Load(VariableId),
            /// Sets a variable.
            Store(VariableId),
            /// Starts a basic block that a jump leads to.
            Label(LabelId),
            /// Goes to the label unless its argument is true.
            JumpFalse(LabelId),
            /// The last node. Its arguments are the method's outputs.
            Return,
        }

        impl Op {
            /// The built-in operator called `name`.
            pub fn from_name(name: &str) -> Self {
                match name {
                    $($($name)|+ => Self::$op,)*
                    _ => Self::Other,
                }
            }

            /// The operator that a new node calls. It is empty if the node calls none.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$op => [$($name),+][0],)*
                    Self::Copy => "aten::alias_copy.out",
                    Self::View(_) => "executorch_prim::et_view.default",
                    _ => "",
                }
            }
        }
    };
}

operators! {
    Abs = ["aten::abs.out"];
    Add = ["aten::add.out", "aten::add.Scalar_out"];
    Clamp = ["aten::clamp.out", "aten::hardtanh.out"];
    Div = ["aten::div.out", "aten::div.Scalar_out"];
    Erf = ["aten::erf.out"];
    Exp = ["aten::exp.out"];
    Gelu = ["aten::gelu.out"];
    LeakyRelu = ["aten::leaky_relu.out"];
    Maximum = ["aten::maximum.out"];
    Minimum = ["aten::minimum.out"];
    Mul = ["aten::mul.out", "aten::mul.Scalar_out"];
    Neg = ["aten::neg.out"];
    Pow = ["aten::pow.Tensor_Scalar_out"];
    Reciprocal = ["aten::reciprocal.out"];
    Relu = ["aten::relu.out"];
    Rsqrt = ["aten::rsqrt.out"];
    Rsub = ["aten::rsub.Scalar_out"];
    Sigmoid = ["aten::sigmoid.out"];
    Sqrt = ["aten::sqrt.out"];
    Sub = ["aten::sub.out", "aten::sub.Scalar_out"];
    Tanh = ["aten::tanh.out"];

    Cast = ["aten::_to_copy.out", "dim_order_ops::_to_dim_order_copy.out"];
    Eq = ["aten::eq.Scalar_out"];
    LogicalNot = ["aten::logical_not.out"];
    Where = ["aten::where.self_out"];
    /// Elementwise operators that no pass takes apart.
    Pointwise = [
        "aten::ceil.out", "aten::cos.out", "aten::elu.out", "aten::floor.out", "aten::ge.Scalar_out",
        "aten::gt.Scalar_out", "aten::le.Scalar_out", "aten::log.out", "aten::log1p.out", "aten::lt.Scalar_out",
        "aten::ne.Scalar_out", "aten::round.out", "aten::sin.out"
    ];
    Quantize = ["quantized_decomposed::quantize_per_tensor.out"];
    Dequantize = ["quantized_decomposed::dequantize_per_tensor.out"];
    QuantizePerChannel = ["quantized_decomposed::quantize_per_channel.out"];
    DequantizePerChannel = ["quantized_decomposed::dequantize_per_channel.out"];
    DequantizeInt4 = ["fused::dequantize_int4.out"];
    /// These take their scales and zero points from tensors.
    QuantizeDynamic = ["quantized_decomposed::quantize_per_tensor.Tensor_out"];
    DequantizeDynamic = ["quantized_decomposed::dequantize_per_tensor.Tensor_out"];
    ChooseQParams = ["quantized_decomposed::choose_qparams.Tensor_out"];
    QuantizePerToken = ["quantized_decomposed::quantize_per_token.out"];
    DequantizePerToken = ["quantized_decomposed::dequantize_per_token.out"];
    ChooseQParamsPerToken = ["quantized_decomposed::choose_qparams_per_token_asymmetric.out"];

    Addmm = ["aten::addmm.out"];
    Bmm = ["aten::bmm.out"];
    Linear = ["aten::linear.out"];
    Mm = ["aten::mm.out"];
    Convolution = ["aten::convolution.out"];
    BatchNorm = ["aten::_native_batch_norm_legit_no_training.out"];
    LayerNorm = ["aten::native_layer_norm.out"];
    Softmax = ["aten::_softmax.out"];
    MaxPool = ["aten::max_pool2d_with_indices.out"];
    AvgPool = ["aten::avg_pool2d.out"];
    /// Other operators that resample each channel of an image.
    Resample = ["aten::_adaptive_avg_pool2d.out", "aten::upsample_bilinear2d.vec_out", "aten::upsample_nearest2d.vec_out"];
    Any = ["aten::any.out"];
    Mean = ["aten::mean.out"];
    Embedding = ["aten::embedding.out"];
    EmbeddingInt8 = ["quantized_decomposed::embedding_byte.out", "quantized_decomposed::embedding_byte.dtype_out"];
    EmbeddingInt4 = ["quantized_decomposed::embedding_4bit.out", "quantized_decomposed::embedding_4bit.dtype_out"];
    Sdpa = ["llama::custom_sdpa.out"];
    FullLike = ["aten::full_like.out"];

    Cat = ["aten::cat.out"];
    Clone = [
        "aten::alias_copy.out", "aten::clone.out", "aten::detach_copy.out", "aten::lift_fresh_copy.out",
        "dim_order_ops::_clone_dim_order.out"
    ];
    /// The second argument, broadcast and cast to the first.
    CopyLike = ["aten::copy.out"];
    Expand = ["aten::expand_copy.out"];
    IndexSelect = ["aten::index_select.out"];
    Pad = ["aten::constant_pad_nd.out"];
    Permute = ["aten::permute_copy.out"];
    Reshape = ["aten::view_copy.out", "executorch_prim::et_view.default"];
    Select = ["aten::select_copy.int_out"];
    Slice = ["aten::slice_copy.Tensor_out"];
    Split = ["aten::split_with_sizes_copy.out", "aten::split_copy.Tensor_out"];
    Squeeze = ["aten::squeeze_copy.dims_out", "aten::squeeze_copy.dim_out"];
    Transpose = ["aten::transpose_copy.int_out", "aten::t_copy.out"];
    Unsqueeze = ["aten::unsqueeze_copy.out"];

    CopyInPlace = ["aten::copy_"];
    IndexPut = ["aten::index_put.out"];
    IndexPutInPlace = ["aten::index_put_"];
    SelectScatter = ["aten::select_scatter.out"];
    SelectScatterInPlace = ["fused::select_scatter_"];
    SliceScatter = ["aten::slice_scatter.out"];
    SliceScatterInPlace = ["fused::slice_scatter_"];

    SymSize = ["aten::sym_size.int"];
    SymAdd = ["executorch_prim::add.Scalar"];
    SymMul = ["executorch_prim::mul.Scalar"];

    FusedAttention = ["fused::attention.out"];
    FusedConvolution = ["fused::convolution.out"];
    FusedElementwise = ["fused::elementwise.out"];
    FusedLinear = ["fused::linear.out"];
    FusedMaxPool = ["fused::max_pool2d.out"];
    DynamicLinear = ["fused::dynamic_linear.out"];
    QuantizeRows = ["fused::quantize_rows.out"];
    QuantizedAdd = ["quantized_decomposed::add.out"];
    QuantizedAvgPool = ["fused::quantized_avg_pool2d.out"];
    QuantizedConvolution = ["fused::quantized_convolution.out"];
    QuantizedLinear = ["fused::quantized_linear.out"];
    QuantizedMaxPool = ["fused::quantized_max_pool2d.out"];
    FusedRmsNorm = ["fused::rms_norm.out"];
    FusedRotary = ["fused::rotary.out"];
    /// A permutation that shares its input's memory.
    PermuteView = ["fused::permute.view"];
}

impl Op {
    /// Whether each element of the result depends only on the same element of each operand, after broadcasting.
    pub fn is_elementwise(self) -> bool {
        use Op::*;
        let is_arithmetic = matches!(self, Abs | Add | Div | Mul | Neg | Pow | Reciprocal | Rsub | Sub);
        let is_function = matches!(self, Erf | Exp | Gelu | LeakyRelu | Rsqrt | Sigmoid | Sqrt | Tanh | Pointwise);
        let is_selection = matches!(self, Clamp | Maximum | Minimum | Relu | Where | Eq | LogicalNot);
        let is_conversion = matches!(self, Cast | Quantize | Dequantize);
        is_arithmetic || is_function || is_selection || is_conversion || matches!(self, FusedElementwise | QuantizedAdd)
    }

    /// Whether it is a layer that computes on int8.
    pub fn is_quantized(self) -> bool {
        use Op::*;
        let has_weight = matches!(self, DynamicLinear | QuantizedConvolution | QuantizedLinear);
        has_weight || matches!(self, QuantizedAdd | QuantizedAvgPool | QuantizedMaxPool)
    }

    /// Whether its result shares the memory of its first argument.
    pub fn is_view(self) -> bool {
        matches!(self, Self::View(_) | Self::PermuteView)
    }

    /// Whether a call that has passed its check can still fail, or does more than compute its results.
    pub fn may_fail_or_has_effects(self) -> bool {
        use Op::*;
        let checks_indices =
            matches!(self, Embedding | EmbeddingInt8 | EmbeddingInt4 | IndexPut | IndexPutInPlace | IndexSelect | Sdpa);
        checks_indices || matches!(self, Other | Custom | Store(_) | Label(_) | JumpFalse(_) | Return)
    }
}
