//! Copying whole slices along an axis, and cutting that work into boxes.

use rushlight_runtime::internal::Walk;
use rushlight_runtime::internal::ops::Axis;
use rushlight_runtime::{Tensor, TensorMut};

use super::span::{WIDTHS, are_long_rows, widest_word};
use crate::compiler::{Arg, Args};
use crate::compiler::{Mirror, fields};
use crate::launch::{address, out_address};
use crate::layout::walk::{DeviceWalk, Divisor, Nest};

/// The three parts of an [`Axis`], in the widest word that suits them and both tensors' addresses.
pub struct AxisWords {
    pub width: usize,
    pub outer: Nest,
    pub along: Nest,
    pub inner: Nest,
}

impl AxisWords {
    /// `choose` takes the widest word that would do, and returns it or a narrower one.
    pub fn new(input: &Tensor<'_>, axis: &Axis, out: &TensorMut<'_>, choose: impl FnOnce(usize) -> usize) -> Self {
        let size = input.dtype().size();
        let in_bytes = |walk: &Walk| Nest::in_bytes(walk.steps().iter().copied(), size);
        let (outer, along) = (in_bytes(&axis.outer), in_bytes(&axis.along));
        let inner = Nest::over_bytes(axis.inner.steps().iter().copied(), size);
        let strides = outer.stride_bits() | along.stride_bits() | inner.row_bits();
        let width = choose(widest_word(address(input) | out_address(out) | strides));
        Self { width, outer: outer.in_words(width), along: along.in_words(width), inner: inner.in_words(width) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Single,
    Rows,
    LongRows,
    Strided,
}

impl Access {
    pub fn args(self, width: usize) -> Args {
        let name = match self {
            Self::Single => "SINGLE",
            Self::Rows => "ROWS",
            Self::LongRows => "LONG_ROWS",
            Self::Strided => "STRIDED",
        };
        [Arg::Number(width), Arg::Name(name)].into()
    }

    /// The instantiations of a kernel that takes a width and an access.
    pub fn instances() -> Vec<Args> {
        let any_width = |access: Self| WIDTHS.map(|width| access.args(width));
        let long_rows = [1, 2].map(|width| Self::LongRows.args(width));
        [Self::Single, Self::Rows, Self::Strided].into_iter().flat_map(any_width).chain(long_rows).collect()
    }
}

/// An input of `[outer, in_len, inner]` words, and an output of `[outer, out_len, inner]`.
pub struct Slices {
    input: usize,
    out: usize,
    words: AxisWords,
    pub access: Access,
    pub outer: usize,
    pub in_len: usize,
    pub out_len: usize,
    pub inner: usize,
}

impl Slices {
    pub fn new(input: &Tensor<'_>, axis: &Axis, out: &TensorMut<'_>, out_len: usize) -> Self {
        let words = AxisWords::new(input, axis, out, |widest| widest);
        let inner = axis.inner.count() * input.dtype().size() / words.width;
        let access = match inner {
            _ if !axis.is_dense() => Access::Strided,
            1 => Access::Single,
            _ if are_long_rows(words.width, inner) => Access::LongRows,
            _ => Access::Rows,
        };
        let (outer, in_len) = (axis.outer.count(), axis.along.count());
        Self { input: address(input), out: out_address(out), words, access, outer, in_len, out_len, inner }
    }

    pub fn width(&self) -> usize {
        self.words.width
    }

    /// Cuts the output into boxes of about `box_words`, given that its middle dim is cut into `pieces`.
    pub fn boxes(&self, box_words: usize, pieces: usize) -> Gather {
        let box_inners = self.inner.min(box_words);
        let slabs = box_words / (self.out_len * self.inner);
        Gather {
            input: self.input,
            out: self.out,
            outer: self.outer,
            in_len: self.in_len,
            out_len: Divisor::new(self.out_len),
            inner: Divisor::new(self.inner),
            box_outers: if pieces == 1 { slabs.clamp(1, self.outer.max(1)) } else { 1 },
            box_inners,
            inner_boxes: Divisor::new(self.inner.div_ceil(box_inners)),
            pieces: Divisor::new(pieces),
            outer_walk: DeviceWalk::new(self.words.outer.steps()),
            along_walk: DeviceWalk::new(self.words.along.steps()),
            inner_walk: DeviceWalk::new(self.words.inner.steps()),
        }
    }
}

#[repr(C)]
pub struct Gather {
    input: usize,
    out: usize,
    outer: usize,
    in_len: usize,
    out_len: Divisor,
    inner: Divisor,
    pub box_outers: usize,
    box_inners: usize,
    inner_boxes: Divisor,
    pieces: Divisor,
    outer_walk: DeviceWalk,
    along_walk: DeviceWalk,
    inner_walk: DeviceWalk,
}

impl Mirror for Gather {
    fields!(
        input,
        out,
        outer,
        in_len,
        out_len,
        inner,
        box_outers,
        box_inners,
        inner_boxes,
        pieces,
        outer_walk,
        along_walk,
        inner_walk
    );
}

impl Gather {
    /// One for each box. Even with no outer positions, each piece gets a block.
    pub fn blocks(&self) -> usize {
        self.outer.div_ceil(self.box_outers).max(1).saturating_mul(self.pieces.value * self.inner_boxes.value)
    }
}
