//! cuBLAS, which is loaded by the first matrix product that needs it.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, LazyLock};

use cudarc::cublas::result::{self as api, CublasError};
use cudarc::cublas::sys::{self, cublasComputeType_t as Compute, cublasOperation_t as Operation, cudaDataType as Type};
use rushlight_runtime::{DType, Error, ErrorKind, Result};

use super::memory::Memory;
use super::stream::Stream;
use crate::error::{described, unavailable};

/// What cuBLAS's manual recommends for Hopper. With a workspace of its own it allocates nothing, as graphs need.
const WORKSPACE_BYTES: usize = 32 << 20;

/// A batch of matrices.
pub struct BlasOperand {
    pub address: usize,
    /// Whether K has a stride of 1. Otherwise M or N has.
    pub is_k_major: bool,
    /// The other stride: the leading dimension.
    pub pitch: i32,
    pub batch_stride: usize,
}

/// `out = alpha * a * b + beta * out`, for a contiguous output of a float dtype.
pub struct BlasGemm {
    pub dtype: DType,
    pub a: BlasOperand,
    pub b: BlasOperand,
    pub out: usize,
    pub batches: i32,
    /// M, N and K.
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
    /// Whether a library with all that is called here can be loaded. cudarc panics otherwise.
    pub fn is_installed() -> bool {
        static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| {
            // SAFETY: these only try to load NVIDIA's library and to look the newest of those functions up in it.
            unsafe { sys::is_culib_present() && sys::culib().get::<*const ()>("cublasSetWorkspace_v2").is_ok() }
        });
        *IS_INSTALLED
    }

    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        if !Self::is_installed() {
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

    pub fn gemm(&mut self, stream: &Stream, gemm: &BlasGemm, allows_tf32: bool) -> Result<()> {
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
        let BlasGemm { a, b, shape: [m, n, k], .. } = gemm;
        let device = ptr::without_provenance_mut::<c_void>;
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
                operation(b.is_k_major),
                operation(!a.is_k_major),
                *n,
                *m,
                *k,
                number(0),
                device(b.address),
                element,
                b.pitch,
                b.batch_stride as i64,
                device(a.address),
                element,
                a.pitch,
                a.batch_stride as i64,
                number(1),
                device(gemm.out),
                element,
                *n,
                i64::from(*m) * i64::from(*n),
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
