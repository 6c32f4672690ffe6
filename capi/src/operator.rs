//! Listing operators, finding them by name, and describing them.

use core::ffi::c_char;

use rushlight::internal::prelude::*;
use rushlight::{Error, ErrorKind, Kernel, Result};

use crate::error::{boundary, rushlight_error, rushlight_status};
use crate::param::{RUSHLIGHT_NAME_BYTES, name_array, rushlight_param};
use crate::pointer::{self, Growable, Versioned};
use crate::registry::{self, rushlight_registry};
use crate::tensor::{device_code, device_of, dtype_code, rushlight_device};

/// An operator's kernel for one device. It lasts as long as its registry.
pub struct rushlight_operator(());

/// What an operator is.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct rushlight_operator_info {
    /// The `sizeof` this struct.
    pub struct_size: usize,
    /// Such as `aten::add.out`.
    pub name: [c_char; RUSHLIGHT_NAME_BYTES],
    /// How many values a call passes.
    pub param_count: usize,
    /// Where its tensors must be.
    pub device: rushlight_device,
    /// The bit with a dtype's number is set if this build has the operator in that dtype.
    pub dtypes: u64,
}

// SAFETY: it starts with its size, and holds only integers.
unsafe impl Growable for rushlight_operator_info {}

impl rushlight_operator {
    fn handle(kernel: &'static Kernel) -> *const Self {
        core::ptr::from_ref(kernel).cast()
    }

    /// # Safety
    /// `op` is null, or is the handle of a kernel whose registry outlives the result.
    pub(crate) unsafe fn kernel(op: *const Self) -> Result<&'static Kernel> {
        // SAFETY: a handle is a pointer to a `Kernel`, which never changes.
        unsafe { pointer::handle("op", op.cast::<Kernel>()) }
    }
}

/// The operator at `index`, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_operator_at(
    registry: *const rushlight_registry,
    index: usize,
) -> *const rushlight_operator {
    // SAFETY: the header has `registry` be null or from `rushlight_registry_init`, and ties an operator's life to it.
    let kernel =
        unsafe { registry::or_built_in(registry) }.ok().and_then(|(registry, _)| registry.kernels().nth(index));
    kernel.map_or(core::ptr::null(), rushlight_operator::handle)
}

/// Finds the operator `name`, such as `aten::add.out`, for tensors on `device`. Yours comes before a built-in one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_operator_find(
    registry: *const rushlight_registry,
    name: *const c_char,
    device: rushlight_device,
    op: *mut *const rushlight_operator,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `registry` be null or from `rushlight_registry_init`, `name` a C string, and `op`
    // writable. The name is found apart from the message before that is pushed.
    unsafe {
        boundary(error, &mut |message| {
            let (registry, _) = registry::or_built_in(registry)?;
            let name = message.text_apart("name", name)?;
            let device = device_of(device).map_err(|error| error.in_argument("device"))?;
            let kernel = registry.find(name).filter(|kernel| kernel.device() == device).last().ok_or_else(|| {
                let error = Error::new(ErrorKind::OperatorMissing, "", "no {device} kernel has this name");
                message.explain(error.with(device), name)
            })?;
            pointer::checked("op", op)?.write(rushlight_operator::handle(kernel));
            Ok(())
        })
    }
}

/// Fills in `info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_operator_describe(
    op: *const rushlight_operator,
    info: *mut rushlight_operator_info,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `op` come from a registry that is alive, and `info` writable. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            let kernel = rushlight_operator::kernel(op)?;
            Versioned::new("info", info)?.set(rushlight_operator_info {
                name: name_array(kernel.name()),
                device: device_code(kernel.device()),
                dtypes: kernel.dtypes().iter().fold(0, |bits, dtype| bits | 1 << dtype_code(dtype)),
                param_count: kernel.schema().params().len(),
                ..Growable::zeroed()
            });
            Ok(())
        })
    }
}

/// Fills in `param` with the parameter at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_operator_param(
    op: *const rushlight_operator,
    index: usize,
    param: *mut rushlight_param,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `op` come from a registry that is alive, and `param` writable. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            let found = pointer::item(rushlight_operator::kernel(op)?.schema().params().iter(), index)?;
            Versioned::new("param", param)?.set(rushlight_param::of(found));
            Ok(())
        })
    }
}
