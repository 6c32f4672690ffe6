//! Our dtypes, as the buffer protocol and DLPack name them.

use std::ffi::CStr;

use dlpark::ffi::{DLDataType, DLDataTypeCode as Code};
use rushlight::DType;

/// `format` is in the `struct` module's notation. Only the host's byte order is taken.
pub fn of_buffer(format: &CStr, item_size: usize) -> Option<DType> {
    let ([b'@' | b'=' | b'<', letters @ ..] | letters) = format.to_bytes();
    let code = match letters {
        b"?" => Code::BOOL,
        b"b" | b"h" | b"i" | b"l" | b"q" => Code::INT,
        b"B" | b"H" => Code::UINT,
        b"e" | b"f" | b"d" => Code::FLOAT,
        b"Zf" | b"Zd" => Code::COMPLEX,
        _ => return None,
    };
    of_dlpack(DLDataType::scalar(code, u8::try_from(8 * item_size).ok()?))
}

pub fn of_dlpack(dtype: DLDataType) -> Option<DType> {
    Some(match (dtype.code, dtype.bits) {
        _ if dtype.lanes != 1 => return None,
        (Code::BOOL, 8) => DType::Bool,
        (Code::UINT, 8) => DType::U8,
        (Code::UINT, 16) => DType::U16,
        (Code::INT, 8) => DType::I8,
        (Code::INT, 16) => DType::I16,
        (Code::INT, 32) => DType::I32,
        (Code::INT, 64) => DType::I64,
        (Code::BFLOAT, 16) => DType::BF16,
        (Code::FLOAT, 16) => DType::F16,
        (Code::FLOAT, 32) => DType::F32,
        (Code::FLOAT, 64) => DType::F64,
        (Code::COMPLEX, 32) => DType::Complex32,
        (Code::COMPLEX, 64) => DType::Complex64,
        (Code::COMPLEX, 128) => DType::Complex128,
        _ => return None,
    })
}
