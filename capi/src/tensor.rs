//! Tensors as C describes them.

use core::ffi::c_void;
use core::ptr::NonNull;

use rushlight::{DType, Device, Error, MAX_RANK, Meta, ParamRole, Result, Tensor, TensorMut};

use crate::pointer::{self, Growable, Versioned};

/// The most dims that a tensor can have.
pub const RUSHLIGHT_MAX_RANK: usize = 16;

const _: () = assert!(RUSHLIGHT_MAX_RANK == MAX_RANK);

/// One of `RUSHLIGHT_DTYPE_*`. The numbers are those of PyTorch's and ExecuTorch's `ScalarType`.
pub type rushlight_dtype = i32;

/// For an output, when asking for requirements: takes the dtype that PyTorch would give the result.
pub const RUSHLIGHT_DTYPE_INFER: rushlight_dtype = -1;
/// `uint8_t`
pub const RUSHLIGHT_DTYPE_UINT8: rushlight_dtype = 0;
/// `int8_t`
pub const RUSHLIGHT_DTYPE_INT8: rushlight_dtype = 1;
/// `int16_t`
pub const RUSHLIGHT_DTYPE_INT16: rushlight_dtype = 2;
/// `int32_t`
pub const RUSHLIGHT_DTYPE_INT32: rushlight_dtype = 3;
/// `int64_t`
pub const RUSHLIGHT_DTYPE_INT64: rushlight_dtype = 4;
/// IEEE half precision.
pub const RUSHLIGHT_DTYPE_FLOAT16: rushlight_dtype = 5;
/// `float`
pub const RUSHLIGHT_DTYPE_FLOAT32: rushlight_dtype = 6;
/// `double`
pub const RUSHLIGHT_DTYPE_FLOAT64: rushlight_dtype = 7;
/// Two halves, real part first.
pub const RUSHLIGHT_DTYPE_COMPLEX32: rushlight_dtype = 8;
/// Two floats, real part first.
pub const RUSHLIGHT_DTYPE_COMPLEX64: rushlight_dtype = 9;
/// Two doubles, real part first.
pub const RUSHLIGHT_DTYPE_COMPLEX128: rushlight_dtype = 10;
/// One byte, true unless it is zero.
pub const RUSHLIGHT_DTYPE_BOOL: rushlight_dtype = 11;
/// The upper half of a float.
pub const RUSHLIGHT_DTYPE_BFLOAT16: rushlight_dtype = 15;
/// `uint16_t`
pub const RUSHLIGHT_DTYPE_UINT16: rushlight_dtype = 27;

/// One of `RUSHLIGHT_DEVICE_*`.
pub type rushlight_device = i32;

/// The host's memory.
pub const RUSHLIGHT_DEVICE_CPU: rushlight_device = 0;
/// An NVIDIA GPU's memory.
pub const RUSHLIGHT_DEVICE_CUDA: rushlight_device = 1;

/// A tensor's flag: as an output, it takes any shape that fits in `capacity`. Without it, it must have the result's.
pub const RUSHLIGHT_TENSOR_BOUNDED: u32 = 1;

/// A dense tensor over your memory. A call updates its outputs' `rank` and `shape`, so they can be the next's inputs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_tensor {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// The elements, aligned as one real number of the dtype. An input's are only read.
    pub data: *mut c_void,
    /// The bytes at `data`. Only a bounded tensor needs it.
    pub capacity: usize,
    /// The type of the elements.
    pub dtype: rushlight_dtype,
    /// Whose memory `data` is in.
    pub device: rushlight_device,
    /// `RUSHLIGHT_TENSOR_*`
    pub flags: u32,
    /// The number of dims.
    pub rank: u32,
    /// The size of each dim.
    pub shape: [usize; RUSHLIGHT_MAX_RANK],
    /// The dims, from the slowest-moving in memory to the fastest. All zeros means the default: 0, 1, 2 and so on.
    pub dim_order: [u8; RUSHLIGHT_MAX_RANK],
}

// SAFETY: it starts with its size, and holds only integers and pointers.
unsafe impl Growable for rushlight_tensor {}

/// The bytes in one element, or 0 if `dtype` is not one.
#[unsafe(no_mangle)]
pub extern "C" fn rushlight_dtype_size(dtype: rushlight_dtype) -> usize {
    DType::from_scalar_type(dtype.into()).map_or(0, DType::size)
}

/// The number of elements in the tensor's shape, or 0 if it is NULL or has a shape that no tensor can.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_tensor_numel(tensor: *const rushlight_tensor) -> usize {
    // SAFETY: the header has `tensor` be null or of the size that it states, and it is only read.
    unsafe { Versioned::new("", tensor) }.map_or(0, |tensor| tensor.get().numel_times(1))
}

pub(crate) fn dtype_code(dtype: DType) -> rushlight_dtype {
    let code = (0..32).find(|&code| DType::from_scalar_type(code.into()) == Some(dtype));
    debug_assert!(code.is_some(), "every dtype is a `ScalarType`");
    code.unwrap_or(RUSHLIGHT_DTYPE_INFER)
}

pub(crate) fn device_of(code: rushlight_device) -> Result<Device> {
    match code {
        RUSHLIGHT_DEVICE_CPU => Ok(Device::Cpu),
        RUSHLIGHT_DEVICE_CUDA => Ok(Device::Cuda),
        _ => Err(Error::invalid("", "names the unknown device {}").with(code)),
    }
}

pub(crate) fn device_code(device: Device) -> rushlight_device {
    if device == Device::Cpu { RUSHLIGHT_DEVICE_CPU } else { RUSHLIGHT_DEVICE_CUDA }
}

impl rushlight_tensor {
    /// A tensor with no data.
    pub(crate) fn of(meta: &Meta) -> Self {
        Self { struct_size: size_of::<Self>(), device: device_code(meta.device()), ..Self::zeroed() }.shaped_as(meta)
    }

    /// The same with the dtype, shape and dim order of `meta`.
    pub(crate) fn shaped_as(mut self, meta: &Meta) -> Self {
        self.dtype = dtype_code(meta.dtype());
        self.rank = meta.rank() as u32;
        self.shape = [0; MAX_RANK];
        self.dim_order = [0; MAX_RANK];
        self.shape.iter_mut().zip(meta.shape()).for_each(|(to, &from)| *to = from);
        if !meta.dim_order().is_sorted() {
            self.dim_order.iter_mut().zip(meta.dim_order()).for_each(|(to, &from)| *to = from);
        }
        self
    }

    pub(crate) fn is_bounded(&self) -> bool {
        self.flags & RUSHLIGHT_TENSOR_BOUNDED != 0
    }

    #[inline]
    pub(crate) fn meta(&self) -> Result<Meta> {
        if self.flags & !RUSHLIGHT_TENSOR_BOUNDED != 0 {
            return Err(Error::invalid("", "has the unknown flags {}").with(self.flags & !RUSHLIGHT_TENSOR_BOUNDED));
        }
        let dtype = DType::from_scalar_type(self.dtype.into());
        let dtype = dtype.ok_or_else(|| Error::invalid("", "has the unknown dtype {}").with(self.dtype))?;
        let rank = self.rank as usize;
        let (Some(shape), Some(order)) = (self.shape.get(..rank), self.dim_order.get(..rank)) else {
            return Err(Error::invalid("", "has {} dims, past the limit of {}").with(rank).with(MAX_RANK));
        };
        let device = device_of(self.device)?;
        let has_order = order.iter().any(|&dim| dim != 0);
        // Metadata is large enough that each move of it shows in a small call's time.
        if device == Device::Cpu && !has_order {
            return Meta::new(dtype, shape);
        }
        let meta = Meta::new(dtype, shape)?.with_device(device);
        if has_order { meta.with_dim_order(order) } else { Ok(meta) }
    }

    pub(crate) fn has_dim_order(&self) -> bool {
        self.dim_order != [0; MAX_RANK]
    }

    /// This is cheaper to learn than [`meta`](Self::meta). It may be 0 where that would fail.
    #[inline]
    fn numel_times(&self, factor: usize) -> usize {
        let shape = self.shape.get(..self.rank as usize).unwrap_or(&[0]);
        shape.iter().try_fold(factor, |product, &size| product.checked_mul(size)).unwrap_or(0)
    }

    /// The bytes that a call may touch.
    #[inline]
    pub(crate) fn memory(&self, role: ParamRole) -> Result<NonNull<[u8]>> {
        let nbytes = self.numel_times(rushlight_dtype_size(self.dtype));
        if self.is_bounded() && role != ParamRole::Output && self.capacity < nbytes {
            return Err(Error::invalid("", "has {} bytes, but a capacity of {}").with(nbytes).with(self.capacity));
        }
        let len = if self.is_bounded() && role != ParamRole::Input { self.capacity } else { nbytes };
        pointer::bytes("", self.data, len).map_err(|error| match self.data.is_null() {
            true => Error::invalid("", "has null for its data"),
            false => error,
        })
    }

    /// # Safety
    /// `data` holds the elements, on the device that the tensor names, and nothing writes them for `'a`.
    #[inline]
    pub(crate) unsafe fn input<'a>(&self) -> Result<Tensor<'a>> {
        let meta = self.meta()?;
        let memory = self.memory(ParamRole::Input)?;
        // SAFETY: `memory` is the elements, which stay as they are for `'a`. Only the host's becomes a slice.
        unsafe {
            match meta.device() {
                Device::Cpu => Tensor::from_bytes(meta, memory.as_ref()),
                _ => Tensor::from_cuda(meta, self.data.addr()),
            }
        }
    }

    /// # Safety
    /// `data` has the bytes of [`memory`](Self::memory) to write, on the device that the tensor names, and nothing else
    /// uses them for `'a`.
    #[inline]
    pub(crate) unsafe fn output<'a>(&self, role: ParamRole) -> Result<TensorMut<'a>> {
        let mut meta = self.meta()?;
        let mut memory = self.memory(role)?;
        if meta.nbytes() > memory.len() {
            // A bounded output's shape is yet to be set, so any that fits will do.
            meta = Self { rank: self.rank.max(1), shape: [0; MAX_RANK], ..self.shaped_as(&meta) }.meta()?;
        }
        // SAFETY: `memory` is writable, and has no other user for `'a`. Only the host's becomes a slice.
        let out = unsafe {
            match meta.device() {
                Device::Cpu => TensorMut::from_bytes(meta, memory.as_mut()),
                _ => TensorMut::from_cuda(meta, self.data.addr(), memory.len()),
            }
        }?;
        Ok(if self.is_bounded() { out.into_bounded() } else { out })
    }

    /// An output with no data, which takes the result's shape.
    pub(crate) fn placeholder(&self) -> Result<TensorMut<'static>> {
        if self.dtype != RUSHLIGHT_DTYPE_INFER {
            return self.meta().map(TensorMut::placeholder_like);
        }
        let meta = Self { dtype: RUSHLIGHT_DTYPE_UINT8, ..*self }.meta()?;
        TensorMut::placeholder(meta.device()).with_dim_order(meta.dim_order())
    }
}
