//! Making, changing and freeing methods that own their memory, on the heap or on a GPU.

use core::ffi::c_char;
use core::ptr::NonNull;
use std::boxed::Box;

use rushlight::internal::Pool;
use rushlight::{Error, Method};

use crate::claims::Claim;
use crate::context::{Lent, rushlight_context};
use crate::error::{boundary, rushlight_error, rushlight_status, without_unwinding};
use crate::method::{Engine, rushlight_method};
use crate::owned::Owned;
use crate::pointer;
use crate::source::{Source, rushlight_program};

/// The selected method and room for its operands, which last until this is next called or the model is dropped.
///
/// # Safety
/// `owned` is alive, has no other user during this call, and stays in place while the results are used.
unsafe fn selected(mut owned: NonNull<Owned>) -> (Method<'static>, Pool<'static>) {
    // SAFETY: it is alive and has no other user, and it outlives what is borrowed from it.
    let owned = unsafe { owned.as_mut() };
    let bytes = rushlight_method::operand_bytes(owned.method());
    owned.method_and_operands(bytes)
}

/// Loads a method in one step, into memory of its own, which includes its scratch. Needs `std`.
///
/// It takes the `parallel`, `seed` and `gpu` of this `context`, and nothing from a run's, which may be NULL. The
/// threads and the GPU must outlive it. With a `gpu` the whole method runs there. Its inputs may then be on either
/// device, and its outputs are on the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_create(
    program: *const rushlight_program,
    context: *const rushlight_context,
    method: *mut *mut rushlight_method,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `method` writable, and has the files, the registry, the threads and the GPU outlive it.
    // The owner stays in its box until the method is destroyed. `Source` finds the program apart from the message.
    unsafe {
        boundary(error, &mut |message| {
            let home = pointer::checked("method", method)?;
            let source = Source::new(program, message)?;
            let owned = NonNull::from(Box::leak(Box::new(Owned::new(&source, &Lent::new(context)?, message)?)));
            let data_files = NonNull::from(owned.as_ref().data_files()).as_ref();
            let (description, operands) = selected(owned);
            let [file, registry] = source.kept();
            let claims = [Claim::default(), Claim::default(), file, registry];
            let engine = Engine::Owned(owned);
            home.write(Box::into_raw(Box::new(rushlight_method { description, engine, operands, claims, data_files })));
            Ok(())
        })
    }
}

/// Makes a method from `rushlight_method_create` stand for the program's method `name`. All that have been selected
/// share their weights and shared state, and each keeps its own state. After an error it stands for the one it did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_select(
    method: *mut rushlight_method,
    name: *const c_char,
    error: *mut rushlight_error,
) -> rushlight_status {
    // SAFETY: the header has `method` be loaded and serve one call at a time, and `name` a C string. The method owns
    // its model. The name and the program are found apart from the message before that is pushed.
    unsafe {
        boundary(error, &mut |message| {
            let method = pointer::handle_mut("method", method)?;
            let Engine::Owned(mut owned) = method.engine else {
                return Err(Error::invalid("method", "is in your own memory: load the other there, with `keep_state`"));
            };
            let name = message.text_apart("name", name)?;
            message.claim().require_apart(&method.claims)?;
            owned.as_mut().select(name, message)?;
            (method.description, method.operands) = selected(owned);
            Ok(())
        })
    }
}

/// Frees a method from `rushlight_method_create`. It does nothing for NULL, or for a method in your own memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rushlight_method_destroy(method: *mut rushlight_method) {
    // SAFETY: the header has `method` be null or loaded, and not be used again. One with an owner is the two boxes that
    // `rushlight_method_create` made.
    unsafe {
        if let Ok(method) = pointer::checked("method", method)
            && let Engine::Owned(owned) = method.as_ref().engine
        {
            drop(Box::from_raw(method.as_ptr()));
            without_unwinding(|| drop(Box::from_raw(owned.as_ptr())));
        }
    }
}
