//! Transposing and padding.

use crate::{Error, Result};

/// A copy of up to four dims, each with a stride in the input and one in the output. All count elements.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct StridedCopy {
    pub sizes: [usize; 4],
    pub input_strides: [usize; 4],
    pub output_strides: [usize; 4],
    pub output_offset: usize,
    /// The byte that the rest of the output gets.
    pub padding: Option<u8>,
}

impl StridedCopy {
    /// Runs it on elements of `WIDTH` bytes.
    #[inline(never)]
    pub fn run<const WIDTH: usize>(&self, input: &[u8], output: &mut [u8]) -> Result {
        if let Some(byte) = self.padding {
            output.fill(byte);
        }
        let input = input.as_chunks::<WIDTH>().0;
        let output = output.as_chunks_mut::<WIDTH>().0;
        let offset = |strides: &[usize; 4], [a, b, c]: [usize; 3]| a * strides[0] + b * strides[1] + c * strides[2];
        for a in 0..self.sizes[0] {
            for b in 0..self.sizes[1] {
                for c in 0..self.sizes[2] {
                    let mut from = offset(&self.input_strides, [a, b, c]);
                    let mut to = offset(&self.output_strides, [a, b, c]) + self.output_offset;
                    for _ in 0..self.sizes[3] {
                        *output.get_mut(to).ok_or(Error)? = *input.get(from).ok_or(Error)?;
                        from += self.input_strides[3];
                        to += self.output_strides[3];
                    }
                }
            }
        }
        Ok(())
    }
}
