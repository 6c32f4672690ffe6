//! `constant_pad_nd`

use super::{Margin, margins};
use crate::ops::copy::CopyView;
use crate::ops::{Transfer, Window, require_fits};
use crate::tensor::Dims;
use crate::{Error, Result, Scalar, Tensor, TensorMut};

pub struct ConstantPad<'a> {
    pub interior: CopyView<'a>,
    pub value: Scalar,
    margins: Dims<Margin>,
    out: Window,
}

impl ConstantPad<'_> {
    /// The rest of the output, in blocks that don't overlap, each as a copy from one element.
    pub fn borders(&self) -> impl Iterator<Item = Transfer> {
        let sides = self.margins.iter().zip(self.out.shape.iter()).enumerate().scan(
            self.out,
            |left, (dim, (margin, &size))| {
                let sides = [left.sliced(dim, 0, margin.start, 1), left.sliced(dim, margin.end, size - margin.end, 1)];
                *left = left.sliced(dim, margin.start, margin.end - margin.start, 1);
                Some(sides)
            },
        );
        sides
            .flatten()
            .filter(|side| !side.shape.contains(&0))
            .map(|side| side.filled_from(&Window::constant(side.shape)))
    }
}

pub fn constant_pad_nd_out<'a>(
    input: &'a Tensor<'a>,
    pad: &[i64],
    value: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<ConstantPad<'a>> {
    if !pad.len().is_multiple_of(2) || pad.len() / 2 > input.rank() {
        let error = Error::invalid("pad", "has {} items, but needs a pair for each of at most {} dims");
        return Err(error.with(pad.len()).with(input.rank()));
    }
    for (&[before, after], &size) in pad.as_chunks().0.iter().zip(input.shape().iter().rev()) {
        if before.min(0).saturating_add(after.min(0)) < -(size as i64) {
            return Err(Error::invalid("pad", "of {} and {} crops more than a dim's {}")
                .with(before)
                .with(after)
                .with(size));
        }
    }
    if pad.iter().any(|&amount| amount > 0) {
        require_fits("value", value, input.dtype())?;
    }
    let (shape, margins) = margins("pad", input, pad)?;
    out.prepare(input.dtype(), &shape)?;
    let whole = (Window::of(out), Window::of(input));
    let (to, from) = margins.iter().enumerate().fold(whole, |(to, from), (dim, margin)| margin.interior(dim, to, from));
    Ok(ConstantPad { interior: CopyView { input, transfer: to.filled_from(&from) }, value, margins, out: whole.0 })
}
