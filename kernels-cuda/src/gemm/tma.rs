//! Which operands sm_90's copy engine can load, and their descriptions.

use rushlight_runtime::Result;

use super::convolution::Convolution;
use super::tile::{ROW_BYTES, Tile};
use crate::driver::{Stream, TensorMap, WindowStarts};
use crate::layout::image::Geometry;

fn window_starts(along: &Geometry) -> Option<WindowStarts> {
    let lower = -(along.padding as i64);
    let last = lower + ((along.out_size - 1) * along.stride) as i64;
    let fits = !along.is_transposed && along.stride <= 8 && (along.taps - 1) * along.dilation <= usize::from(u8::MAX);
    fits.then_some(WindowStarts {
        lower: lower.try_into().ok()?,
        upper: (last - (along.size as i64 - 1)).try_into().ok()?,
        stride: along.stride as u32,
    })
}

fn im2col_windows(convolution: &Convolution) -> Option<[WindowStarts; 2]> {
    let [y, x] = &convolution.geometry;
    let has_whole_rows = (convolution.channels() * convolution.dtype.size()).is_multiple_of(ROW_BYTES);
    has_whole_rows.then_some([window_starts(y)?, window_starts(x)?])
}

/// For operands that need no gathering.
pub fn suits(convolution: &Convolution) -> bool {
    let has_whole_row = convolution.k() * convolution.dtype.size() >= ROW_BYTES;
    convolution.groups == 1 && has_whole_row && (convolution.is_pointwise() || im2col_windows(convolution).is_some())
}

/// Those of A and B, for a convolution that the engine [`suits`].
pub fn maps(stream: &Stream, convolution: &Convolution, tile: &Tile) -> Result<[TensorMap; 2]> {
    let input = convolution.input;
    let bytes = convolution.dtype.size();
    let k = convolution.k();
    let a = match im2col_windows(convolution).filter(|_| !convolution.is_pointwise()) {
        Some(windows) => TensorMap::im2col(stream, input.address, bytes, input.dims.sizes, windows, tile.m)?,
        None => TensorMap::matrix(stream, input.address, bytes, [convolution.m(), k], tile.m)?,
    };
    Ok([a, TensorMap::matrix(stream, convolution.weight.address, bytes, [convolution.n(), k], tile.n)?])
}
