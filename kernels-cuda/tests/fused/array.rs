//! Tensors with their values on the host too, and the comparison of results.

use half::{bf16, f16};
use rushlight_kernels_cuda::{Buffer, Gpu};
use rushlight_runtime::{Context, DType, Device, Meta, Result, Tensor, TensorMut};

pub const DTYPES: [DType; 3] = [DType::F16, DType::BF16, DType::F32];

/// Every index of `shape`, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut position: usize| {
        let mut index = vec![0; shape.len()];
        for (coordinate, size) in index.iter_mut().zip(shape).rev() {
            *coordinate = position % size;
            position /= size;
        }
        index
    })
}

fn encode(dtype: DType, value: f64) -> Vec<u8> {
    match dtype {
        DType::F16 => f16::from_f64(value).to_le_bytes().into(),
        DType::BF16 => bf16::from_f64(value).to_le_bytes().into(),
        _ => (value as f32).to_le_bytes().into(),
    }
}

fn decode(dtype: DType, bytes: &[u8]) -> f64 {
    match dtype {
        DType::F16 => f16::from_le_bytes(bytes.try_into().unwrap()).to_f64(),
        DType::BF16 => bf16::from_le_bytes(bytes.try_into().unwrap()).to_f64(),
        _ => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
    }
}

/// The relative error of one rounding.
pub fn rounding(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => 2f64.powi(-11),
        DType::BF16 => 2f64.powi(-8),
        _ => 2f64.powi(-24),
    }
}

/// Makes the tensors of one test case.
pub struct Maker<'a> {
    pub gpu: &'a Gpu,
    pub dtype: DType,
    /// The elements before each tensor in its buffer, to misalign it.
    pub skip: usize,
    state: u32,
}

pub struct Array {
    meta: Meta,
    /// In memory order.
    values: Vec<f64>,
    buffer: Buffer,
    start: usize,
}

/// A result, and how far from it an answer may be before it is rounded to the dtype.
pub struct Expected {
    pub value: f64,
    pub tolerance: f64,
}

impl<'a> Maker<'a> {
    pub fn new(gpu: &'a Gpu, dtype: DType) -> Self {
        Self { gpu, dtype, skip: 0, state: 1 }
    }

    /// Values between -1 and 1. An empty `order` is the default one.
    pub fn random(&mut self, shape: &[usize], order: &[u8]) -> Array {
        self.edited(shape, order, |_, value| value)
    }

    /// The same, through `edit(position in memory, value)`.
    pub fn edited(&mut self, shape: &[usize], order: &[u8], edit: impl Fn(usize, f64) -> f64) -> Array {
        let meta = Meta::new(self.dtype, shape).unwrap().with_device(Device::Cuda);
        let meta = if order.is_empty() { meta } else { meta.with_dim_order(order).unwrap() };
        let start = self.skip * self.dtype.size();
        let mut bytes = vec![0xff; start];
        for position in 0..meta.numel() {
            self.state = self.state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            bytes.extend(encode(self.dtype, edit(position, f64::from(self.state) / 2f64.powi(31) - 1.0)));
        }
        let values = bytes[start..].chunks(self.dtype.size()).map(|bytes| decode(self.dtype, bytes)).collect();
        Array { meta, values, buffer: self.gpu.upload(&bytes).unwrap(), start }
    }

    /// Runs `call` twice into a poisoned output. Both runs must give the same bits, and each element its `expected` value.
    pub fn check(
        &mut self,
        case: &str,
        (shape, order): (&[usize], &[u8]),
        call: impl Fn(&mut Context<'_>, &mut TensorMut<'_>) -> Result<()>,
        mut expected: impl FnMut(&[usize]) -> Expected,
    ) {
        let case = format!("{case}, {}, skipping {}", self.dtype, self.skip);
        let mut scratch = self.gpu.allocate(16 << 20).unwrap();
        let mut out = self.edited(shape, order, |_, _| 12345.0);
        let [first, second] = [(); 2].map(|()| {
            let context = &mut self.gpu.context_with_scratch(&mut scratch).unwrap();
            let mut tensor = out.buffer.tensor_mut_in(out.start..out.buffer.len(), out.meta).unwrap();
            call(context, &mut tensor).unwrap_or_else(|error| panic!("{case}: {error}"));
            let mut bytes = vec![0u8; tensor.nbytes()];
            self.gpu.download(&tensor.as_tensor(), &mut bytes).unwrap();
            bytes
        });
        assert!(first == second, "{case}: two runs differ");
        out.values = first.chunks(self.dtype.size()).map(|bytes| decode(self.dtype, bytes)).collect();
        for index in indices(shape) {
            let Expected { value, tolerance } = expected(&index);
            let found = out.get(&index);
            let rounded = decode(self.dtype, &encode(self.dtype, value));
            // The last term is float16's least step.
            let is_close =
                value.is_finite() && (found - value).abs() <= tolerance + rounding(self.dtype) * value.abs() + 6e-8;
            assert!(
                is_close || found == rounded || found.is_nan() && value.is_nan(),
                "{case}: {found} at {index:?} is not {value}"
            );
        }
    }
}

impl Array {
    pub fn tensor(&self) -> Tensor<'_> {
        self.buffer.tensor_at(self.start, self.meta).unwrap()
    }

    pub fn shape(&self) -> &[usize] {
        self.meta.shape()
    }

    /// Broadcasts.
    pub fn get(&self, index: &[usize]) -> f64 {
        let own = &index[index.len() - self.meta.rank()..];
        let dims = self.meta.dim_order().iter().map(|&dim| usize::from(dim));
        self.values[dims.fold(0, |offset, dim| offset * self.meta.size(dim) + own[dim] % self.meta.size(dim))]
    }
}
