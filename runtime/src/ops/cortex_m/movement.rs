//! `transpose` and `pad`, which are ATen's operators with other arguments.

use super::numbers::within;
use crate::ops::copy::{CopyView, permute_copy_out};
use crate::ops::padding::{ConstantPad, constant_pad_nd_out};
use crate::ops::{dim_set, require_rank};
use crate::{Error, Result, Tensor, TensorMut};

pub fn transpose<'a>(input: &'a Tensor<'a>, perm: &[i64], out: &mut TensorMut<'_>) -> Result<CopyView<'a>> {
    if perm.len() != input.rank() {
        return Err(Error::invalid("perm", "has {} items, but `input` has {} dims")
            .with(perm.len())
            .with(input.rank()));
    }
    dim_set("perm", perm, input.rank())?;
    permute_copy_out(input, perm, out)
}

/// The amounts are for four dims, in NHWC order wherever the exporter takes the input for channels-last.
pub fn pad<'a>(
    input: &'a Tensor<'a>,
    before: &[i64],
    after: &[i64],
    value: i64,
    out: &mut TensorMut<'_>,
) -> Result<ConstantPad<'a>> {
    require_rank("input", input, 1..=4)?;
    let (Ok(before), Ok(after)) = (<[i64; 4]>::try_from(before), <[i64; 4]>::try_from(after)) else {
        return Err(Error::invalid("pre_pad", "and `post_pad` must have 4 items each"));
    };
    within("pad_value", value, -128, 127)?;
    let is_channels_last =
        matches!(input.shape(), [_, 1, _, _] | [_, _, 1, 1]) || matches!(input.dim_order(), [0, 2, _, _]);
    let [first, second, third, fourth] =
        [[before[0], after[0]], [before[1], after[1]], [before[2], after[2]], [before[3], after[3]]];
    let last_dim_first = if is_channels_last { [third, second, fourth, first] } else { [fourth, third, second, first] };
    constant_pad_nd_out(input, last_dim_first[..input.rank()].as_flattened(), value.into(), out)
}
