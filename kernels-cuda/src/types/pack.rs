//! Aligned packs of float16, bfloat16 or float32, moved as one word.

use rushlight_runtime::DType;

/// The dtypes that fused kernels and packs serve.
pub const FUSED_DTYPES: [DType; 3] = [DType::F16, DType::BF16, DType::F32];

const PACK_BYTES: usize = 16;

/// The elements in a whole pack.
pub fn full_lanes(dtype: DType) -> usize {
    PACK_BYTES / dtype.size()
}

/// For several addresses, or them together.
pub fn is_pack_aligned(address: usize) -> bool {
    address.is_multiple_of(PACK_BYTES)
}
