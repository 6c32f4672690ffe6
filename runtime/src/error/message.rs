//! Filling the holes in an error's text, for `Display` and `defmt` alike.

use core::fmt;

use super::Error;
use crate::dtype::dtype_bits;
use crate::internal::prelude::*;
use crate::{DType, DTypeSet, Device};

impl Error {
    fn spell(&self, emit: &mut impl FnMut(Piece)) {
        if let Some(index) = self.instruction() {
            fill_holes("instruction {}: ", &[index as i64], emit);
        }
        if let Some(operator) = self.operator() {
            emit(Piece::Text(operator));
            emit(Piece::Text(": "));
        }
        if let Some(argument) = self.argument() {
            emit(Piece::Text("`"));
            emit(Piece::Text(argument));
            emit(Piece::Text("` "));
        }
        fill_holes(self.template, self.numbers.get(..self.filled as usize).debug_unwrap(), emit);
    }
}

enum Piece {
    Text(&'static str),
    Int(i64),
    Float(f64),
}

fn fill_holes(mut template: &'static str, numbers: &[i64], emit: &mut impl FnMut(Piece)) {
    for &number in numbers {
        emit(Piece::Text(take_until(&mut template, b'{')));
        if template.is_empty() {
            return;
        }
        match take_until(&mut template, b'}') {
            "float" => emit(Piece::Float(f64::from_bits(number as u64))),
            "dtype" => spell_dtypes(1u32.wrapping_shl(number as u32), emit),
            "dtypes" => spell_dtypes(number as u32, emit),
            "device" => {
                emit(Piece::Text(if number == Device::Cpu.encode() { Device::Cpu } else { Device::Cuda }.name()))
            }
            _ => emit(Piece::Int(number)),
        }
    }
    emit(Piece::Text(template));
}

/// Takes all before `delimiter` from `text`, and drops that. `str`'s own search costs firmware a kilobyte.
fn take_until(text: &mut &'static str, delimiter: u8) -> &'static str {
    let at = text.bytes().take_while(|&byte| byte != delimiter).count();
    let taken = text.get(..at).debug_unwrap();
    *text = text.get(at + 1..).unwrap_or_default();
    taken
}

fn spell_dtypes(mut bits: u32, emit: &mut impl FnMut(Piece)) {
    while let Some(dtype) = DType::from_index(bits.trailing_zeros() as usize) {
        emit(Piece::Text(dtype.name()));
        bits &= bits - 1;
        if bits != 0 {
            emit(Piece::Text(if bits & (bits - 1) == 0 { " or " } else { ", " }));
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut outcome = Ok(());
        self.spell(&mut |piece| {
            outcome = outcome.and_then(|()| match piece {
                Piece::Text(text) => f.write_str(text),
                Piece::Int(number) => write!(f, "{number}"),
                Piece::Float(number) => write!(f, "{number:?}"),
            });
        });
        outcome
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Error {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.spell(&mut |piece| match piece {
            Piece::Text(text) => defmt::write!(f, "{=str}", text),
            Piece::Int(number) => defmt::write!(f, "{=i64}", number),
            Piece::Float(number) => defmt::write!(f, "{=f64}", number),
        });
    }
}

/// What can fill a hole in an error's message.
pub trait Number {
    /// The value in 64 bits.
    fn encode(self) -> i64;
}

macro_rules! numbers {
    ($($type:ty => |$value:ident| $encoded:expr),* $(,)?) => {$(
        impl Number for $type {
            #[inline(always)]
            fn encode(self) -> i64 {
                let $value = self;
                $encoded
            }
        }
    )*};
}

numbers!(
    i64 => |value| value,
    i32 => |value| value.into(),
    u32 => |value| value.into(),
    u8 => |value| value.into(),
    u64 => |value| i64::try_from(value).unwrap_or(i64::MAX),
    usize => |value| i64::try_from(value).unwrap_or(i64::MAX),
    f64 => |value| value.to_bits() as i64,
    DType => |value| value as i64,
    DTypeSet => |value| dtype_bits(value).into(),
    Device => |value| value as i64,
);
