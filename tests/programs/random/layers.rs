//! What may follow a layer of any kind of network.

use super::builder::{Builder, Id};

/// The results so far. Any may be read again or returned, so some must not be fused away.
pub struct Results(pub Vec<Id>);

impl Results {
    pub fn last(&self) -> Id {
        *self.0.last().unwrap()
    }

    /// As a rule, the last.
    pub fn next_input(&self, b: &mut Builder) -> Id {
        if b.chance(80) { self.last() } else { b.pick(&self.0) }
    }

    /// Any that has the shape of the last, itself included.
    pub fn partner(&self, b: &mut Builder) -> Id {
        let shape = b.meta(self.last());
        let alike: Vec<_> = self.0.iter().copied().filter(|&other| b.meta(other) == shape).collect();
        let earlier = if alike.len() > 1 && b.chance(80) { &alike[..alike.len() - 1] } else { &alike };
        b.pick(earlier)
    }

    pub fn add_residual(&mut self, b: &mut Builder) {
        let mut terms = [self.last(), self.partner(b)];
        b.shuffle(&mut terms);
        let alpha = if b.chance(85) { 1.0 } else { 0.5 };
        self.0.push(b.call("aten::add.out", &[&terms[0], &terms[1], &alpha]));
    }

    /// Mixes in a row of state, and updates that before or after it is read.
    pub fn add_state(&mut self, b: &mut Builder) {
        let x = self.last();
        let last = b.meta(x).rank() - 1;
        let state = b.state(&[b.size(x, last)]);
        let means = b.call("aten::mean.out", &[&x, &(0..last as i64).collect::<Vec<_>>(), &false, &()]);
        let next = b.call("aten::add.out", &[&means, &state, &0.5]);
        let is_updated_first = b.chance(50);
        if is_updated_first {
            b.update(state, next);
        }
        self.0.push(b.call("aten::sub.out", &[&x, &state, &1i64]));
        if !is_updated_first {
            b.update(state, next);
        }
    }

    /// One or more elementwise operators, which keep small numbers small.
    pub fn add_activation(&mut self, b: &mut Builder) {
        let x = self.last();
        let other = self.partner(b);
        let number = b.constant(&[], 1.5, 1.0);
        let result = match b.rng.u8(..15) {
            0..3 => b.call("aten::relu.out", &[&x]),
            3 => b.call("aten::hardtanh.out", &[&x, &-0.5, &1i64]),
            4 => b.call("aten::clamp.out", &[&x, &(), &0.5]),
            5 => b.call("aten::leaky_relu.out", &[&x, &0.1]),
            6 => {
                let approximation = b.pick(&["none", "tanh"]);
                b.call("aten::gelu.out", &[&x, &approximation])
            }
            7 => {
                let gated = b.pick(&[x, other]);
                let gate = self.keep(b.call("aten::sigmoid.out", &[&x]));
                b.call("aten::mul.out", &[&gated, &gate])
            }
            8 => {
                let shifted = self.keep(b.call("aten::add.out", &[&x, &number, &1i64]));
                let gate = b.call("aten::clamp.out", &[&shifted, &0i64, &3i64]);
                let product = self.keep(b.call("aten::mul.out", &[&x, &gate]));
                b.call("aten::div.Scalar_out", &[&product, &3i64])
            }
            9 => {
                let (half, bent) = (b.call("aten::mul.Scalar_out", &[&x, &0.5]), b.call("aten::tanh.out", &[&x]));
                let exponent = b.pick(&[2.0, 3.0]);
                let power = self.keep(b.call("aten::pow.Tensor_Scalar_out", &[&bent, &exponent]));
                let mut terms = [half, power];
                b.shuffle(&mut terms);
                b.call("aten::sub.out", &[&terms[0], &terms[1], &1i64])
            }
            10 => {
                let bounded = b.call("aten::erf.out", &[&x]);
                let positive = b.call("aten::exp.out", &[&bounded]);
                let dividend = b.pick(&[x, other, number]);
                b.call("aten::div.out", &[&dividend, &positive])
            }
            11 => {
                let negated = self.keep(b.call("aten::neg.out", &[&x]));
                b.call("aten::rsub.Scalar_out", &[&negated, &0.25, &1i64])
            }
            12 => b.call("aten::sub.out", &[&number, &x, &1i64]),
            13 => b.call("aten::clone.out", &[&x, &()]),
            _ => {
                let bent = b.call("aten::tanh.out", &[&other]);
                let product = b.call("aten::mul.out", &[&x, &bent]);
                let square = b.call("aten::mul.out", &[&bent, &bent]);
                b.call("aten::add.out", &[&product, &square, &1i64])
            }
        };
        self.0.push(result);
    }

    pub fn keep(&mut self, result: Id) -> Id {
        self.0.push(result);
        result
    }

    /// Returns the last result, and a few others.
    pub fn finish(self, mut b: Builder) -> Builder {
        for &result in &self.0 {
            if result == self.last() || b.chance(8) {
                // An output with no memory of its own would be the caller's to provide.
                let owner = Id(b.method.owner(result.0));
                let is_planned = owner == result || !b.method.is_dynamic && b.meta(owner).is_contiguous();
                let planned = if is_planned { result } else { b.call("aten::clone.out", &[&result, &()]) };
                b.method.outputs.push(planned.0);
            }
        }
        b
    }
}
