//! Descriptions of tensors for sm_90's copy engine. Tiles have rows of 128 bytes, in the 128-byte swizzle.

#![allow(unsafe_code)]

use std::ptr;

use cudarc::driver::sys::{
    self, CUtensorMapDataType as DataType, CUtensorMapFloatOOBfill as Fill, CUtensorMapInterleave as Interleave,
    CUtensorMapL2promotion as Promotion, CUtensorMapSwizzle as Swizzle,
};
use rushlight_runtime::Result;

use super::device::failed;
use super::stream::Stream;
use crate::compiler::{Mirror, fields};

const ROW_BYTES: usize = 128;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct TensorMap {
    words: [u64; 16],
}

impl Mirror for TensorMap {
    fields!(words);
}

/// Where windows start along one dim of an image.
#[derive(Clone, Copy)]
pub struct WindowStarts {
    /// The first start.
    pub lower: i8,
    /// The last start, counted from the image's last position.
    pub upper: i8,
    /// At most 8.
    pub stride: u32,
}

fn data_type(element_bytes: usize) -> DataType {
    if element_bytes == 2 { DataType::CU_TENSOR_MAP_DATA_TYPE_UINT16 } else { DataType::CU_TENSOR_MAP_DATA_TYPE_UINT32 }
}

impl TensorMap {
    /// For tiles of `tile_rows` rows of a contiguous matrix, whose rows are aligned to 16 bytes.
    pub fn matrix(
        stream: &Stream,
        address: usize,
        element_bytes: usize,
        [rows, columns]: [usize; 2],
        tile_rows: usize,
    ) -> Result<Self> {
        let sizes = [columns as u64, rows as u64];
        let strides = [(columns * element_bytes) as u64];
        let tile = [(ROW_BYTES / element_bytes) as u32, tile_rows as u32];
        // SAFETY: each list has the length that a rank of 2 calls for. The driver only notes the address.
        Self::encode(stream, |map| unsafe {
            sys::cuTensorMapEncodeTiled(
                map,
                data_type(element_bytes),
                2,
                ptr::without_provenance_mut(address),
                sizes.as_ptr(),
                strides.as_ptr(),
                tile.as_ptr(),
                [1; 2].as_ptr(),
                Interleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                Promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                Fill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        })
    }

    /// For one tap of `tile_rows` successive windows of a channels-last image.
    pub fn im2col(
        stream: &Stream,
        address: usize,
        element_bytes: usize,
        [images, channels, height, width]: [usize; 4],
        [y, x]: [WindowStarts; 2],
        tile_rows: usize,
    ) -> Result<Self> {
        let sizes = [channels, width, height, images].map(|size| size as u64);
        let strides = [1, width, width * height].map(|pixels| (pixels * channels * element_bytes) as u64);
        let lower = [x.lower, y.lower].map(i32::from);
        let upper = [x.upper, y.upper].map(i32::from);
        let steps = [1, x.stride, y.stride, 1];
        // SAFETY: each list has the length that a rank of 4 calls for. The driver only notes the address.
        Self::encode(stream, |map| unsafe {
            sys::cuTensorMapEncodeIm2col(
                map,
                data_type(element_bytes),
                4,
                ptr::without_provenance_mut(address),
                sizes.as_ptr(),
                strides.as_ptr(),
                lower.as_ptr(),
                upper.as_ptr(),
                (ROW_BYTES / element_bytes) as u32,
                tile_rows as u32,
                steps.as_ptr(),
                Interleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                Swizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                Promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                Fill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        })
    }

    fn encode(stream: &Stream, fill: impl FnOnce(*mut sys::CUtensorMap) -> sys::CUresult) -> Result<Self> {
        stream.bind()?;
        let mut map = sys::CUtensorMap { opaque: [0; 16] };
        fill(&mut map).result().map_err(failed)?;
        Ok(Self { words: map.opaque })
    }
}
