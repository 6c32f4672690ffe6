//! The load-time step for a GPU: each rule, with the fused kernel that it calls.

mod attention;
mod convolution;
mod matrix;

#[cfg(test)]
pub use attention::ATTEND;
use rushlight_runtime::internal::ops::require_dtype;
use rushlight_runtime::internal::{Graph, patterns};
use rushlight_runtime::{DType, DTypeSet, Kernel, Optimizer, Result, Value};

/// Evaluates constants on the host, fuses convolution and attention, and drops copies.
pub const OPTIMIZER: Optimizer = Optimizer::new(rewrite);

pub fn is_fused(kernel: &Kernel) -> bool {
    [&attention::PLAIN, &attention::GUARDED, &convolution::FUSED, &matrix::FUSED]
        .iter()
        .any(|own| std::ptr::eq(*own, kernel))
}

/// The rules pass nothing else, but an observer can get hold of a fused kernel and call it with anything.
fn require_float32(args: &[Value<'_, '_>]) -> Result<()> {
    args.iter().filter_map(Value::meta).try_for_each(|meta| require_dtype("", meta, DTypeSet::of(&[DType::F32])))
}

fn rewrite(graph: &mut Graph<'_>) -> Result<()> {
    patterns::drop_copies(graph);
    patterns::evaluate_constants(graph, patterns::TRANSPOSES)?;
    attention::fuse_attention(graph)?;
    convolution::fuse_convolutions(graph)?;
    matrix::fuse_transposes(graph)?;
    patterns::remove_unread(graph);
    patterns::evaluate_constants(graph, &[])
}

#[cfg(test)]
mod tests {
    use rushlight_runtime::{Context, Device, Meta, Tensor, TensorMut};

    use super::*;

    fn tensor(dtype: DType, shape: &[usize]) -> Tensor<'static> {
        Tensor::placeholder(Meta::new(dtype, shape).unwrap().with_device(Device::Cuda))
    }

    /// An empty batch, so that no scratch is sized for a card.
    fn convolves(dtype: DType, finish: usize) -> bool {
        let [input, weight, finish] = [&[0, 1, 4][..], &[3, 1, 2], &[finish]].map(|shape| tensor(dtype, shape));
        let (one, out) = (|| Value::Ints(&[1]), &mut TensorMut::placeholder(Device::Cuda));
        let [input, weight, finish] = [&input, &weight, &finish].map(Value::Tensor);
        let args = &mut [input, weight, one(), one(), one(), Value::Int(1), finish, Value::None, out.into()];
        convolution::FUSED.requirements(&mut Context::new(), args).is_ok()
    }

    fn attends(dtype: DType, mask: &[usize]) -> bool {
        let (each, mask, out) =
            (tensor(dtype, &[2, 4, 4]), tensor(dtype, mask), &mut TensorMut::placeholder(Device::Cuda));
        let [queries, keys, values, mask] = [&each, &each, &each, &mask].map(Value::Tensor);
        let args = &mut [queries, keys, values, mask, Value::Float(1.0), out.into()];
        attention::PLAIN.requirements(&mut Context::new(), args).is_ok()
    }

    #[test]
    fn fused_kernels_refuse_tensors_that_they_would_overrun() {
        assert_eq!(
            [convolves(DType::F32, 8), convolves(DType::F32, 7), convolves(DType::F16, 8)],
            [true, false, false]
        );
        let cases = [attends(DType::F32, &[4, 4]), attends(DType::U8, &[4, 4]), attends(DType::F32, &[0, 1, 1, 4, 4])];
        assert_eq!(cases, [true, false, false]);
    }
}
