//! Norms in two steps: the slices are measured, and then every element is rescaled.

use rushlight_runtime::internal::ops::normalization::Affine;
use rushlight_runtime::{DType, Result, TensorMut};

use super::MAP;
use crate::elementwise::map::{Function, SAME};
use crate::launch::{Call, scratch_bytes};
use crate::layout::loops::Loops;
use crate::ops::reduction::driver::{self, Job};
use crate::types::data::{Data, compute};

/// Each slice's statistics, in scratch.
pub struct Statistics {
    count: usize,
    /// These two are float64.
    pub mean: Data,
    pub variance: Data,
}

impl Statistics {
    pub fn scratch(count: usize, slice: &Loops<1>) -> usize {
        scratch_bytes([count.saturating_mul(size_of::<f64>()); 5]).saturating_add(driver::scratch(count, slice))
    }

    /// `slices` is over the statistics and the slices' starts.
    pub fn measure(call: &mut Call<'_>, input: Data, slices: Loops<2>, slice: Loops<1>) -> Result<Self> {
        let count = slices.count();
        let divisor = slice.count() as f64;
        let dtype = input.dtype().unwrap_or(DType::F32);
        let (mean, variance) = (Data::in_scratch(call, count, DType::F64)?, Data::in_scratch(call, count, DType::F64)?);
        Job { reducer: "Moments", input, dtype, slices, slice, outs: [variance, mean], second: None, divisor }
            .run(call)?;
        Ok(Self { count, mean, variance })
    }

    /// Runs `function` on each slice's numbers, in float64.
    pub fn each(&self, call: &mut Call<'_>, function: Function, operands: &[Data]) -> Result<()> {
        let strides = std::array::from_fn::<_, 5, _>(|at| operands.get(at).map_or(0, |data| data.width().min(1)));
        function.map(call, DType::F64, &Loops::of([(self.count, strides)]), operands)
    }

    /// Writes the output, the means and the reciprocal deviations, which are `flat` for a constant slice with no `eps`.
    ///
    /// `loops` is over the output, the input, the statistics and the weight.
    pub fn normalize(
        &self,
        call: &mut Call<'_>,
        (affine, input): (&Affine<'_>, Data),
        loops: &Loops<4>,
        flat: f64,
        [out, saved_mean, saved_rstd]: [&TensorMut<'_>; 3],
    ) -> Result<()> {
        let dtype = compute(out.dtype());
        let (mean, rstd) = (Data::in_scratch(call, self.count, dtype)?, Data::in_scratch(call, self.count, dtype)?);
        for target in [mean, Data::of_out(saved_mean)] {
            self.each(call, SAME, &[target, self.mean])?;
        }
        for target in [rstd, Data::of_out(saved_rstd)] {
            let operands = [target, self.variance, Data::constant(affine.eps), Data::constant(flat)];
            self.each(call, Function(&MAP, "InverseDeviation"), &operands)?;
        }
        let mut error = Data::constant(0.0);
        if dtype == DType::F32 {
            error = Data::in_scratch(call, self.count, dtype)?;
            self.each(call, Function(&MAP, "RoundingError"), &[error, self.mean])?;
        }
        let spread = |[out, input, slice, weight]: [usize; 4]| [out, input, slice, slice, slice, weight, weight];
        let loops = Loops::of(loops.iter().map(|each| (each.size, spread(each.strides))));
        let (weight, bias) = (Data::or(affine.weight, 1.0), Data::or(affine.bias, 0.0));
        Function(&MAP, "Normalize").map(
            call,
            dtype,
            &loops,
            &[Data::of_out(out), input, mean, error, rstd, weight, bias],
        )
    }
}
