//! The activations, and `logit`.

use core::f64::consts::FRAC_1_SQRT_2;

use rushlight_runtime::internal::ops::unary::{Elu, Gelu, Glu, LeakyRelu, Logit, Unary};
use rushlight_runtime::internal::prelude::*;
use rushlight_runtime::{Context, Result, TensorMut};

use super::transcendental::{Function, apply};
use crate::cast::{Cast, elements, elements_mut};
use crate::math;
use crate::number::{Float, Number, Real};
use crate::simd::{Baseline, Isa};
use crate::stream::{Input, Sink, Source, lockstep, map1};

pub fn relu<const D: u32>(context: &mut Context<'_>, plan: &Unary<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_real!(D, plan.dtype, T, map1::<D, T, T>(context, plan, out, |x| x.greater(T::ZERO)))
}

pub fn leaky_relu<const D: u32>(
    context: &mut Context<'_>,
    plan: &LeakyRelu<'_>,
    out: &mut TensorMut<'_>,
) -> Result<()> {
    match_float!(D, plan.map.dtype, T, {
        let slope = T::of(plan.slope);
        map1::<D, T, T>(context, &plan.map, out, move |x| if x > 0.0 { x } else { x * slope })
    })
}

pub fn elu<const D: u32>(context: &mut Context<'_>, plan: &Elu<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    #[derive(Clone, Copy)]
    struct Elu {
        above: f64,
        below: f64,
        input_scale: f64,
    }

    impl Function for Elu {
        #[inline(always)]
        fn single(self, isa: impl Isa, x: f32) -> f32 {
            let below = math::expm1(isa, x * self.input_scale as f32) * self.below as f32;
            if x > 0.0 { x * self.above as f32 } else { below }
        }
        fn double(self, x: f64) -> f64 {
            if x > 0.0 { x * self.above } else { libm::expm1(x * self.input_scale) * self.below }
        }
    }

    let function = Elu { above: plan.scale, below: plan.alpha * plan.scale, input_scale: plan.input_scale };
    apply::<D, _>(context, &plan.map, out, function)
}

#[derive(Clone, Copy)]
struct ErfGelu;

impl Function for ErfGelu {
    #[inline(always)]
    fn single(self, isa: impl Isa, x: f32) -> f32 {
        math::gelu(isa, x)
    }
    fn double(self, x: f64) -> f64 {
        0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2)
    }
}

#[derive(Clone, Copy)]
struct TanhGelu;

impl Function for TanhGelu {
    #[inline(always)]
    fn single(self, isa: impl Isa, x: f32) -> f32 {
        math::tanh_gelu(isa, x)
    }
    fn double(self, x: f64) -> f64 {
        math::tanh_gelu(Baseline, x)
    }
}

pub fn gelu<const D: u32>(context: &mut Context<'_>, plan: &Gelu<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match plan.approximate {
        true => apply::<D, _>(context, &plan.map, out, TanhGelu),
        false => apply::<D, _>(context, &plan.map, out, ErfGelu),
    }
}

pub fn glu<const D: u32>(context: &mut Context<'_>, plan: &Glu<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    match_float!(D, out.dtype(), T, {
        let source = Source::new::<D, T>(plan.input)?;
        let halves = [source, source.skip(plan.gate_offset)].map(|source| Input { source, walk: plan.walk });
        lockstep(context.threads(), &halves, Sink::new::<D, T>(out.dtype())?, out, &|[values, gates, _], out| {
            let pairs = elements::<T>(values).iter().zip(elements::<T>(gates));
            with_isa_for!(T, isa => for (out, (&value, &gate)) in elements_mut::<T>(out).iter_mut().zip(pairs) {
                *out = math::gated(isa, value, gate);
            });
            Ok(())
        })
    })
}

pub fn logit<const D: u32>(context: &mut Context<'_>, plan: &Logit<'_>, out: &mut TensorMut<'_>) -> Result<()> {
    #[derive(Clone, Copy)]
    struct LogOdds(f64);

    #[inline(always)]
    fn log_odds<T: Float>(isa: impl Isa, x: T, eps: T) -> T {
        let clamped = if x < eps { eps } else { x.lesser(T::ONE - eps) };
        (clamped / (T::ONE - clamped)).logarithm(isa)
    }

    impl Function for LogOdds {
        #[inline(always)]
        fn single(self, isa: impl Isa, x: f32) -> f32 {
            log_odds(isa, x, self.0 as f32)
        }
        fn double(self, x: f64) -> f64 {
            log_odds(Baseline, x, self.0)
        }
    }

    apply::<D, _>(context, &plan.map, out, LogOdds(plan.eps))
}
