//! A thread for each element of an output image.

use rushlight_runtime::internal::ops::pooling;
use rushlight_runtime::internal::ops::{Planes, image_strides};
use rushlight_runtime::{Meta, TensorMut};

use super::loops::{DeviceLoops, Loops};
use crate::compiler::{Mirror, fields};
use crate::launch::Grid;
use crate::types::data::Data;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sliding {
    kernel: i64,
    stride: i64,
    padding: i64,
    dilation: i64,
    size: i64,
}

impl Mirror for Sliding {
    fields!(kernel, stride, padding, dilation, size);
}

impl From<pooling::Sliding> for Sliding {
    fn from(pooling::Sliding { kernel, stride, padding, dilation, size }: pooling::Sliding) -> Self {
        Self { kernel, stride, padding, dilation, size }
    }
}

#[repr(C)]
pub struct Pixels {
    input: Data,
    out: Data,
    sizes: [usize; 2],
    strides: [usize; 2],
    out_sizes: [usize; 2],
    loops: DeviceLoops<4, 4>,
}

impl Mirror for Pixels {
    fields!(input, out, sizes, strides, out_sizes, loops);
}

impl Pixels {
    /// `second` is another output of the same shape, or else the same.
    pub fn new(planes: &Planes<'_>, out: &TensorMut<'_>, second: &Meta) -> Self {
        let [image, channel, row_stride, column_stride] = planes.input_strides;
        let second = image_strides(second);
        let numbers = [[image, 0, 0], [channel, 0, 0], [0, 1, 0], [0, 0, 1]];
        let each = |&dim: &u8| {
            let size = out.size(dim.into());
            let dim = usize::from(dim) + 4 - out.rank();
            (size, [numbers[dim][0], numbers[dim][1], numbers[dim][2], second[dim]])
        };
        Self {
            input: Data::of(planes.input),
            out: Data::of_out(out),
            sizes: planes.input_size,
            strides: [row_stride, column_stride],
            out_sizes: planes.out_size,
            loops: Loops::of(out.dim_order().iter().map(each)).to_device(),
        }
    }

    pub fn grid(&self) -> Grid {
        Grid::for_each(self.loops.count)
    }
}
