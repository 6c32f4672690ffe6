//! Each program that has static shapes, from a generated module for each method.

use bytemuck::Pod;
use rushlight::internal::relayout;
use rushlight::{DType, Meta, Result, Tensor};
use rushlight_cortex_m_checks::{Aligned, Stored};

use crate::{Sample, Tolerance};

pub static FIXTURES: &[Compiled] = include!(concat!(env!("OUT_DIR"), "/compiled.rs"));

pub struct Compiled {
    pub name: &'static str,
    tolerance: Tolerance,
    /// They are run in order, in one arena for each method.
    samples: &'static [Sample],
    pub check: fn(&Self) -> Result<bool>,
}

fn fill<T: Pod>(input: &mut [T], dim_order: &[u8], given: &Stored) -> Result<()> {
    let given = given.tensor()?;
    defmt::assert_eq!(given.nbytes(), size_of_val(input));
    relayout(&given, given.bytes(), dim_order, bytemuck::cast_slice_mut(input));
    Ok(())
}

fn tensor<'a, T: Pod>(output: &'a [T], dtype: DType, shape: &[usize], dim_order: &[u8]) -> Result<Tensor<'a>> {
    Tensor::from_bytes(Meta::new(dtype, shape)?.with_dim_order(dim_order)?, bytemuck::cast_slice(output))
}
