//! Building layers, each with the best instruction set that takes it.

use std::fmt::Debug;

use rushlight::internal::micro::pack::{self, Filters};
use rushlight::internal::micro::{Add, Axis, Convolution, Depthwise, Dequantize, Isa, Quantize};

use super::arguments::{Arguments, Dims};
use super::{Lowered, original};

/// A call of a plan's `run`, whose arguments are the weights, the node's inputs, its output and the scratch.
pub struct Layer {
    /// A constant, as Rust source that starts with the name of its type.
    pub plan: String,
    /// The instruction set, if `run` is generic over it.
    pub isa: Option<Isa>,
    /// The element width, if `run` is generic over that.
    pub width: Option<usize>,
    pub weights: Option<Vec<u8>>,
    pub scratch_bytes: Option<usize>,
}

impl Layer {
    /// A plan has only public fields and finite numbers, so it prints as its own source.
    pub(super) fn new(plan: impl Debug) -> Self {
        Self { plan: format!("{plan:?}"), isa: None, width: None, weights: None, scratch_bytes: None }
    }

    pub(super) fn on(self, isa: Isa) -> Self {
        Self { isa: Some(isa), ..self }
    }

    pub(super) fn with_weights(self, weights: Vec<u8>) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// The plan's type.
    pub fn kind(&self) -> &str {
        self.plan.split_once(' ').map_or(&self.plan, |(kind, _)| kind)
    }

    /// Any convolution or linear layer.
    pub(super) fn convolution(mut plan: Convolution, filters: &Filters<'_>, best: Isa) -> Self {
        // One column lies in memory as one row does, and the loops are quicker along a row.
        if plan.window.columns == Axis::pointwise(1) {
            std::mem::swap(&mut plan.window.rows, &mut plan.window.columns);
        }
        let isa = if filters.scales.iter().all(|scale| scale.suits_assembly()) { best } else { Isa::Portable };
        let mut weights = Vec::new();
        let is_depthwise = plan.groups == plan.channels && plan.groups == plan.window.channels;
        if is_depthwise && let Some(isa) = [isa, isa.min(Isa::Dsp)].into_iter().find(|isa| isa.lanes() <= plan.channels)
        {
            let plan = Depthwise { window: plan.window, input_zero_point: plan.input_zero_point, output: plan.output };
            pack::depthwise(&plan, isa, filters, &mut weights);
            return Self { scratch_bytes: Some(plan.scratch_bytes()), ..Self::new(plan).on(isa).with_weights(weights) };
        }
        pack::convolution(&plan, isa, filters, &mut weights);
        Self { scratch_bytes: Some(plan.scratch_bytes(isa)), ..Self::new(plan).on(isa).with_weights(weights) }
    }

    pub(super) fn add(plan: Add, best: Isa) -> Self {
        Self::new(plan).on(if plan.suits_assembly() { best } else { Isa::Portable })
    }

    pub(super) fn quantize(plan: Quantize, best: Isa) -> Option<Self> {
        is_moderate(plan.factor).then(|| Self::new(plan).on(best))
    }

    pub(super) fn dequantize(plan: Dequantize, best: Isa) -> Option<Self> {
        is_moderate(plan.scale).then(|| Self::new(plan).on(best))
    }

    /// As the node's replacement, on the images of its first argument.
    pub(super) fn on_images(self, arguments: &Arguments<'_, '_>, dims: Dims) -> Option<Lowered> {
        let (input, meta) = arguments.input()?;
        Some(Lowered { layer: self, inputs: vec![input], dim_order: dims.dim_order(meta), absorbed: None })
    }

    /// As the node's replacement, on its first argument in the default dim order.
    pub(super) fn on_rows(self, arguments: &Arguments<'_, '_>) -> Option<Lowered> {
        self.on_images(arguments, Dims::ChannelsLast)
    }

    /// As the node's replacement, on its first argument and the `other`, in the dim order that the larger was made in.
    pub(super) fn elementwise(self, arguments: &Arguments<'_, '_>, other: Option<&str>) -> Option<Lowered> {
        let graph = arguments.graph;
        let mut inputs = vec![arguments.input()?.0];
        if let Some(other) = other {
            inputs.push(arguments.arg(other).value()?);
        }
        let shape = arguments.output()?.shape();
        let full = inputs.iter().find(|&&input| graph.meta(input).is_some_and(|meta| meta.shape() == shape))?;
        let dim_order = graph.meta(original(graph, *full))?.dim_order().to_vec();
        let fits = inputs.iter().all(|&it| graph.meta(it).is_some_and(|meta| repeats(meta.shape(), shape, &dim_order)));
        fits.then_some(Lowered { layer: self, inputs, dim_order, absorbed: None })
    }
}

/// Whether broadcasting `part` to `whole` only repeats its memory, if both are in `dim_order`.
fn repeats(part: &[usize], whole: &[usize], dim_order: &[u8]) -> bool {
    let dims = dim_order.iter().map(|&dim| usize::from(dim));
    part.len() == whole.len() && dims.skip_while(|&dim| part[dim] == 1).all(|dim| part[dim] == whole[dim])
}

/// Whether a scale is so far from the ends of float32's range that neither subnormal numbers nor overflow can matter.
pub fn is_moderate(scale: f32) -> bool {
    (1e-30..1e30).contains(&scale)
}
