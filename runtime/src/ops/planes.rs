//! Images that an operator maps plane by plane, in any dim order.

use crate::internal::prelude::*;
use crate::{Error, Meta, Result, Tensor, TensorMut};

/// An `[N, C, H, W]` or `[C, H, W]` input and its output, as rows of pixels.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    pub input: &'a Tensor<'a>,
    /// Height and width.
    pub input_size: [usize; 2],
    pub out_size: [usize; 2],
    /// The channels side by side in a pixel: all of them if every tensor is channels-last, and otherwise 1.
    pub lanes: usize,
    /// Whether each output's rows lie one after another, in the order that [`row`](Self::row) numbers them.
    pub rows_are_dense: bool,
    pub input_strides: [usize; 4],
    /// The planes in an image: `C / lanes`.
    planes: usize,
}

/// One row of the output.
pub struct Row {
    image: usize,
    plane: usize,
    pub y: usize,
}

impl Row {
    /// Which plane of its image the row is in: for a volume, its depth.
    pub fn z(&self) -> usize {
        self.plane
    }

    /// Where the row's image, or volume, starts in a tensor of these strides.
    pub fn image_in(&self, strides: [usize; 4]) -> usize {
        self.image * strides[0]
    }

    /// Where the row's plane starts in a tensor of these strides.
    pub fn plane_in(&self, strides: [usize; 4]) -> usize {
        self.image * strides[0] + self.plane * strides[1]
    }

    pub fn start_in(&self, strides: [usize; 4]) -> usize {
        self.plane_in(strides) + self.y * strides[2]
    }
}

/// The strides of `N`, `C`, `H` and `W`.
pub fn image_strides(tensor: &Meta) -> [usize; 4] {
    match *tensor.strides() {
        [n, c, h, w] => [n, c, h, w],
        [c, h, w] => [0, c, h, w],
        _ => [0; 4],
    }
}

/// The height and width of the argument `name`, which may be empty only in its batch.
pub fn image_size(name: &'static str, tensor: &Meta) -> Result<[usize; 2]> {
    match *tensor.shape() {
        [_, channels, height, width] | [channels, height, width] if channels.min(height).min(width) > 0 => {
            Ok([height, width])
        }
        [_, _, _] | [_, _, _, _] => Err(Error::invalid(name, "may be empty only in its batch dim")),
        _ => Err(Error::invalid(name, "has {} dims, but must have 3 or 4").with(tensor.rank())),
    }
}

/// The depth, height and width of the argument `name`, which may be empty only in its batch.
pub(super) fn volume_size(name: &'static str, tensor: &Meta) -> Result<[usize; 3]> {
    match *tensor.shape() {
        [_, channels, depth, height, width] | [channels, depth, height, width] => {
            match channels.min(depth).min(height).min(width) {
                0 => Err(Error::invalid(name, "may be empty only in its batch dim")),
                _ => Ok([depth, height, width]),
            }
        }
        _ => Err(Error::invalid(name, "has {} dims, but must have 4 or 5").with(tensor.rank())),
    }
}

/// The shape of `input` with another height and width.
pub(super) fn with_image_size(input: &Meta, [height, width]: [usize; 2]) -> crate::tensor::Shape {
    input.sizes().replaced(input.rank().wrapping_sub(2), height).replaced(input.rank().wrapping_sub(1), width)
}

impl<'a> Planes<'a> {
    /// Gives `out` the input's dtype, batch and channels, at `out_size`.
    pub(super) fn prepare(input: &'a Tensor<'a>, out_size: [usize; 2], out: &mut TensorMut<'_>) -> Result<Self> {
        out.prepare(input.dtype(), &with_image_size(input, out_size))?;
        Ok(Self::new(input, out_size, &[out]))
    }

    pub(super) fn new(input: &'a Tensor<'a>, out_size: [usize; 2], outs: &[&Meta]) -> Self {
        let back = |count: usize| input.size(input.rank().wrapping_sub(count));
        let is_channels_last =
            |tensor: &Meta| tensor.with_dim_order(&[0, 2, 3, 1]).is_ok_and(|last| last.same_layout(tensor));
        let interleaved = is_channels_last(input) && outs.iter().all(|out| is_channels_last(out));
        let lanes = if interleaved { back(3).max(1) } else { 1 };
        Self {
            input,
            input_size: [back(2), back(1)],
            out_size,
            lanes,
            rows_are_dense: interleaved || outs.iter().all(|out| out.is_contiguous()),
            input_strides: image_strides(input),
            planes: back(3) / lanes,
        }
    }

    /// The elements in a row of the output.
    pub fn row_len(&self) -> usize {
        self.out_size[1] * self.lanes
    }

    pub fn row(&self, number: usize) -> Row {
        let height = self.out_size[0].max(1);
        let planes = self.planes.max(1);
        Row { image: number / height / planes, plane: number / height % planes, y: number % height }
    }

    /// The distance between neighbouring elements of a row, in a tensor of these strides.
    pub fn step_in(&self, strides: [usize; 4]) -> usize {
        if self.lanes == 1 { strides[3] } else { 1 }
    }
}

/// Contiguous volumes, each seen as an image whose planes are its slices along the depth.
#[derive(Clone, Copy)]
pub struct Volumes<'a> {
    pub planes: Planes<'a>,
    pub input_depth: usize,
    pub out_depth: usize,
    pub out_strides: [usize; 4],
}

impl<'a> Volumes<'a> {
    /// Gives `out` the input's dtype, batch and channels, at `out_size`.
    pub(super) fn prepare(
        input: &'a Tensor<'a>,
        input_size: [usize; 3],
        out_size: [usize; 3],
        out: &mut TensorMut<'_>,
    ) -> Result<Self> {
        let [depth, height, width] = out_size;
        let shape = with_image_size(input, [height, width]).replaced(input.rank().wrapping_sub(3), depth);
        out.prepare(input.dtype(), &shape)?;
        Ok(Self::new(input, input_size, out_size))
    }

    /// An image is a volume of depth 1.
    pub(super) fn new(input: &'a Tensor<'a>, input_size: [usize; 3], out_size: [usize; 3]) -> Self {
        let strides = |[depth, height, width]: [usize; 3]| [depth * height * width, height * width, width, 1];
        let planes = Planes {
            input,
            input_size: [input_size[1], input_size[2]],
            out_size: [out_size[1], out_size[2]],
            lanes: 1,
            rows_are_dense: true,
            input_strides: strides(input_size),
            planes: out_size[0],
        };
        Self { planes, input_depth: input_size[0], out_depth: out_size[0], out_strides: strides(out_size) }
    }
}
