//! cuBLAS, which is loaded by the first matrix product that needs it.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::cublas::result::{self as api, CublasError};
use cudarc::cublas::sys::{self, cublasComputeType_t as Compute, cublasOperation_t as Operation, cudaDataType as Type};
use rushlight_runtime::{DType, Error, ErrorKind, Result};

use super::driver::{Memory, Stream};
use super::failure::{described, unavailable};

/// What cuBLAS's manual recommends for Hopper. With a workspace of its own it allocates nothing, as graphs need.
const WORKSPACE_BYTES: usize = 32 << 20;

/// A batch of matrices, as lines of terms: the rows of a left factor, or the columns of a right one.
pub struct Factor {
    pub address: usize,
    /// Whether a line's terms are neighbours in memory. Otherwise its lines are.
    pub by_terms: bool,
    /// The other stride.
    pub pitch: i32,
    pub batch_stride: usize,
}

/// `out = alpha * left * right + beta * out`, for a contiguous output of a float dtype.
pub struct Gemm {
    pub dtype: DType,
    pub left: Factor,
    pub right: Factor,
    pub out: usize,
    pub batches: i32,
    /// Rows, columns and terms.
    pub shape: [i32; 3],
    pub alpha: f64,
    pub beta: f64,
}

pub struct Blas {
    handle: sys::cublasHandle_t,
    workspace: Memory,
    stream: Arc<Stream>,
}

// SAFETY: a handle works on any thread, and the queue's lock keeps it to one at a time.
unsafe impl Send for Blas {}

impl Blas {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        // SAFETY: this only tries to load NVIDIA's library. Every other call panics without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(unavailable("cuBLAS was not found: libcublas is not on the library path"));
        }
        // Allocating makes the context current, and the handle takes it from there.
        let workspace = Memory::new(stream, WORKSPACE_BYTES)?;
        let blas = Self { handle: api::create_handle().map_err(failed)?, workspace, stream: stream.clone() };
        // SAFETY: the handle is alive.
        unsafe {
            sys::cublasSetMathMode(blas.handle, sys::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)
        }
        .result()
        .map_err(failed)?;
        Ok(blas)
    }

    pub fn gemm(&mut self, stream: &Stream, gemm: &Gemm, allows_tf32: bool) -> Result<()> {
        let (element, compute) = match gemm.dtype {
            DType::F16 => (Type::CUDA_R_16F, Compute::CUBLAS_COMPUTE_32F),
            DType::BF16 => (Type::CUDA_R_16BF, Compute::CUBLAS_COMPUTE_32F),
            DType::F64 => (Type::CUDA_R_64F, Compute::CUBLAS_COMPUTE_64F),
            _ if allows_tf32 => (Type::CUDA_R_32F, Compute::CUBLAS_COMPUTE_32F_FAST_TF32),
            _ => (Type::CUDA_R_32F, Compute::CUBLAS_COMPUTE_32F),
        };
        let (doubles, singles) = ([gemm.alpha, gemm.beta], [gemm.alpha as f32, gemm.beta as f32]);
        let number = |at: usize| -> *const c_void {
            if gemm.dtype == DType::F64 {
                ptr::from_ref(&doubles[at]).cast()
            } else {
                ptr::from_ref(&singles[at]).cast()
            }
        };
        let operation = |is_transposed| if is_transposed { Operation::CUBLAS_OP_T } else { Operation::CUBLAS_OP_N };
        let (Gemm { left, right, shape: [rows, columns, terms], .. }, device) =
            (gemm, ptr::without_provenance_mut::<c_void>);
        stream.bind()?;
        // SAFETY: the handle, the stream and the workspace are alive, and the matrices are those of a checked plan.
        // cuBLAS is column-major, so it is asked for the transposed product.
        unsafe {
            api::set_stream(self.handle, stream.handle().cast()).map_err(failed)?;
            sys::cublasSetWorkspace_v2(self.handle, device(self.workspace.address()), WORKSPACE_BYTES)
                .result()
                .map_err(failed)?;
            api::gemm_strided_batched_ex(
                self.handle,
                operation(right.by_terms),
                operation(!left.by_terms),
                *columns,
                *rows,
                *terms,
                number(0),
                device(right.address),
                element,
                right.pitch,
                right.batch_stride as i64,
                device(left.address),
                element,
                left.pitch,
                left.batch_stride as i64,
                number(1),
                device(gemm.out),
                element,
                *columns,
                i64::from(*rows) * i64::from(*columns),
                gemm.batches,
                compute,
                sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
            .map_err(failed)
        }
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let _ = self.stream.wait();
        // SAFETY: this is the handle's only owner, and its work has finished.
        let _ = unsafe { api::destroy_handle(self.handle) };
    }
}

fn failed(error: CublasError) -> Error {
    match error.0 {
        sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => {
            Error::new(ErrorKind::Memory, "", "the GPU has no room for cuBLAS")
        }
        status => described(format!("cuBLAS failed: {status:?}")),
    }
}
