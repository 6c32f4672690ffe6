//! Products with a constant right factor, which is packed once.

use rushlight_runtime::Result;
use rushlight_runtime::internal::patterns::ConstantProduct;
use rushlight_runtime::internal::{Graph, Step};

use crate::cast::Reader;
use crate::gemm::{Depth, Matrix, Packed};
use crate::optimize::kernels::{F32, PACKED_PRODUCT};

pub(in crate::optimize) fn pack_matrices(graph: &mut Graph<'_>) -> Result<()> {
    for node in graph.nodes() {
        // With fewer columns, most of each panel would be padding.
        let found = ConstantProduct::find(graph, node).filter(|found| found.weight.1.size(found.column_dim) >= 8);
        let Some(ConstantProduct { input, weight: (value, weight), column_dim, bias, out }) = found else { continue };
        let (columns, depth) = (weight.size(column_dim), weight.size(1 - column_dim));
        // An unrolled recurrent layer uses one weight at every step.
        let packed = match graph.notes(value).and_then(|notes| notes[column_dim]) {
            Some(packed) => packed,
            None => graph.add_constant(Packed::<f32>::len(columns, depth), |panels| {
                let terms = Depth::new(&[Step { size: depth, stride: weight.stride(1 - column_dim) }]);
                let data = Reader::new::<F32>(&weight)?;
                Packed::fill(
                    &Matrix { data, start: 0, line_stride: weight.stride(column_dim), depth: terms },
                    columns,
                    depth,
                    panels,
                );
                Ok(())
            })?,
        };
        graph.notes(value).into_iter().for_each(|notes| notes[column_dim] = Some(packed));
        graph.replace(node, &PACKED_PRODUCT, &[input, packed, bias, out])?;
    }
    Ok(())
}
