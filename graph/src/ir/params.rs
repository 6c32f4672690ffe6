//! The positions of operators' parameters, by the names in their schemas.

/// And `sub`.
pub mod add {
    pub const SELF: usize = 0;
    pub const OTHER: usize = 1;
    pub const ALPHA: usize = 2;
}

pub mod batch_norm {
    pub const EPS: usize = 6;
}

pub mod choose_qparams {
    pub const QUANT_MIN: usize = 1;
    pub const QUANT_MAX: usize = 2;
    pub const EPS: usize = 3;
}

pub mod clamp {
    pub const MIN: usize = 1;
    pub const MAX: usize = 2;
}

pub mod convolution {
    pub const TRANSPOSED: usize = 6;
}

pub mod dequantize_per_channel {
    pub const SCALES: usize = 1;
    pub const ZERO_POINTS: usize = 2;
    pub const AXIS: usize = 3;
}

pub mod fused_attention {
    pub const SCALE: usize = 4;
    pub const SAFE_SOFTMAX: usize = 5;
}

/// And `any`.
pub mod mean {
    pub const DIM: usize = 1;
    pub const KEEPDIM: usize = 2;
}

pub mod pad {
    pub const PAD: usize = 1;
    pub const VALUE: usize = 2;
}

/// Each kind, plain or quantized.
pub mod pool {
    pub const SELF: usize = 0;
    pub const KERNEL_SIZE: usize = 1;
}

/// And `dequantize`, each per tensor.
pub mod quantize {
    pub const SCALE: usize = 1;
    pub const ZERO_POINT: usize = 2;
    pub const QUANT_MIN: usize = 3;
    pub const QUANT_MAX: usize = 4;
}

pub mod quantized_add {
    pub const OUT_QUANT_MIN: usize = 12;
    pub const OUT_QUANT_MAX: usize = 13;
}

/// A linear layer, a convolution or an average pool.
pub mod quantized_layer {
    pub const OUT_MIN: usize = 8;
    pub const OUT_MAX: usize = 9;
}

pub mod select {
    pub const DIM: usize = 1;
    pub const INDEX: usize = 2;
}

pub mod slice {
    pub const DIM: usize = 1;
    pub const START: usize = 2;
    pub const END: usize = 3;
    pub const STEP: usize = 4;
}

pub mod slice_scatter {
    pub const DIM: usize = 2;
    pub const START: usize = 3;
    pub const END: usize = 4;
    pub const STEP: usize = 5;
}

pub mod split {
    pub const DIM: usize = 2;
}
