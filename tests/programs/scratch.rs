//! The scratch query asks each kernel once, at the bounds. So no smaller shape may need more than that answer.

use fastrand::Rng;
use rushlight::{Context, DType, Meta, Tensor, TensorMut, Value};

/// An operator's arguments, but for its outputs.
enum Argument {
    Tensor(DType, Vec<usize>),
    Ints(Vec<i64>),
    Plain(fn() -> Value<'static, 'static>),
}

fn least_scratch(operator: &str, arguments: &[Argument], placeholder: fn(Meta) -> Tensor<'static>) -> usize {
    let kernel = rushlight::KERNELS.iter().find(|kernel| kernel.name() == operator).unwrap();
    let tensor = |argument: &Argument| match argument {
        Argument::Tensor(dtype, shape) => Some(placeholder(Meta::new(*dtype, shape).unwrap())),
        _ => None,
    };
    let tensors: Vec<_> = arguments.iter().map(tensor).collect();
    let mut outs = [(); 2].map(|()| TensorMut::placeholder(rushlight::Device::Cpu));
    let inputs = arguments.iter().zip(&tensors).map(|(argument, tensor)| match argument {
        Argument::Tensor(..) => tensor.as_ref().into(),
        Argument::Ints(items) => Value::Ints(items),
        Argument::Plain(value) => value(),
    });
    let mut values: Vec<_> =
        inputs.chain(outs.iter_mut().map(Value::Out)).take(kernel.schema().params().len()).collect();
    kernel.requirements(&mut Context::new(), &mut values).unwrap().scratch().minimum()
}

/// A call of `operator` whose sizes follow from `a`, `b` and `c`.
fn call(operator: &str, dtype: DType, [a, b, c]: [usize; 3]) -> Vec<Argument> {
    let tensor = |shape: &[usize]| Argument::Tensor(dtype, shape.into());
    let ints = |items: &[usize]| Argument::Ints(items.iter().map(|&item| item as i64).collect());
    let zero = || Argument::Plain(|| Value::Int(0));
    let one = || Argument::Plain(|| Value::Int(1));
    let no = || Argument::Plain(|| Value::Bool(false));
    let none = || Argument::Plain(|| Value::None);
    match operator {
        "aten::mm.out" => vec![tensor(&[a, b]), tensor(&[b, c])],
        "aten::convolution.out" => {
            let (input, weight) = (tensor(&[1, 8, a + 2, b + 2]), tensor(&[c, 8, 3, 3]));
            vec![input, weight, none(), ints(&[1, 1]), ints(&[0, 0]), ints(&[1, 1]), no(), ints(&[0, 0]), one()]
        }
        "aten::mode.values" => vec![tensor(&[a, b * c]), one(), no()],
        "aten::topk.values" => vec![tensor(&[a, b * c]), one(), one(), no(), no()],
        "aten::scatter_add.out" => {
            vec![tensor(&[a, b]), zero(), Argument::Tensor(DType::I64, vec![c, b]), tensor(&[c, b])]
        }
        "aten::_adaptive_avg_pool2d.out" => vec![tensor(&[1, 2, a, b]), ints(&[c, 7])],
        "aten::_fft_r2c.out" => vec![tensor(&[a, b]), ints(&[0, 1]), zero(), no()],
        _ => vec![tensor(&[1, 2, a, b]), ints(&[c, c]), Argument::Plain(|| Value::Bool(true)), none(), none()],
    }
}

#[test]
fn no_smaller_shape_needs_more_scratch() {
    let rng = &mut Rng::with_seed(0);
    for (operator, dtypes) in [
        ("aten::mm.out", &[DType::F32, DType::F16, DType::I8][..]),
        ("aten::convolution.out", &[DType::F32, DType::F16]),
        ("aten::mode.values", &[DType::F32, DType::U8, DType::I64]),
        ("aten::topk.values", &[DType::F32, DType::I64]),
        ("aten::scatter_add.out", &[DType::F32, DType::F16]),
        ("aten::_adaptive_avg_pool2d.out", &[DType::F32]),
        ("aten::_fft_r2c.out", &[DType::F32]),
        ("aten::_upsample_bilinear2d_aa.out", &[DType::F32, DType::U8]),
        ("aten::_upsample_bicubic2d_aa.out", &[DType::F32, DType::U8]),
    ] {
        for &dtype in dtypes {
            for _ in 0..500 {
                let bounds = [(); 3].map(|()| rng.usize(1..300));
                let sizes = bounds.map(|bound| {
                    if rng.bool() { rng.usize(1..=bound) } else { bound.saturating_sub(rng.usize(..3)).max(1) }
                });
                let stated = least_scratch(operator, &call(operator, dtype, bounds), Tensor::upper_bound);
                let needed = least_scratch(operator, &call(operator, dtype, sizes), Tensor::placeholder);
                assert!(
                    needed <= stated,
                    "{operator} in {dtype} needs {needed} at {sizes:?}, but {stated} at {bounds:?}"
                );
            }
        }
    }
}
