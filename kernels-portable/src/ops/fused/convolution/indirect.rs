//! Convolution as an indirect GEMM: each row of A is a window, read where it lies.

use rushlight_runtime::internal::{Scratch, Threads};
use rushlight_runtime::{Result, ScratchSize};

use super::Layer;
use super::band::{Band, BandSize, Geometry};
use crate::gemm::{PACKED_NR, Partition, Prepacked, Taps, View, packed_len, threads_for};
use crate::microkernels::Grid;
use crate::microkernels::gemm::{FloatConfig, GemmWeight, RowStarts, Rows, float_config};
use crate::ops::fused::staging::{bytes_for_floats, take_floats};

/// The pixels that repay streaming the weights through the cache once more.
const LEAST_PIXELS: usize = 192;

/// Whether the input is A as it lies.
fn is_plain_gemm(geometry: &Geometry) -> bool {
    geometry.groups == 1 && geometry.y.is_pointwise() && geometry.x.is_pointwise()
}

/// The most output rows in a band: its input, and the output that its groups write in turn, should stay in the cache.
fn most_rows(geometry: &Geometry) -> usize {
    let Geometry { y, x, .. } = geometry;
    let input_per_row = [y.stride, x.span(x.outputs)].into_iter().fold(geometry.pixel_len(), usize::saturating_mul);
    let output_per_row = x.outputs * geometry.groups * geometry.filters;
    let fitting = float_config::<f32>().l2_len / input_per_row.saturating_add(output_per_row);
    fitting.max(LEAST_PIXELS.div_ceil(x.outputs)).max(y.span(1) / y.stride)
}

fn bytes_per_thread(geometry: &Geometry) -> usize {
    // A smaller limit can give larger even bands, so this is for the limit itself.
    let rows = most_rows(geometry);
    let height = geometry.y.outputs;
    let size = BandSize { images: (rows / height).clamp(1, geometry.images), rows: rows.min(height), tile: 1 };
    bytes_for_floats(size.padded_len(geometry)).saturating_add(Scratch::bytes_for::<usize>(size.pixels(geometry)))
}

fn useful_threads<'t>(geometry: &Geometry, threads: Threads<'t>) -> Threads<'t> {
    threads_for(threads, geometry.groups, [geometry.pixels(), geometry.filters, geometry.k()])
}

pub(super) fn scratch(geometry: &Geometry, threads: Threads<'_>) -> ScratchSize {
    if is_plain_gemm(geometry) {
        return ScratchSize::NONE;
    }
    let each = bytes_per_thread(geometry);
    ScratchSize::new(each, each.saturating_mul(useful_threads(geometry, threads).count()))
}

/// Fills `out`, which is all the output pixels of `layer` in order.
pub(super) fn convolve<W: GemmWeight>(
    layer: &Layer<'_, W>,
    threads: Threads<'_>,
    scratch: Scratch<'_>,
    out: &mut [f32],
) -> Result<()> {
    let geometry = &layer.geometry;
    let config = &float_config::<W>();
    let Geometry { groups, channels, filters, x, .. } = *geometry;
    if is_plain_gemm(geometry) {
        let a = Rows::of(View::row_major(layer.input, channels));
        let gemm = Prepacked { config, a, taps: Taps::dense(channels), b: layer.weights, epilogue: layer.epilogue };
        gemm.compute(threads, Grid::new(out, filters));
        return Ok(());
    }

    let threads = useful_threads(geometry, threads).at_most(scratch.remaining() / bytes_per_thread(geometry));
    let partition = Partition {
        m: geometry.pixels(),
        n: groups * filters,
        k: geometry.k(),
        row_unit: x.outputs,
        column_unit: if groups > 1 { filters } else { PACKED_NR },
        // Neighbouring windows share most of their input, which a part copies whole.
        a_cost: Partition::FETCH.div_ceil(2) * groups,
        b_cost: Partition::FETCH,
    };
    let [pixels, columns] = partition.part_size(threads.count());
    let rows = crate::gemm::even_len(pixels / x.outputs, most_rows(geometry));
    BandSize::new(geometry, rows, 1).share(geometry, columns, threads, scratch, out, &|band, scratch, out| {
        fill_band(layer, config, band, scratch, out)
    })
}

fn fill_band<W: GemmWeight>(
    layer: &Layer<'_, W>,
    config: &FloatConfig<W>,
    band: &Band,
    mut scratch: Scratch<'_>,
    mut out: Grid<'_, f32>,
) -> Result<()> {
    let geometry = &layer.geometry;
    let Geometry { groups, channels, filters, y, x, .. } = *geometry;
    let input = band.input(geometry, layer.input, take_floats(&mut scratch, band.size.padded_len(geometry))?);
    let starts = scratch.take::<usize>(out.rows())?;
    for (index, starts) in starts.chunks_exact_mut(x.outputs).enumerate() {
        let (image, row) = crate::parts::div_rem(index, band.size.rows);
        let row_start = image * input.image_stride + row * y.stride * input.row_stride;
        for (pixel, start) in starts.iter_mut().enumerate() {
            *start = row_start + pixel * x.stride * geometry.pixel_len();
        }
    }

    let tap_start = |tap: usize| input.tap_offset(geometry, tap);
    let taps = Taps { count: y.taps * x.taps, len: channels, start: &tap_start };
    let k = geometry.k();
    // Groups are too narrow to repay a pass of the activation each.
    let activation = layer.epilogue.activation;
    let epilogue = layer.epilogue.from(band.first_pixel, band.first_column);
    let epilogue =
        if groups > 1 { crate::gemm::Epilogue { activation: activation.only_clamp(), ..epilogue } } else { epilogue };
    for column in (0..out.columns()).step_by(filters) {
        let (group, first_filter) = crate::parts::div_rem(band.first_column + column, filters);
        let a = Rows { data: &input.data[group * channels..], starts: RowStarts::Indirect(starts), column_stride: 1 };
        let b = &layer.weights[group * packed_len(k, filters) + first_filter * k..];
        let gemm = Prepacked { config, a, taps, b, epilogue: epilogue.from(0, column) };
        gemm.compute_serial(out.part(0..starts.len(), column..column + filters));
    }
    if groups > 1 {
        activation.apply_rest(out);
    }
    Ok(())
}
