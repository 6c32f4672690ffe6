//! A correlation as one GEMM of the weights and the im2col for each image and group.

use rushlight_runtime::internal::Step;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, Tensor, TensorMut};

use super::correlation::{Correlation, unravel};
use super::im2col::Im2col;
use crate::cast::{Reader, Writer};
use crate::gemm::{Batch, Gemm, GemmElement, KSteps, Matrix, MatrixA, MatrixB, View};
use crate::microkernels::Grid;
use crate::parts::div_rem;

/// What a correlation reads, and how it writes.
pub(super) struct ConvolutionOperands<'a, T> {
    pub input: Reader<'a, T>,
    pub weight: Reader<'a, T>,
    pub bias: Option<Reader<'a, T>>,
    pub writer: Writer<T>,
}

impl<'a, T: GemmElement> ConvolutionOperands<'a, T> {
    pub(super) fn new<const D: u32>(
        input: &Tensor<'a>,
        weight: &Tensor<'a>,
        bias: Option<&Tensor<'a>>,
    ) -> Result<Self> {
        Ok(Self {
            input: Reader::new::<D>(input)?,
            weight: Reader::new::<D>(weight)?,
            bias: bias.map(Reader::new::<D>).transpose()?,
            writer: Writer::new::<D>(input.dtype())?,
        })
    }

    pub(super) fn correlate(&self, context: &mut Context<'_>, correlation: &Correlation, out: &mut TensorMut<'_>) {
        let Correlation { images, groups, filters, channels, out_strides, .. } = *correlation;
        let pixels = correlation.pixels();
        let k = channels * correlation.taps();
        let by_pixel = correlation.is_channels_last();
        let is_direct = self.writer.is_native() && correlation.fills(out.numel(), by_pixel);
        let bias = self.bias.and_then(|bias| bias.native()).filter(|_| is_direct);
        let gemms = |index: usize, compute: &mut dyn FnMut(&Gemm<'_, T>)| {
            let (image, group) = div_rem(index, groups);
            let start = image * correlation.input_strides[0] + group * correlation.input_strides[1];
            let im2col = Im2col { correlation, input: self.input, start };
            let pointwise = im2col.as_matrix();
            let weight = correlation.weights(self.weight, group, by_pixel);
            let (a, b): (&dyn MatrixA<T>, &dyn MatrixB<T>) = match (by_pixel, &pointwise) {
                (true, Some(input)) => (input, &weight),
                (true, None) => (&im2col, &weight),
                (false, Some(input)) => (&weight, input),
                (false, None) => (&weight, &im2col),
            };
            let (row_stride, column_stride) = if by_pixel { (0, 1) } else { (1, 0) };
            let init = bias.map(|bias| View { data: &bias[group * filters..], row_stride, column_stride });
            compute(&Gemm { a, b, init });
        };
        let shape = if by_pixel { [pixels, filters, k] } else { [filters, pixels, k] };
        let batch = Batch { count: images * groups, shape, gemms: &gemms };
        if is_direct {
            return batch.multiply(
                context.threads(),
                context.scratch(),
                Grid::new(out.elements_mut(), if by_pixel { groups * filters } else { pixels }),
            );
        }
        batch.multiply_staged(context, &mut |[index, row, column], mut values| {
            let (image, group) = div_rem(index, groups);
            let x = &correlation.axes[2];
            let (filter, mut pixel) = if by_pixel { (column, row) } else { (row, column) };
            match self.bias {
                Some(bias) if by_pixel => {
                    (group * filters + filter..).zip(&mut *values).for_each(|(at, sum)| *sum = sum.plus(bias.get(at)));
                }
                Some(bias) => {
                    let bias = bias.get(group * filters + filter);
                    values.iter_mut().for_each(|sum| *sum = sum.plus(bias));
                }
                None => {}
            }
            let first =
                correlation.out_start + image * out_strides[0] + group * out_strides[1] + filter * out_strides[2];
            while !values.is_empty() {
                let at = unravel(pixel, correlation.outputs());
                let offset: usize = at.iter().zip(&correlation.axes).map(|(at, axis)| at * axis.out_stride).sum();
                let (len, stride) = match by_pixel {
                    true => (values.len(), out_strides[2]),
                    false => (values.len().min(x.outputs - at[2]), if x.outputs > 1 { x.out_stride } else { 1 }),
                };
                self.writer.write(values.split_off_mut(..len).debug_unwrap(), out.bytes_mut(), first + offset, stride);
                pixel += len;
            }
        });
    }
}

impl Correlation {
    /// Whether the GEMM has a row for each pixel, and not for each filter.
    pub(crate) fn is_channels_last(&self) -> bool {
        self.out_strides[2] == 1 && self.filters * self.groups > 1 && (self.input_strides[2] == 1 || self.channels == 1)
    }

    /// Whether the GEMMs, side by side in row-major order, are all `len` elements of the output.
    fn fills(&self, len: usize, by_pixel: bool) -> bool {
        let pixels = self.pixels();
        let filters = self.groups * self.filters;
        let (pixel_stride, filter_stride) = if by_pixel { (filters, 1) } else { (1, pixels) };
        len == self.images * filters * pixels
            && (self.images == 1 || self.out_strides[0] == filters * pixels)
            && (self.groups == 1 || self.out_strides[1] == self.filters * filter_stride)
            && (self.filters == 1 || self.out_strides[2] == filter_stride)
            && (pixels == 1 || self.pixel_stride(|axis| axis.out_stride) == Some(pixel_stride))
    }

    /// A group's filters, with K in the order of the im2col.
    pub(crate) fn weights<'a, T>(&self, data: Reader<'a, T>, group: usize, by_pixel: bool) -> Matrix<'a, T> {
        let [z, y, x] = self.axes.map(|axis| Step { size: axis.taps, stride: axis.weight_stride });
        let channel = Step { size: self.channels, stride: self.weight_strides[2] };
        let k_steps = KSteps::new(&if by_pixel { [channel, x, y, z] } else { [x, y, z, channel] });
        let start = self.weight_start + group * self.weight_strides[0];
        Matrix { data, start, line_stride: self.weight_strides[1], k_steps }
    }
}
