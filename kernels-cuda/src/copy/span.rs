//! The words in which data is moved.

/// The sizes of word, in bytes.
pub const WIDTHS: [usize; 5] = [1, 2, 4, 8, 16];
pub const MAX_WIDTH: usize = 16;

/// The widest word that divides all the addresses, sizes and strides that are or-ed together in `bits`.
pub fn widest_word(bits: usize) -> usize {
    1 << (bits | MAX_WIDTH).trailing_zeros()
}

/// Whether contiguous rows of `words` words suit `write_long_rows`.
pub fn are_long_rows(width: usize, words: usize) -> bool {
    width <= 2 && width * words >= MAX_WIDTH
}
