//! A convolution with its epilogue. A linear layer is one too, of `M` images of one pixel.

use rushlight_runtime::internal::ops::convolution::Convolution as Plan;
use rushlight_runtime::{DType, Tensor, TensorMut};

use crate::compiler::{Mirror, fields};
use crate::elementwise::expression::{Constants, Expression};
use crate::gpu::Footprint;
use crate::launch::{address, out_address};
use crate::layout::image::{Dims, Geometry, Image, LIMIT, Window};
use crate::layout::walk::Divisor;
use crate::types::pack::is_pack_aligned;

/// A tensor on the GPU, as `[outer, channel, y, x]`.
#[derive(Clone, Copy)]
pub struct Operand {
    pub address: usize,
    pub dims: Dims,
}

impl Operand {
    pub fn of(tensor: &Tensor<'_>) -> Self {
        Self { address: address(tensor), dims: Dims::of(tensor) }
    }

    pub fn row_major(address: usize, rows: usize, columns: usize) -> Self {
        Self { address, dims: Dims::row_major(rows, columns) }
    }

    /// Whether it is channels-last, and starts on a pack.
    pub fn is_packed(&self) -> bool {
        is_pack_aligned(self.address) && self.dims.is_channels_last()
    }

    fn image(&self) -> Image {
        Image::new(self.address, &self.dims)
    }
}

/// `out = activation(input * weight + bias + residual)`, of float16, bfloat16 or float32.
pub struct Convolution {
    pub dtype: DType,
    pub input: Operand,
    /// The first group's `[filter, channel, y, x]`.
    pub weight: Operand,
    pub weight_group_stride: usize,
    pub groups: usize,
    pub geometry: [Geometry; 2],
    pub bias: Option<usize>,
    pub residual: Option<Operand>,
    pub activation: Expression,
    pub out: Operand,
}

/// Whether the offsets and coordinates of a plan with one or two spatial dims suit 32-bit kernels.
pub fn fits(plan: &Plan<'_>) -> bool {
    let largest = plan.input.numel().max(plan.weight.numel()).max(plan.out_shape.iter().product());
    largest < LIMIT && geometry(plan).iter().all(Geometry::fits)
}

fn geometry(plan: &Plan<'_>) -> [Geometry; 2] {
    let rank = plan.input.rank();
    let along = |from_end: usize| {
        let dim = rank - from_end;
        let slide = plan.slides[3 - from_end];
        Geometry {
            size: plan.input.size(dim),
            out_size: plan.out_shape[dim],
            taps: plan.weight.size(dim),
            stride: slide.stride,
            padding: slide.padding,
            dilation: slide.dilation,
            is_transposed: plan.transposed,
        }
    };
    [if rank == 4 { along(2) } else { Geometry::POINT }, along(1)]
}

impl Convolution {
    /// For a plan that [`fits`], with no residual or activation.
    pub fn new(plan: &Plan<'_>, out: &TensorMut<'_>) -> Self {
        let mut weight = Operand::of(plan.weight);
        weight.dims.sizes[0] /= plan.groups;
        let weight_group_stride = weight.dims.sizes[0] * weight.dims.strides[0];
        if plan.transposed {
            weight.dims.sizes.swap(0, 1);
            weight.dims.strides.swap(0, 1);
        }
        Self {
            dtype: out.dtype(),
            input: Operand::of(plan.input),
            weight,
            weight_group_stride,
            groups: plan.groups,
            geometry: geometry(plan),
            bias: plan.bias.map(address),
            residual: None,
            activation: Expression::identity(),
            out: Operand { address: out_address(out), dims: Dims::of(out) },
        }
    }

    /// The output's pixels.
    pub fn m(&self) -> usize {
        let [images, _, height, width] = self.out.dims.sizes;
        images * height * width
    }

    /// A group's filters.
    pub fn n(&self) -> usize {
        self.weight.dims.sizes[0]
    }

    pub fn k(&self) -> usize {
        self.weight.dims.sizes[1..].iter().product()
    }

    /// A group's channels.
    pub fn channels(&self) -> usize {
        self.weight.dims.sizes[1]
    }

    /// Whether the input is A as it stands.
    pub fn is_pointwise(&self) -> bool {
        self.geometry.iter().all(Geometry::is_pointwise)
    }

    /// Whether it is transposed, with a stride.
    pub fn spreads(&self) -> bool {
        self.geometry.iter().any(|along| along.is_transposed && along.stride > 1)
    }

    pub fn has_packed_outputs(&self) -> bool {
        self.out.is_packed() && self.residual.is_none_or(|residual| residual.is_packed())
    }

    pub fn footprint(&self) -> Footprint {
        let range = |address: usize, elements: usize| address..address + elements * self.dtype.size();
        let whole = |operand: Operand| range(operand.address, operand.dims.sizes.iter().product());
        let filters = self.groups * self.n();
        let weight = range(self.weight.address, filters * self.k());
        let bias = self.bias.map_or(0..0, |address| range(address, filters));
        Footprint {
            reads: [whole(self.input), weight, bias, self.residual.map_or(0..0, whole)],
            writes: whole(self.out),
        }
    }

    pub fn to_device(&self) -> DeviceConvolution {
        DeviceConvolution {
            input: self.input.image(),
            weight: self.weight.image(),
            residual: self.residual.map(|residual| residual.image()).unwrap_or_default(),
            out: self.out.image(),
            bias: self.bias.unwrap_or(0),
            window: Window::new(&self.geometry),
            channels: Divisor::new(self.channels()),
            weight_group_stride: self.weight_group_stride as u32,
            m: self.m() as u32,
            n: self.n() as u32,
            k: self.k() as u32,
            constants: self.activation.constants,
        }
    }
}

#[repr(C)]
pub struct DeviceConvolution {
    input: Image,
    weight: Image,
    residual: Image,
    out: Image,
    bias: usize,
    window: Window,
    channels: Divisor,
    weight_group_stride: u32,
    m: u32,
    n: u32,
    k: u32,
    constants: Constants,
}

impl Mirror for DeviceConvolution {
    fields!(input, weight, residual, out, bias, window, channels, weight_group_stride, m, n, k, constants);
}
