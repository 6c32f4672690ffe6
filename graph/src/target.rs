//! What a backend offers the passes.

use alloc::boxed::Box;
use core::fmt::Debug;

use rushlight_runtime::internal::ops::fused::{FusedConvolution, FusedLinear, fused_convolution_out, fused_linear_out};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::internal::{Shape, glue, relayout};
use rushlight_runtime::{DType, Error, Meta, Result, Tensor, Value};

use crate::ir::Op;

/// A backend, as the passes see it. They ask this, and never the machine that they run on.
pub trait Target {
    /// Whether the fused operator `op` is worth calling on tensors of `dtype`.
    fn fuses(&self, op: Op, dtype: DType) -> bool;

    /// The layout in which `call` would rather have its constant weight.
    fn packing(&self, call: &Call<'_>) -> Option<Box<dyn Packing>>;

    /// Whether reading a number out of a tensor makes the host wait for the device.
    fn waits_for_numbers(&self) -> bool {
        false
    }
}

/// A call that has a weight, as its kernel would see it at the largest shapes. Its tensors are placeholders.
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Call<'a> {
    Linear(FusedLinear<'a>),
    Convolution(FusedConvolution<'a>),
    /// `fused::quantized_linear` or `quantized_convolution`.
    Integer(IntegerWeight<'a>),
    /// `fused::dynamic_linear`. Its packing must hold the scales too.
    Dynamic {
        weight: IntegerWeight<'a>,
        scales: &'a Meta,
    },
}

/// A weight of 8 or 4 bits.
pub struct IntegerWeight<'a> {
    /// As it is stored. Weights of 4 bits are uint8, two in each.
    pub tensor: &'a Meta,
    /// Filters, channels in a group, and any taps.
    pub shape: Shape,
    /// Of a convolution. Otherwise 1.
    pub groups: usize,
}

impl<'a> Call<'a> {
    /// Checks a call of `op`.
    pub(crate) fn new(op: Op, args: &'a mut [Value<'_, '_>]) -> Option<Self> {
        use glue::{floats, int, ints, tensor};
        let (out, args) = args.split_last_mut()?;
        let out = glue::out(out)?;
        let args = &*args;
        if op.is_quantized() {
            return Self::integer(op, args);
        }
        let [input, weight, size, _, bias, geometry @ .., residual, steps, constants] = args else { return None };
        let (input, weight) = (tensor(input)?, tensor(weight)?);
        let size = ints(size)?;
        let bias = tensor(bias);
        let residual = tensor(residual);
        let steps = ints(steps)?;
        let constants = floats(constants)?;
        match (op, geometry) {
            (Op::FusedLinear, []) => {
                fused_linear_out(input, weight, size, 0, bias, residual, steps, constants, out).ok().map(Self::Linear)
            }
            (Op::FusedConvolution, [stride, before, after, dilation, transposed, output_padding, groups]) => {
                let (stride, before, after, dilation) = (ints(stride)?, ints(before)?, ints(after)?, ints(dilation)?);
                let transposed = glue::bool(transposed)?;
                let output_padding = ints(output_padding)?;
                let groups = int(groups)?;
                #[rustfmt::skip]
                let plan = fused_convolution_out(
                    input, weight, size, 0, bias, stride, before, after, dilation, transposed, output_padding, groups,
                    residual, steps, constants, out,
                );
                plan.ok().map(Self::Convolution)
            }
            _ => None,
        }
    }

    fn integer(op: Op, args: &'a [Value<'_, '_>]) -> Option<Self> {
        let [_, weight, size, _, scales, .., last] = args else { return None };
        let shape = glue::ints(size)?.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
        let groups = if op == Op::QuantizedConvolution { glue::int(last)?.try_into().ok()? } else { 1 };
        let weight = IntegerWeight { tensor: glue::tensor(weight)?.meta(), shape, groups };
        Some(match op {
            Op::DynamicLinear => Self::Dynamic { weight, scales: glue::tensor(scales)?.meta() },
            _ => Self::Integer(weight),
        })
    }
}

/// A layout of a weight. Two that print the same pack a weight in the same way, and so share the result.
pub trait Packing: Debug {
    /// The call's `packing` argument. It is 0 for a weight that only changes its dim order.
    fn id(&self) -> i64;

    /// The packed weight's dtype, shape and dim order.
    fn meta(&self) -> Result<Meta>;

    /// Writes `weight`, which may be in any dim order, to `packed`, which is zeros.
    fn pack(&self, weight: &Tensor<'_>, packed: &mut [u8]) -> Result<()>;

    /// The same, for a [`Call::Dynamic`].
    fn pack_with_scales(&self, _weight: &Tensor<'_>, _scales: &Tensor<'_>, _packed: &mut [u8]) -> Result<()> {
        Err(Error::invalid("scales", "have no place in this layout"))
    }
}

/// The same weight in another dim order.
#[derive(Debug)]
pub struct Reordering(Meta);

impl Reordering {
    /// `None` if `weight` lies in memory in that order already.
    pub fn new(weight: &Meta, dim_order: &[u8]) -> Option<Self> {
        weight.with_dim_order(dim_order).ok().filter(|reordered| !reordered.same_layout(weight)).map(Self)
    }
}

impl Packing for Reordering {
    fn id(&self) -> i64 {
        0
    }

    fn meta(&self) -> Result<Meta> {
        Ok(self.0)
    }

    fn pack(&self, weight: &Tensor<'_>, packed: &mut [u8]) -> Result<()> {
        relayout(weight, weight.bytes(), self.0.dim_order(), packed);
        Ok(())
    }
}
