//! Undoing the resizing of a call that failed.

use crate::internal::prelude::*;
use crate::{MAX_RANK, Value};

/// The rank and sizes of each bounded output, end to end. No built-in operator resizes more than three.
#[derive(Default)]
pub(super) struct Shapes(heapless::Vec<usize, { 3 * (MAX_RANK + 1) }>);

impl Shapes {
    #[inline]
    pub fn note(&mut self, args: &[Value<'_, '_>]) {
        for arg in args.iter().rev() {
            if let Value::Out(out) = arg
                && !out.is_static()
            {
                _ = self.0.push(out.rank());
                out.shape().iter().for_each(|&size| _ = self.0.push(size));
            }
        }
    }

    #[cold]
    pub fn restore(&self, args: &mut [Value<'_, '_>]) {
        let mut rest = &self.0[..];
        for arg in args.iter_mut().rev() {
            if let Value::Out(out) = arg
                && !out.is_static()
            {
                let Some(shape) = rest.split_off_first().and_then(|&rank| rest.split_off(..rank)) else { return };
                // It had this shape before, so it can take it again.
                _ = out.resize(shape);
            }
        }
    }
}
