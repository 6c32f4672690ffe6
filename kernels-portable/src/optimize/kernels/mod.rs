//! The kernels that only rules call. All are float32, and are in no table.

mod attention;
mod convolution;
mod elementwise;
mod filters;
mod formula;
mod images;
mod max_pool;
mod product;
mod transposed;
mod windows;
mod winograd;

pub(super) use attention::{ATTENTION, GUARDED_ATTENTION, encode_dims};
pub(super) use convolution::FUSED_CONVOLUTION;
pub(super) use elementwise::{FORMULA, FORMULA_INPUTS, Piece, SMALL_FORMULA, SMALL_FORMULA_INPUTS};
pub(super) use filters::{Filters, Method};
pub(super) use formula::{Operation, SLOTS, Step};
pub(super) use images::channels_last;
pub(super) use max_pool::MAX_POOL;
pub(super) use product::PACKED_PRODUCT;
use rushlight_runtime::internal::Scratch;
use rushlight_runtime::{DType, DTypeSet, Param, ParamRole, ParamType, Result};

use crate::cast::elements_mut;
use crate::simd::LINE;

/// The dtypes that these kernels are built for.
pub(super) const F32: u32 = DTypeSet::of(&[DType::F32]).bits();

const OUT: Param = tensor("out").with_role(ParamRole::Output);

const fn tensor(name: &'static str) -> Param {
    Param::new(name, ParamType::Tensor)
}

const fn int(name: &'static str) -> Param {
    Param::new(name, ParamType::Int)
}

const fn ints(name: &'static str) -> Param {
    Param::new(name, ParamType::Ints)
}

/// The scratch that [`take_floats`] uses up.
fn bytes_for_floats(len: usize) -> usize {
    len.saturating_mul(4).saturating_add(LINE)
}

fn take_floats<'a>(scratch: &mut Scratch<'a>, len: usize) -> Result<&'a mut [f32]> {
    scratch.take_aligned(len.saturating_mul(4), LINE).map(elements_mut)
}
