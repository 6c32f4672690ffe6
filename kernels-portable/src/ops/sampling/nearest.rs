//! `upsample_nearest2d`

use rushlight_runtime::internal::ops::image_strides;
use rushlight_runtime::internal::ops::sampling::Nearest;
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, IS_SMALL_TARGET, Result, TensorMut};

use crate::parts::fill_rows;

pub fn nearest<const D: u32>(context: &mut Context<'_>, plan: &Nearest<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    let fill = match_width!(D, out.dtype(), W, Ok(copy_rows::<W> as fn(&Nearest<'_>, _, _, &mut [u8])))?;
    let strides = image_strides(out);
    let row_bytes = plan.planes.row_len() * out.dtype().size();
    let cost = if plan.planes.rows_are_dense { out.nbytes() } else { 0 };
    fill_rows(context.threads(), cost, out.bytes_mut(), row_bytes, &|first, part| fill(plan, strides, first, part));
    Ok(())
}

fn copy_rows<const W: usize>(plan: &Nearest<'_>, strides: [usize; 4], first: usize, target: &mut [u8]) {
    const COLUMNS: usize = if IS_SMALL_TARGET { 32 } else { 1024 };
    let planes = &plan.planes;
    let target = target.as_chunks_mut::<W>().0;
    let input = planes.input.elements::<[u8; W]>();
    let row_len = planes.row_len().max(1);
    let lanes = planes.lanes;
    let mut sources = [0; COLUMNS];
    for left in (0..planes.out_size[1]).step_by(COLUMNS) {
        let sources = &mut sources[..COLUMNS.min(planes.out_size[1] - left)];
        (left..).zip(&mut *sources).for_each(|(x, source)| *source = plan.source(1, x) * planes.input_strides[3]);
        for row in (first..first + target.len() / row_len).map(|number| planes.row(number)) {
            let from = &input[row.plane_in(planes.input_strides) + plan.source(0, row.y) * planes.input_strides[2]..];
            let to = &mut target[row.start_in(strides) - first * row_len + left * strides[3]..];
            match (lanes, strides[3]) {
                (1, 1) => to.iter_mut().zip(&*sources).for_each(|(to, &source)| *to = from[source]),
                (1, step) => to.iter_mut().step_by(step).zip(&*sources).for_each(|(to, &source)| *to = from[source]),
                _ => to
                    .chunks_exact_mut(lanes)
                    .zip(&*sources)
                    .for_each(|(to, &source)| to.copy_from_slice(&from[source..][..lanes])),
            }
        }
    }
}
