//! Checking the caller's pointers and indices, and copying structs that may be of another version.

use core::ffi::{CStr, c_char};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use rushlight::{Error, ErrorKind, Result};

#[inline]
pub(crate) fn checked<T>(name: &'static str, pointer: *const T) -> Result<NonNull<T>> {
    if !pointer.is_aligned() {
        return Err(Error::invalid(name, "must be aligned to {} bytes").with(align_of::<T>()));
    }
    NonNull::new(pointer.cast_mut()).ok_or_else(|| Error::invalid(name, "is null"))
}

/// The `count` items at `pointer`, which may be anything if there are none.
#[inline]
pub(crate) fn span<T>(name: &'static str, pointer: *const T, count: usize) -> Result<NonNull<[T]>> {
    let start = if count == 0 { NonNull::dangling() } else { checked(name, pointer)? };
    let bytes = count.saturating_mul(size_of::<T>());
    if isize::try_from(bytes).is_err() || start.addr().checked_add(bytes).is_none() {
        return Err(Error::invalid(name, "has a length of {}, which no memory holds").with(count));
    }
    Ok(NonNull::slice_from_raw_parts(start, count))
}

/// The `len` bytes at `pointer`.
#[inline]
pub(crate) fn bytes<T>(name: &'static str, pointer: *const T, len: usize) -> Result<NonNull<[u8]>> {
    span(name, pointer.cast(), len)
}

/// The `len` bytes at `pointer`, which must be `needed` or more.
pub(crate) fn at_least<T>(name: &'static str, pointer: *const T, len: usize, needed: usize) -> Result<NonNull<[u8]>> {
    if len < needed {
        return Err(Error::new(ErrorKind::Memory, name, "needs {} bytes, but has {}").with(needed).with(len));
    }
    bytes(name, pointer, len)
}

/// The first `len` bytes and the rest, if there are that many.
pub(crate) fn split(bytes: NonNull<[u8]>, len: usize) -> Option<[NonNull<[u8]>; 2]> {
    let start = bytes.cast::<u8>();
    let rest = bytes.len().checked_sub(len)?;
    let middle = start.with_addr(start.addr().checked_add(len)?);
    Some([NonNull::slice_from_raw_parts(start, len), NonNull::slice_from_raw_parts(middle, rest)])
}

pub(crate) fn uninit(bytes: NonNull<[u8]>) -> NonNull<[MaybeUninit<u8>]> {
    NonNull::slice_from_raw_parts(bytes.cast(), bytes.len())
}

/// The object behind a handle that this library gave out.
///
/// # Safety
/// Unless `pointer` is null or misaligned, it points to a `T` that nothing changes for `'a`.
#[inline]
pub(crate) unsafe fn handle<'a, T>(name: &'static str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: `checked` has refused null and misalignment, so it points to a `T` that stays as it is.
    Ok(unsafe { checked(name, pointer)?.as_ref() })
}

/// The same, to be changed.
///
/// # Safety
/// Unless `pointer` is null or misaligned, it points to a `T` that nothing else uses for `'a`.
#[inline]
pub(crate) unsafe fn handle_mut<'a, T>(name: &'static str, pointer: *mut T) -> Result<&'a mut T> {
    // SAFETY: `checked` has refused null and misalignment, so it points to a `T` that has no other user.
    Ok(unsafe { checked(name, pointer)?.as_mut() })
}

/// # Safety
/// Unless `pointer` is null, it points to bytes that end with a zero, and nothing changes them for `'a`.
pub(crate) unsafe fn text<'a>(name: &'static str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: `checked` has refused null, so the bytes end with a zero.
    utf8(name, unsafe { CStr::from_ptr(checked(name, pointer)?.as_ptr()) }.to_bytes())
}

pub(crate) fn utf8<'a>(name: &'static str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| Error::invalid(name, "is not UTF-8"))
}

/// The item at the caller's `index`.
pub(crate) fn item<T>(mut items: impl Iterator<Item = T>, index: usize) -> Result<T> {
    items.nth(index).ok_or_else(|| Error::invalid("index", "is {}, which is past the last").with(index))
}

/// A struct that later versions may lengthen. A new field must leave no padding at the end, nor before itself.
///
/// # Safety
/// It starts with its size as a `usize`, and any bytes are a value of it.
pub(crate) unsafe trait Growable: Copy {
    /// Its size when it was first released. State it here when the struct gains a field.
    const FIRST_SIZE: usize = size_of::<Self>();

    fn zeroed() -> Self {
        // SAFETY: the trait requires that any bytes, and so zeros, are a value.
        unsafe { core::mem::zeroed() }
    }
}

/// No version will be this large, so such a size was never set.
const LARGEST_SIZE: usize = 4096;

/// A caller's struct, which has as many bytes as its version gave it.
#[derive(Clone, Copy)]
pub(crate) struct Versioned<T> {
    start: NonNull<T>,
    size: usize,
}

impl<T: Growable> Versioned<T> {
    /// A newer caller's struct is taken only if it leaves zero the fields that this version would ignore.
    ///
    /// # Safety
    /// Unless `pointer` is null or misaligned, it points to as many bytes as its `struct_size` says, for as long as the
    /// result is used. They must be writable if it is [`set`](Self::set).
    #[inline]
    pub unsafe fn new(name: &'static str, pointer: *const T) -> Result<Self> {
        let start = checked(name, pointer)?;
        // SAFETY: it is aligned and not null, and every version of a `Growable` starts with its size.
        let size = unsafe { start.cast::<usize>().read() };
        if !(T::FIRST_SIZE..=LARGEST_SIZE).contains(&size) {
            let error = Error::invalid(name, "has a `struct_size` of {}, but this version's `sizeof` is {}");
            return Err(error.with(size).with(size_of::<T>()));
        }
        // SAFETY: `at` is below the size that the struct states.
        if (size_of::<T>()..size).any(|at| unsafe { start.cast::<u8>().add(at).read() } != 0) {
            return Err(Error::invalid(name, "sets fields that are newer than this library"));
        }
        Ok(Self { start, size })
    }

    /// The same for a struct that may be left out.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    #[inline]
    pub unsafe fn optional(name: &'static str, pointer: *const T) -> Result<Option<Self>> {
        if pointer.is_null() {
            return Ok(None);
        }
        // SAFETY: `pointer` has as many bytes as it states, while the result is used.
        unsafe { Self::new(name, pointer) }.map(Some)
    }

    /// The bytes of the caller's struct.
    pub fn memory(self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start.cast(), self.size)
    }

    /// The caller's `sizeof`.
    pub fn size(self) -> usize {
        self.size
    }

    /// A copy, with zeros for the fields that an older caller lacks.
    #[inline]
    pub fn get(self) -> T {
        if self.size >= size_of::<T>() {
            // SAFETY: the caller's struct is aligned and at least as large as a `T`, and any bytes are a `T`.
            return unsafe { self.start.read() };
        }
        let mut copy = T::zeroed();
        // SAFETY: `shared` is the smaller of the two sizes, `copy` is a local, and any bytes are a `T`.
        unsafe { ptr::copy_nonoverlapping(self.start.as_ptr().cast::<u8>(), (&raw mut copy).cast(), self.shared()) };
        copy
    }

    /// Overwrites the fields that both versions have, except the size. The pointer must have come without `const`.
    pub fn set(self, value: T) {
        const SIZE: usize = size_of::<usize>();
        let from = (&raw const value).cast::<u8>();
        let to = self.start.as_ptr().cast::<u8>();
        // SAFETY: `shared` is the smaller of the two sizes, `value` is a local, and `new` requires a writable struct.
        unsafe { ptr::copy_nonoverlapping(from.add(SIZE), to.add(SIZE), self.shared() - SIZE) };
    }

    fn shared(self) -> usize {
        self.size.min(size_of::<T>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A struct whose second version has added `new`.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Grown {
        struct_size: usize,
        old: usize,
        new: usize,
    }

    // SAFETY: it is three integers.
    unsafe impl Growable for Grown {
        const FIRST_SIZE: usize = 2 * WORD;
    }

    const WORD: usize = size_of::<usize>();

    fn open(words: &mut [usize]) -> Result<Versioned<Grown>> {
        // SAFETY: each test's size is at most that of its words.
        unsafe { Versioned::new("it", words.as_mut_ptr().cast()) }
    }

    #[test]
    fn an_older_callers_struct_is_read_and_written_only_as_far_as_it_goes() {
        let mut words = [2 * WORD, 5, 99];
        let older = open(&mut words).unwrap();
        assert_eq!(older.get(), Grown { struct_size: 2 * WORD, old: 5, new: 0 });
        older.set(Grown { struct_size: 0, old: 6, new: 7 });
        assert_eq!(words, [2 * WORD, 6, 99]);
    }

    #[test]
    fn a_newer_callers_struct_must_leave_its_new_fields_zero() {
        assert_eq!(open(&mut [4 * WORD, 5, 6, 0]).unwrap().get().new, 6);
        assert!(open(&mut [4 * WORD, 5, 6, 1]).is_err());
    }
}
