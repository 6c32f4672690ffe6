//! Drawing a token from logits.

use crate::{Error, Options, Result};

pub struct Sampler {
    temperature: f32,
    top_p: f32,
    random: fastrand::Rng,
    /// Tokens with their unnormalised probabilities.
    candidates: Vec<(u32, f32)>,
}

impl Sampler {
    pub fn new(options: &Options) -> Self {
        let random = fastrand::Rng::with_seed(options.seed);
        Self { temperature: options.temperature, top_p: options.top_p, random, candidates: Vec::new() }
    }

    pub fn draw(&mut self, logits: &[f32]) -> Result<u32> {
        let (likeliest, peak) = likeliest(logits).ok_or(Error::Logits)?;
        if self.temperature == 0.0 {
            return Ok(likeliest);
        }
        self.candidates.clear();
        self.candidates.extend((0..).zip(logits.iter().map(|logit| ((logit - peak) / self.temperature).exp())));
        if self.top_p < 1.0 {
            self.keep_nucleus();
        }
        let mut rest = self.random.f64() * self.total();
        for &(token, weight) in &self.candidates {
            rest -= f64::from(weight);
            if rest < 0.0 {
                return Ok(token);
            }
        }
        // Rounding left a little over.
        Ok(likeliest)
    }

    fn total(&self) -> f64 {
        self.candidates.iter().map(|&(_, weight)| f64::from(weight)).sum()
    }

    fn keep_nucleus(&mut self) {
        let total = self.total();
        let mut missing = total * f64::from(self.top_p);
        // All the tokens under this weight together fit in what is left out, so they need no sorting.
        let negligible = (total - missing) / self.candidates.len() as f64;
        self.candidates.retain(|&(_, weight)| f64::from(weight) >= negligible);
        self.candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.candidates.retain(|&(_, weight)| {
            let is_needed = missing > 0.0;
            missing -= f64::from(weight);
            is_needed
        });
    }
}

/// The first of the greatest logits, unless it is infinite or any is NaN.
fn likeliest(logits: &[f32]) -> Option<(u32, f32)> {
    let mut best = 0;
    let mut peak = f32::NEG_INFINITY;
    for (token, &logit) in (0..).zip(logits) {
        if logit <= peak {
            continue;
        }
        if logit.is_nan() {
            return None;
        }
        (best, peak) = (token, logit);
    }
    peak.is_finite().then_some((best, peak))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frequencies(options: Options) -> [f32; 5] {
        const DRAWS: u16 = 20_000;
        let logits = [0.1f32, 0.4, 0.0, 0.3, 0.2].map(f32::ln);
        let mut sampler = Sampler::new(&options);
        let mut counts = [0u16; 5];
        for _ in 0..DRAWS {
            counts[sampler.draw(&logits).unwrap() as usize] += 1;
        }
        counts.map(|count| f32::from(count) / f32::from(DRAWS))
    }

    #[test]
    fn tokens_come_as_often_as_their_probabilities_say() {
        let cases = [
            (1.0, 1.0, [0.1, 0.4, 0.0, 0.3, 0.2]),
            (0.5, 1.0, [1.0 / 30.0, 16.0 / 30.0, 0.0, 9.0 / 30.0, 4.0 / 30.0]),
            (1.0, 0.6, [0.0, 4.0 / 7.0, 0.0, 3.0 / 7.0, 0.0]),
            (1.0, 1e-9, [0.0, 1.0, 0.0, 0.0, 0.0]),
            (0.0, 1.0, [0.0, 1.0, 0.0, 0.0, 0.0]),
        ];
        for (temperature, top_p, expected) in cases {
            let found = frequencies(Options::new().temperature(temperature).top_p(top_p));
            for (found, expected) in found.into_iter().zip(expected) {
                let tolerance = if expected == 0.0 { 0.0 } else { 0.015 };
                assert!((found - expected).abs() <= tolerance, "{temperature} {top_p}: {found} for {expected}");
            }
        }
    }

    #[test]
    fn logits_that_are_no_distribution_are_an_error() {
        for logits in [[1.0, f32::NAN], [f32::NAN, 1.0], [f32::INFINITY, 0.0], [f32::NEG_INFINITY; 2]] {
            assert!(matches!(Sampler::new(&Options::new()).draw(&logits), Err(Error::Logits)));
        }
    }
}
