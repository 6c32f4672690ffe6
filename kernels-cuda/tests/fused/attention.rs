use rushlight_kernels_cuda::{Gpu, typed as ops};
use rushlight_runtime::DType;

use crate::array::{Array, DTYPES, Expected, Maker, rounding};

const SCALE: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
struct Case {
    heads: usize,
    key_heads: usize,
    queries: usize,
    keys: usize,
    head_size: usize,
    value_size: usize,
    order: &'static [u8],
    has_mask: bool,
    safe_softmax: bool,
}

impl Case {
    fn check(&self, maker: &mut Maker<'_>) {
        let Self { heads, key_heads, queries, keys, head_size, value_size, order, .. } = *self;
        let query = maker.random(&[2, heads, queries, head_size], order);
        let key = maker.random(&[2, key_heads, keys, head_size], order);
        let value = maker.random(&[2, key_heads, keys, value_size], order);
        // The second query sees no key, and the third none in its first tile.
        let is_hidden = |at: usize| at / keys == 1 || at / keys == 2 && at % keys < 64 || at.is_multiple_of(7);
        let mask = maker.edited(
            &[2, 1, queries, keys],
            &[],
            |at, value| if is_hidden(at) { f64::NEG_INFINITY } else { value },
        );
        let mask = self.has_mask.then_some(&mask);
        let error = if maker.dtype == DType::F32 { 3e-6 } else { rounding(maker.dtype) };
        let mut weights = Vec::new();
        maker.check(
            &format!("{self:?}"),
            (&[2, heads, queries, value_size], order),
            |context, out| {
                let [query, key, value] = [&query, &key, &value].map(Array::tensor);
                ops::fused_attention_out(
                    context,
                    &query,
                    &key,
                    &value,
                    mask.map(Array::tensor).as_ref(),
                    SCALE,
                    self.safe_softmax,
                    out,
                )
            },
            |index| {
                let [batch, head, row, column] = index.try_into().unwrap();
                let key_head = head / (heads / key_heads);
                if column == 0 {
                    let weight = |at: usize| {
                        let product = |d| query.get(&[batch, head, row, d]) * key.get(&[batch, key_head, at, d]);
                        let score = SCALE * (0..head_size).map(product).sum::<f64>();
                        (score + mask.map_or(0.0, |mask| mask.get(&[batch, 0, row, at]))).exp()
                    };
                    weights = (0..keys).map(weight).collect();
                }
                let total: f64 = weights.iter().sum();
                let sum: f64 = (0..keys).map(|at| weights[at] * value.get(&[batch, key_head, at, column])).sum();
                let is_zero = total == 0.0 && (self.safe_softmax || keys == 0);
                Expected { value: if is_zero { 0.0 } else { sum / total }, tolerance: error }
            },
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn attention_takes_any_sizes_and_dim_orders() {
    let gpu = Gpu::open(0).unwrap();
    let usual = Case {
        heads: 2,
        key_heads: 1,
        queries: 5,
        keys: 70,
        head_size: 64,
        value_size: 64,
        order: &[0, 2, 1, 3],
        has_mask: true,
        safe_softmax: true,
    };
    let cases = [
        usual,
        Case { queries: 67, keys: 197, head_size: 24, value_size: 8, has_mask: false, ..usual },
        Case { heads: 4, key_heads: 2, keys: 64, order: &[], safe_softmax: false, ..usual },
        Case { queries: 1, head_size: 256, value_size: 128, has_mask: false, ..usual },
        Case { head_size: 131, value_size: 135, safe_softmax: false, ..usual },
        Case { order: &[0, 1, 3, 2], ..usual },
        Case { heads: 40, queries: 65, keys: 9, head_size: 3, value_size: 5, ..usual },
        Case { keys: 0, safe_softmax: false, ..usual },
        Case { head_size: 0, ..usual },
    ];
    for dtype in DTYPES {
        cases.iter().for_each(|case| case.check(&mut Maker::new(&gpu, dtype)));
    }
}
