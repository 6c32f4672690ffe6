//! One view of both the NCHW and the NHWC operators' tensors.

use crate::ops::require_rank;
use crate::{DType, Error, Meta, Result, TensorMut};

/// The sizes and strides of the batch, the height, the width and the channels.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub sizes: [usize; 4],
    pub strides: [usize; 4],
}

impl Image {
    pub(super) fn of_input(input: &Meta, nhwc: bool) -> Result<Self> {
        require_plane("input", input, nhwc)?;
        Ok(Self::of(input, nhwc))
    }

    fn of(tensor: &Meta, nhwc: bool) -> Self {
        let dims = if nhwc { [0, 1, 2, 3] } else { [0, 2, 3, 1] };
        Self { sizes: dims.map(|dim| tensor.size(dim)), strides: dims.map(|dim| tensor.stride(dim)) }
    }

    pub(super) fn prepare(out: &mut TensorMut<'_>, [n, h, w, c]: [usize; 4], nhwc: bool) -> Result<Self> {
        out.prepare(DType::I8, &if nhwc { [n, h, w, c] } else { [n, c, h, w] })?;
        Ok(Self::of(out, nhwc))
    }

    /// Row-major matrices, with a row for each pixel.
    pub(super) fn of_matrices(batch: usize, rows: usize, columns: usize) -> Self {
        Self { sizes: [batch, rows, 1, columns], strides: [rows.wrapping_mul(columns), columns, columns, 1] }
    }

    pub fn channels(&self) -> usize {
        self.sizes[3]
    }

    /// Whether memory holds whole pixels, in order.
    pub fn is_channels_last(&self) -> bool {
        let [_, h, w, c] = self.sizes;
        let dense = [h.wrapping_mul(w).wrapping_mul(c), w.wrapping_mul(c), c, 1];
        (0..4).all(|dim| self.sizes[dim] == 1 || self.strides[dim] == dense[dim])
    }

    /// The image, row and column of a pixel, from its number.
    #[inline]
    pub fn locate(&self, pixel: usize) -> [usize; 3] {
        let (height, width) = (self.sizes[1].max(1), self.sizes[2].max(1));
        [pixel / width / height, pixel / width % height, pixel % width]
    }

    /// Where a pixel's first channel is.
    #[inline]
    pub fn offset(&self, [image, row, column]: [usize; 3]) -> usize {
        image * self.strides[0] + row * self.strides[1] + column * self.strides[2]
    }
}

/// Requires four dims, with a height and a width that are positive and fit an `i32`.
pub(super) fn require_plane(name: &'static str, tensor: &Meta, nhwc: bool) -> Result<()> {
    require_rank(name, tensor, 4..=4)?;
    let (height, width) = if nhwc { (tensor.size(1), tensor.size(2)) } else { (tensor.size(2), tensor.size(3)) };
    if height.min(width) == 0 || height.max(width) > i32::MAX as usize {
        return Err(Error::invalid(name, "is {} by {}, but each must be from 1 to 2^31 - 1").with(height).with(width));
    }
    Ok(())
}
