//! The built-in kernels, and registries that add the caller's own.

use core::ffi::c_void;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use rushlight::internal::Pool;
use rushlight::internal::prelude::*;
use rushlight::{Error, ErrorKind, Kernel, Param, Registry, Result};

use crate::claims::Claim;
use crate::error::{boundary, rushlight_error, rushlight_status};
use crate::kernel::{Definition, rushlight_kernel};
use crate::pointer::{self, Versioned};

#[cfg(selected_operators)]
static BUILT_IN: &[&[Kernel]] = &[include!(concat!(env!("OUT_DIR"), "/kernels.rs"))];
#[cfg(not(selected_operators))]
static BUILT_IN: &[&[Kernel]] = &[
    rushlight::KERNELS,
    #[cfg(feature = "cuda")]
    rushlight::cuda::KERNELS,
];

/// The built-in operators and your own kernels, in your memory. There is nothing to destroy.
pub struct rushlight_registry {
    registry: ManuallyDrop<Registry<'static>>,
    /// The rest of the caller's memory.
    pool: Pool<'static>,
    /// All of it.
    memory: NonNull<[u8]>,
}

/// The kernels of `registry`, and a claim on the memory that they are in.
///
/// # Safety
/// `registry` is null or from [`rushlight_registry_init`], and its memory outlives the result and its kernels.
pub(crate) unsafe fn or_built_in(registry: *const rushlight_registry) -> Result<(Registry<'static>, Claim)> {
    if registry.is_null() {
        return Ok((Registry::of_built_in(BUILT_IN), Claim::default()));
    }
    // SAFETY: it is a registry, and the header lets no kernel be added while another call uses it.
    let rushlight_registry { registry, memory, .. } = unsafe { pointer::handle("registry", registry) }?;
    Ok((Registry::clone(registry), Claim::reading("registry", *memory)))
}

/// The memory that a registry needs for `kernels` of your own, which have `params` parameters in all.
#[unsafe(no_mangle)]
pub extern "C" fn rushlight_registry_bytes(kernels: usize, params: usize) -> usize {
    let parts = [
        Pool::bytes_for::<rushlight_registry>(1),
        (Pool::bytes_for::<Kernel>(1) + Pool::bytes_for::<Definition>(1)).saturating_mul(kernels),
        Pool::bytes_for::<Param>(1).saturating_mul(params),
    ];
    parts.into_iter().fold(Pool::SLACK, usize::saturating_add)
}

/// Makes a registry of the built-in operators in `memory`, at any alignment. It keeps the memory while it is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_registry_init(
    memory: *mut c_void,
    bytes: usize,
    registry: *mut *mut rushlight_registry,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header lends `bytes` of `memory` for as long as the registry is used, and has `registry` writable.
    // The two are found apart before the memory is borrowed. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            let home = pointer::checked("registry", registry)?;
            let memory = pointer::at_least("memory", memory, bytes, rushlight_registry_bytes(0, 0))?;
            Claim::of_result("registry", home).require_apart(&[Claim::writing("memory", memory)])?;
            let mut pool = Pool::new(pointer::uninit(memory).as_mut());
            let registry = ManuallyDrop::new(Registry::of_built_in(BUILT_IN));
            let made = pool.put(rushlight_registry { registry, pool: Pool::new(&mut []), memory })?;
            made.pool = pool;
            home.write(made);
            Ok(())
        })
    }
}

/// Adds a CPU kernel, which takes the place of a built-in one with the same name. There is room for 30.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_registry_add(
    registry: *mut rushlight_registry,
    kernel: *const rushlight_kernel,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `registry` come from `rushlight_registry_init` and have no other user, and has the
    // kernel's name and parameters outlive it. The body pushes no text.
    unsafe {
        boundary(error, &mut |_| {
            let kernel = Versioned::new("kernel", kernel)?.get();
            let rushlight_registry { registry, pool, memory } = pointer::handle_mut("registry", registry)?;
            let kernel =
                kernel.define(pool, Claim::writing("registry", *memory)).map_err(|error| match error.kind() {
                    ErrorKind::Program => Error::new(ErrorKind::Registry, "", "the registry's memory is used up"),
                    _ => error,
                })?;
            registry.add(kernel)
        })
    }
}
