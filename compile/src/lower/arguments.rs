//! Reading a checked call's arguments by their names in its schema.

use rushlight::internal::graph::ir::{Arg, Graph, NodeId, ValueId};
use rushlight::internal::micro::{Axis, Output, Scale, Window};
use rushlight::internal::prelude::*;
use rushlight::{DType, Element, Meta, Tensor};

/// Each method gives `None` for an argument that is absent, or is not known before a run.
pub struct Arguments<'g, 'p> {
    pub graph: &'g Graph<'p>,
    pub node: NodeId,
}

/// Where the images' dims are among a tensor's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dims {
    /// `[N, C, H, W]`, or `[N, C, W]`.
    ChannelsFirst,
    /// `[N, H, W, C]`.
    ChannelsLast,
}

impl Dims {
    /// The images, the height, the width and the channels.
    pub fn sizes(self, meta: &Meta) -> Option<[usize; 4]> {
        match (self, meta.shape()) {
            (Self::ChannelsFirst, &[n, c, h, w]) | (Self::ChannelsLast, &[n, h, w, c]) => Some([n, h, w, c]),
            (Self::ChannelsFirst, &[n, c, w]) => Some([n, 1, w, c]),
            _ => None,
        }
    }

    /// The dim order that keeps whole pixels together.
    pub fn dim_order(self, meta: &Meta) -> Vec<u8> {
        let rank = meta.rank() as u8;
        if self == Self::ChannelsLast {
            (0..rank).collect()
        } else {
            [0].into_iter().chain(2..rank).chain([1]).collect()
        }
    }
}

/// A window's taps, stride, dilation and leading padding, each along the height and the width.
pub struct Geometry {
    pub taps: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    pub padding: [usize; 2],
}

impl<'g, 'p> Arguments<'g, 'p> {
    pub fn new(graph: &'g Graph<'p>, node: NodeId) -> Self {
        Self { graph, node }
    }

    pub fn operator(&self) -> &'static str {
        self.graph[self.node].name
    }

    pub fn arg(&self, name: &str) -> &'g Arg<'p> {
        let params = self.graph.schema(self.node).map_or(&[][..], |schema| schema.params());
        params.iter().position(|param| param.name() == name).map_or(&Arg::None, |at| self.graph[self.node].arg(at))
    }

    /// The first argument, and its metadata.
    pub fn input(&self) -> Option<(ValueId, &'g Meta)> {
        let value = self.graph[self.node].input(0)?;
        Some((value, self.graph.meta(value)?))
    }

    /// The result, unless it is empty.
    pub fn output(&self) -> Option<&'g Meta> {
        self.graph.meta(self.graph[self.node].output()?).filter(|meta| !meta.is_empty())
    }

    /// Whether the first argument and the result have these dtypes.
    pub fn converts(&self, from: DType, to: DType) -> bool {
        self.input().is_some_and(|(_, meta)| meta.dtype() == from) && self.output().is_some_and(|it| it.dtype() == to)
    }

    pub fn int<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        self.arg(name).int()?.try_into().ok()
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        Some(self.arg(name).scalar()?.to_f64())
    }

    pub fn sizes(&self, name: &str) -> Option<Vec<usize>> {
        self.arg(name).ints()?.iter().map(|&item| item.try_into().ok()).collect()
    }

    /// A height and a width, of which the list may have just one for both.
    pub fn pair(&self, name: &str) -> Option<[usize; 2]> {
        match self.sizes(name)?[..] {
            [both] => Some([both; 2]),
            [height, width, ..] => Some([height, width]),
            [] => None,
        }
    }

    pub fn constant(&self, name: &str) -> Option<Tensor<'g>> {
        self.graph.constant(self.arg(name).value()?)
    }

    /// The elements of a constant, in the order of its memory.
    pub fn elements<T: Element>(&self, name: &str) -> Option<&'g [T]> {
        self.constant(name)?.data().ok()
    }

    /// The same, or `len` zeros if the argument is left out.
    pub fn elements_or_zeros<T: Element + Default>(&self, name: &str, len: usize) -> Option<Vec<T>> {
        if *self.arg(name) == Arg::None { Some(vec![T::default(); len]) } else { Some(self.elements(name)?.to_vec()) }
    }

    /// The number of filters in `weight`, and each one's weight by its place in the patch.
    ///
    /// It is `[out, in]`, `[out, in, width]` or `[out, in, height, width]`, in any dim order.
    pub fn filters<T: Element>(&self, window: &Window) -> Option<(usize, impl Fn(usize, usize) -> T + use<'g, T>)> {
        let weight = self.constant("weight").filter(|_| self.arg("packing").is(0.0))?;
        let weights = weight.data::<T>().ok()?;
        let strides = weight.strides();
        let [row_stride, column_stride] = [strides[weight.rank() - 2], strides[weight.rank() - 1]];
        let inputs = weight.size(1);
        let row_taps = window.columns.taps;
        let stored = move |channel: usize, k: usize| {
            let (tap, input) = (k / inputs, k % inputs);
            let (row, column) = (tap / row_taps, tap % row_taps);
            weights[channel * strides[0] + input * strides[1] + row * row_stride + column * column_stride]
        };
        Some((weight.size(0), stored))
    }

    /// The scale in the arguments `PREFIXmultiplier` and `PREFIXshift`.
    pub fn scale(&self, prefix: &str) -> Option<Scale> {
        Some(Scale {
            multiplier: self.int(&format!("{prefix}multiplier"))?,
            shift: self.int(&format!("{prefix}shift"))?,
        })
    }

    pub fn activation(&self, [zero_point, least, most]: [&str; 3]) -> Option<Output> {
        Some(Output { zero_point: self.int::<i8>(zero_point)?.into(), least: self.int(least)?, most: self.int(most)? })
    }

    /// The window from the first argument to the result.
    pub fn window(&self, dims: Dims, geometry: &Geometry) -> Option<Window> {
        let input = dims.sizes(self.input()?.1)?;
        let output = dims.sizes(self.output()?)?;
        let axis = |dim: usize| {
            let axis = Axis {
                input_size: input[1 + dim],
                output_size: output[1 + dim],
                taps: geometry.taps[dim],
                stride: geometry.stride[dim],
                dilation: geometry.dilation[dim],
                padding: geometry.padding[dim],
            };
            // The layers work out positions in the target's `usize`.
            let reach = (axis.output_size as u128 * axis.stride as u128) + (axis.taps as u128 * axis.dilation as u128);
            (reach + axis.padding as u128 + axis.input_size as u128 <= i32::MAX as u128).then_some(axis)
        };
        Some(Window { images: input[0], rows: axis(0)?, columns: axis(1)?, channels: input[3] })
            .filter(|_| input[3] > 0)
    }

    /// The window of a fused convolution. A one-dimensional one is of an image that has a single row.
    pub fn convolution_window(&self) -> Option<Window> {
        let weight = self.constant("weight")?;
        let [_, height, width, _] = Dims::ChannelsFirst.sizes(weight.meta())?;
        let pair = |name: &str, along_rows: usize| {
            self.pair(name)
                .map(|[first, second]| if weight.rank() == 3 { [along_rows, first] } else { [first, second] })
        };
        let geometry = Geometry {
            taps: [height, width],
            stride: pair("stride", 1)?,
            dilation: pair("dilation", 1)?,
            padding: pair("padding", 0)?,
        };
        self.window(Dims::ChannelsFirst, &geometry)
    }

    /// The window of a pooling operator, whose arguments have PyTorch's names.
    pub fn pooling_window(&self, dims: Dims) -> Option<Window> {
        let taps = self.pair("kernel_size")?;
        let stride = if self.sizes("stride")?.is_empty() { taps } else { self.pair("stride")? };
        let dilation = if *self.arg("dilation") == Arg::None { [1; 2] } else { self.pair("dilation")? };
        self.input().filter(|(_, meta)| meta.rank() == 4)?;
        self.window(dims, &Geometry { taps, stride, dilation, padding: self.pair("padding")? })
    }

    /// The window of a linear layer, which has a pixel for each row.
    pub fn rows(&self) -> Option<Window> {
        let (_, input) = self.input()?;
        let channels = *input.shape().last()?;
        let rows = input.numel().checked_div(channels)?;
        Some(Window { images: 1, rows: Axis::pointwise(1), columns: Axis::pointwise(rows), channels })
    }
}
