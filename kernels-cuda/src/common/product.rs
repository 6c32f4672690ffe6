//! Sums of products, for matrices and convolutions alike.

use rushlight_runtime::{DType, Result};

use super::data::{Data, compute, compute_type};
use super::loops::{DeviceLoops, Loops};
use super::walk::Divisor;
use crate::launch::{Arg, Args, Call, Grid, Kernel, Params, scratch_bytes};

const STEP_TERMS: usize = 16;
/// Two or three for each multiprocessor of a large card. It is no property of the card, so that the bits aren't either.
const ENOUGH_BLOCKS: usize = 320;
const LEAST_PART_TERMS: usize = 2 * STEP_TERMS;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Axis {
    pub origin: usize,
    pub size: usize,
    pub stride: usize,
    pub spread: Divisor,
}

impl Axis {
    pub const NONE: Self = Self { origin: 0, size: 1, stride: 0, spread: Divisor::ONE };
}

/// What becomes of each sum. There is either an `alpha` or a `scale`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Finish {
    pub alpha: Data,
    pub beta: Data,
    pub scale: Data,
    pub addend: Data,
    pub addend_strides: [usize; 2],
    pub residual: Data,
    /// The address of two floats, or 0.
    pub bounds: usize,
}

impl Default for Finish {
    fn default() -> Self {
        let (one, none) = (Data::constant(1), Data::ABSENT);
        Self { alpha: one, beta: one, scale: none, addend: none, addend_strides: [0; 2], residual: none, bounds: 0 }
    }
}

#[repr(C)]
pub struct Product {
    tensors: [Data; 3],
    right_start: usize,
    batch_strides: [usize; 3],
    row_strides: [usize; 2],
    rows: Divisor,
    all_rows: Divisor,
    column_count: Divisor,
    columns: DeviceLoops<5, 4>,
    terms: DeviceLoops<5, 4>,
    axes: [Axis; 3],
    finish: Finish,
    partials: usize,
    part_terms: usize,
    parts: Divisor,
    row_tiles: Divisor,
    column_tiles: Divisor,
    left_by_terms: u32,
    right_by_terms: u32,
    by_rows: u32,
    adds_parts: u32,
}

impl Params for Product {
    const FILE: &str = "common/product.cuh";
    const NAME: &str = "Product";
    const CONSTANTS: &[(&str, usize)] = &[("STEP_TERMS", STEP_TERMS)];
    const STARTS_EARLY: bool = true;
}

pub static DIRECT: Kernel<Product> = Kernel::new("direct_product", || instances(false));
pub static TILED: Kernel<Product> = Kernel::new("tiled_product", || instances(true));

fn instances(is_tiled: bool) -> Vec<Args> {
    use DType::{BF16, Complex32, Complex128, F32, F64, I8};
    let kinds =
        [(F32, 0, 4), (F32, 2, 4), (BF16, 2, 8), (I8, 1, 4), (F64, 3, 4), (Complex32, 0, 2), (Complex128, 0, 2)];
    let each = |(dtype, dims, each): (DType, usize, usize)| {
        let shared = args(dtype, dtype.size() >= 8, dims, dims == 3);
        shared.into_iter().chain(is_tiled.then_some(Arg::Number(each))).collect()
    };
    kinds.map(each).into()
}

fn args(dtype: DType, is_huge: bool, dims: usize, spreads: bool) -> [Arg; 5] {
    [
        Arg::element(dtype),
        compute_type(dtype),
        Arg::unsigned(if is_huge { 8 } else { 4 }),
        Arg::Number(dims),
        Arg::flag(spreads),
    ]
}

/// The sizes, which alone decide how the work is shared out.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub dtype: DType,
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub terms: usize,
    /// Whether an offset or a coordinate may not fit in 31 bits.
    pub is_huge: bool,
}

impl Sizes {
    /// The rows and columns of a thread's share of a tile, unless there are to be no tiles.
    fn each(self) -> Option<usize> {
        let is_large = self.rows >= 128 && self.tiles(8) >= ENOUGH_BLOCKS && !self.is_huge;
        match compute(self.dtype) {
            _ if self.terms == 0 || self.terms < 256 && self.rows.min(self.columns) < 8 => None,
            DType::Complex64 | DType::Complex128 => Some(2),
            DType::F32 if is_large => Some(8),
            _ => Some(4),
        }
    }

    fn tiles(self, each: usize) -> usize {
        [self.rows, self.columns]
            .map(|size| size.div_ceil(16 * each))
            .into_iter()
            .fold(self.batches, usize::saturating_mul)
    }

    /// The multiplications that tiles would make.
    pub fn padded_work(self) -> usize {
        self.tiles(4).saturating_mul(64 * 64).saturating_mul(self.terms)
    }

    /// The terms in a part, and the parts.
    fn parts(self) -> (usize, usize) {
        let wanted = self.each().map_or(1, |each| ENOUGH_BLOCKS / self.tiles(each));
        // Two parts would not repay the launch that adds them up.
        let parts = if self.terms < 3 * LEAST_PART_TERMS { 1 } else { wanted.clamp(1, self.terms / LEAST_PART_TERMS) };
        let part_terms = self.terms.div_ceil(parts).max(1).next_multiple_of(STEP_TERMS);
        (part_terms, self.terms.div_ceil(part_terms).max(1))
    }

    fn sums(self) -> usize {
        self.batches * self.rows * self.columns
    }

    pub fn scratch(self) -> usize {
        match self.parts() {
            (_, 1) => 0,
            (_, parts) => scratch_bytes([parts * self.sums() * compute(self.dtype).size()]),
        }
    }
}

/// One launch's worth of products. `product.cuh` describes the fields.
pub struct Job {
    pub sizes: Sizes,
    /// The left factor, the right one and the output.
    pub tensors: [Data; 3],
    pub right_start: usize,
    pub batch_strides: [usize; 3],
    pub row_strides: [usize; 2],
    pub columns: Loops<5>,
    pub terms: Loops<5>,
    pub axes: [Axis; 3],
    /// How many of the last axes have padding or are spread.
    pub checked_axes: usize,
    pub finish: Finish,
}

impl Job {
    pub fn run(&self, call: &mut Call<'_>) -> Result<()> {
        let (sizes, (part_terms, parts)) = (self.sizes, self.sizes.parts());
        let ([column, term], side) =
            ([&self.columns, &self.terms].map(|loops| loops.split_inner().1), 16 * sizes.each().unwrap_or(1));
        let params = Product {
            tensors: self.tensors,
            right_start: self.right_start,
            batch_strides: self.batch_strides,
            row_strides: self.row_strides,
            rows: Divisor::new(sizes.rows),
            all_rows: Divisor::new(sizes.batches * sizes.rows),
            column_count: Divisor::new(sizes.columns),
            columns: self.columns.to_device(),
            terms: self.terms.to_device(),
            axes: self.axes,
            finish: self.finish,
            partials: if parts > 1 {
                call.take_elements(parts * sizes.sums(), compute(sizes.dtype))?.address()
            } else {
                0
            },
            part_terms,
            parts: Divisor::new(parts),
            row_tiles: Divisor::new(sizes.rows.div_ceil(side)),
            column_tiles: Divisor::new(sizes.columns.div_ceil(side)),
            left_by_terms: (term.strides[1] <= self.row_strides[0]).into(),
            right_by_terms: (term.strides[0] == 1 && (column.strides[0] > 2 || column.size == 1)).into(),
            by_rows: (self.row_strides[1] < column.strides[1]).into(),
            adds_parts: 0,
        };
        let spreads = self.axes.iter().any(|axis| axis.spread.value > 1);
        let (args, each_sum) =
            (args(sizes.dtype, sizes.is_huge, self.checked_axes, spreads), Grid::for_each(sizes.sums()));
        let Some(each) = sizes.each() else { return call.launch(&DIRECT, args, each_sum, &params) };
        let tiled: Args = args.into_iter().chain([Arg::Number(each)]).collect();
        call.launch(&TILED, tiled, Grid::of(sizes.tiles(each) * parts), &params)?;
        if parts > 1 { call.launch(&DIRECT, args, each_sum, &Product { adds_parts: 1, ..params }) } else { Ok(()) }
    }
}
