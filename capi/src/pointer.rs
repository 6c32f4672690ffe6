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
    let (start, rest) = (bytes.cast::<u8>(), bytes.len().checked_sub(len)?);
    let middle = start.with_addr(start.addr().checked_add(len)?);
    Some([NonNull::slice_from_raw_parts(start, len), NonNull::slice_from_raw_parts(middle, rest)])
}

pub(crate) fn uninit(bytes: NonNull<[u8]>) -> NonNull<[MaybeUninit<u8>]> {
    NonNull::slice_from_raw_parts(bytes.cast(), bytes.len())
}

/// # Safety
/// The contract, for `'a`.
pub(crate) unsafe fn text<'a>(name: &'static str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: it is not null, so it is a C string.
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
        // SAFETY: any bytes are a value.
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
    /// The contract, for as long as the result is used.
    #[inline]
    pub unsafe fn new(name: &'static str, pointer: *const T) -> Result<Self> {
        let start = checked(name, pointer)?;
        // SAFETY: every version starts with its size.
        let size = unsafe { start.cast::<usize>().read() };
        if !(T::FIRST_SIZE..=LARGEST_SIZE).contains(&size) {
            let error = Error::invalid(name, "has a `struct_size` of {}, but this version's `sizeof` is {}");
            return Err(error.with(size).with(size_of::<T>()));
        }
        // SAFETY: the struct has `size` bytes.
        if (size_of::<T>()..size).any(|at| unsafe { start.cast::<u8>().add(at).read() } != 0) {
            return Err(Error::invalid(name, "sets fields that are newer than this library"));
        }
        Ok(Self { start, size })
    }

    /// The caller's `sizeof`.
    pub fn size(self) -> usize {
        self.size
    }

    /// A copy, with zeros for the fields that an older caller lacks.
    #[inline]
    pub fn get(self) -> T {
        if self.size >= size_of::<T>() {
            // SAFETY: it has all of this version's fields.
            return unsafe { self.start.read() };
        }
        let mut copy = T::zeroed();
        // SAFETY: both have that many bytes, and any bytes are a value.
        unsafe { ptr::copy_nonoverlapping(self.start.as_ptr().cast::<u8>(), (&raw mut copy).cast(), self.shared()) };
        copy
    }

    /// Overwrites the fields that both versions have, except the size. The pointer must have come without `const`.
    pub fn set(self, value: T) {
        const SIZE: usize = size_of::<usize>();
        let (from, to) = ((&raw const value).cast::<u8>(), self.start.as_ptr().cast::<u8>());
        // SAFETY: both have that many bytes, and the caller lends its struct to be written.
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
