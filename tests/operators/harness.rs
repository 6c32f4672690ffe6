//! Running calls on every configuration of a device, and making and comparing tensors.

use fastrand::Rng;
pub use rushlight::{DType, DTypeSet, Device, Meta, OwnedTensor, Scalar};
use rushlight_cli::arguments::Call;
pub use rushlight_cli::arguments::{Argument, OutSpec};
use rushlight_cli::engine::{Engine, Settings};
use rushlight_cli::host;

/// Defines tests that run `$body(&Bench)` on the CPU and, when asked with `--ignored`, on a GPU.
///
/// There a fused operator's last bits may follow the tensors' alignment. `each_setting_alone:` allows that.
macro_rules! on_every_device {
    (each_setting_alone: $($body:ident),+) => {
        $crate::harness::on_every_device!(@gpu_benches $crate::harness::Bench::into_settings, $($body),+);
    };
    ($($body:ident),+ $(,)?) => {
        $crate::harness::on_every_device!(@gpu_benches std::iter::once, $($body),+);
    };
    (@gpu_benches $benches:path, $($body:ident),+) => {
        mod cpu {$(
            #[test]
            fn $body() {
                super::$body(&$crate::harness::Bench::new(rushlight::Device::Cpu));
            }
        )+}
        mod cuda {$(
            #[test]
            #[ignore = "needs a GPU"]
            fn $body() {
                $benches($crate::harness::Bench::new(rushlight::Device::Cuda)).for_each(|bench| super::$body(&bench));
            }
        )+}
    };
}
pub(crate) use on_every_device;

/// One device, set up in each way that must not change a result. Outputs start poisoned, between guards.
pub struct Bench {
    engines: Vec<Engine>,
}

impl Bench {
    pub fn new(device: Device) -> Self {
        // An odd guard also leaves every tensor misaligned for vectors.
        Self::with_guards(device, [64, 1, 3])
    }

    /// Each setting has this many elements on both sides of a tensor.
    pub fn with_guards(device: Device, guards: [usize; 3]) -> Self {
        let base = Settings { device, ..Settings::default() };
        let settings = [
            Settings { guard: guards[0], ..base },
            Settings { guard: guards[1], threads: 3, ..base },
            Settings { guard: guards[2], threads: 2, minimum_scratch: true, ..base },
        ];
        Self { engines: settings.map(|settings| Engine::new(settings).unwrap()).into() }
    }

    pub fn cpu() -> Self {
        Self::new(Device::Cpu)
    }

    pub fn into_settings(self) -> impl Iterator<Item = Self> {
        self.engines.into_iter().map(|engine| Self { engines: vec![engine] })
    }

    /// The tensors that `operator` writes. Arguments go by name, outputs too where they need an [`OutSpec`].
    #[track_caller]
    pub fn run<'a>(&self, operator: &str, args: impl IntoIterator<Item = (&'a str, Argument)>) -> Vec<OwnedTensor> {
        self.try_run(operator, args).unwrap()
    }

    #[track_caller]
    pub fn try_run<'a>(
        &self,
        operator: &str,
        args: impl IntoIterator<Item = (&'a str, Argument)>,
    ) -> anyhow::Result<Vec<OwnedTensor>> {
        let schema = self.engines[0].registry().schema(operator).expect("an operator's full name");
        let call = Call::bind(schema, args, &OutSpec::default(), |_, argument| Ok(argument))?;
        Ok(self.call(&call)?.into_iter().map(|(_, tensor)| tensor).collect())
    }

    /// [`run`](Self::run) in the first setting alone, for a call that is only a reference.
    #[track_caller]
    pub fn run_once<'a>(
        &self,
        operator: &str,
        args: impl IntoIterator<Item = (&'a str, Argument)>,
    ) -> Vec<OwnedTensor> {
        let schema = self.engines[0].registry().schema(operator).expect("an operator's full name");
        let call = Call::bind(schema, args, &OutSpec::default(), |_, argument| Ok(argument)).unwrap();
        let outputs = self.engines[0].run(&call).unwrap();
        outputs.iter().flat_map(|output| output.labelled()).map(|(_, each)| copy(each)).collect()
    }

    /// Runs `call` in every setting, which must all agree to the bit.
    #[track_caller]
    pub fn call(&self, call: &Call) -> anyhow::Result<Vec<(String, OwnedTensor)>> {
        let run = |engine: &Engine| -> anyhow::Result<Vec<_>> {
            let outputs = engine.run(call)?;
            Ok(outputs.iter().flat_map(|output| output.labelled()).map(|(label, each)| (label, copy(each))).collect())
        };
        let first = run(&self.engines[0]);
        for (setting, engine) in self.engines.iter().enumerate().skip(1) {
            match (&first, run(engine)) {
                (Ok(first), Ok(other)) => first.iter().zip(&other).for_each(|((label, first), (_, other))| {
                    assert_same(other, first, &format!("`{label}` of {} in setting {setting}", call.schema.name()));
                }),
                (first, other) => {
                    let errors =
                        [first, &other].map(|outcome| outcome.as_ref().err().map(|error| format!("{error:#}")));
                    assert_eq!(errors[0], errors[1], "{} in setting {setting}", call.schema.name());
                }
            }
        }
        first
    }
}

pub fn copy(tensor: &OwnedTensor) -> OwnedTensor {
    OwnedTensor::copy_of(&tensor.as_tensor()).unwrap()
}

pub fn arg(tensor: &OwnedTensor) -> Argument {
    Argument::Tensor(copy(tensor))
}

pub fn int(value: impl TryInto<i64>) -> Argument {
    Argument::Scalar(Scalar::Int(value.try_into().ok().expect("an i64")))
}

/// An output in `dim_order`.
pub fn out_in(dim_order: &[u8]) -> Argument {
    Argument::Out(OutSpec { dim_order: Some(dim_order.into()), ..OutSpec::default() })
}

/// A tensor in the default dim order, of `value(position)` cast to `dtype`.
pub fn tensor<T: Into<Scalar>>(dtype: DType, shape: &[usize], value: impl FnMut(usize) -> T) -> OwnedTensor {
    host::from_numbers(Meta::new(dtype, shape).unwrap(), (0..).map(value).map(Into::into)).unwrap()
}

/// Any bit patterns, for operators that only move data.
pub fn noise(rng: &mut Rng, dtype: DType, shape: &[usize]) -> OwnedTensor {
    let mut tensor = OwnedTensor::zeros(Meta::new(dtype, shape).unwrap()).unwrap();
    rng.fill(tensor.bytes_mut());
    tensor
}

/// The same values, laid out in `dim_order`.
pub fn in_order(tensor: &OwnedTensor, dim_order: &[u8]) -> OwnedTensor {
    let meta = Meta::new(tensor.dtype(), tensor.shape()).unwrap().with_dim_order(dim_order).unwrap();
    let mut result = OwnedTensor::zeros(meta).unwrap();
    let width = tensor.dtype().size();
    for (to, from) in offsets(&meta).into_iter().zip(offsets(tensor)) {
        result.bytes_mut()[to * width..][..width].copy_from_slice(&tensor.bytes()[from * width..][..width]);
    }
    result
}

/// Where each element lies, in row-major order. It shares no code with the kernels' own walks.
pub fn offsets(meta: &Meta) -> Vec<usize> {
    let stride = |dim: usize| -> usize {
        let faster = meta.dim_order().iter().skip_while(|&&each| usize::from(each) != dim).skip(1);
        faster.map(|&each| meta.shape()[usize::from(each)]).product()
    };
    meta.shape().iter().enumerate().fold(vec![0], |outer, (dim, &size)| {
        let stride = stride(dim);
        outer.iter().flat_map(|base| (0..size).map(move |index| base + index * stride)).collect()
    })
}

/// The elements in row-major order; of a complex tensor, the real parts.
pub fn numbers(tensor: &OwnedTensor) -> Vec<Scalar> {
    let read = |offset| host::read_number(tensor.dtype().real(), &tensor.bytes()[offset * tensor.dtype().size()..]);
    offsets(tensor).into_iter().map(read).collect()
}

/// A tensor of `shape` in the default dim order, whose elements come from these row-major `positions` of `source`.
pub fn gathered(source: &OwnedTensor, shape: &[usize], positions: impl IntoIterator<Item = usize>) -> OwnedTensor {
    let offsets = offsets(source);
    let width = source.dtype().size();
    let mut result = OwnedTensor::zeros(Meta::new(source.dtype(), shape).unwrap()).unwrap();
    for (element, position) in result.bytes_mut().chunks_exact_mut(width).zip(positions) {
        element.copy_from_slice(&source.bytes()[offsets[position] * width..][..width]);
    }
    result
}

/// The elements before, along and after `dim`.
pub fn around(shape: &[usize], dim: usize) -> (usize, usize, usize) {
    (shape[..dim].iter().product(), shape[dim], shape[dim + 1..].iter().product())
}

/// Every dim order of `rank` dims, the default first.
pub fn all_dim_orders(rank: usize) -> Vec<Vec<u8>> {
    (0..rank as u8).fold(vec![Vec::new()], |orders, dim| {
        let insert = |order: &Vec<u8>, at: usize| [&order[..at], &[dim], &order[at..]].concat();
        orders.iter().flat_map(|order| (0..=order.len()).rev().map(|at| insert(order, at))).collect()
    })
}

pub fn random_dim_order(rng: &mut Rng, rank: usize) -> Vec<u8> {
    let mut order: Vec<u8> = (0..rank as u8).collect();
    rng.shuffle(&mut order);
    order
}

/// The same dtype, shape, dim order and bits.
#[track_caller]
pub fn assert_same(got: &OwnedTensor, want: &OwnedTensor, what: &str) {
    assert_eq!(**got, **want, "{what}");
    if got.bytes() != want.bytes() {
        let width = got.dtype().size();
        let mut pairs = got.bytes().chunks(width).zip(want.bytes().chunks(width)).enumerate();
        let (offset, (got, want)) = pairs.find(|(_, (got, want))| got != want).unwrap();
        panic!("{what}: the element at offset {offset} has bytes {got:?}, not {want:?}");
    }
}

/// The row-major values, each within `tolerance * (1 + |want|)`. NaN equals NaN.
#[track_caller]
pub fn assert_close(got: &OwnedTensor, want: &[f64], tolerance: f64, what: &str) {
    assert_eq!(got.numel(), want.len(), "{what}");
    for (position, (got, &want)) in numbers(got).into_iter().map(Scalar::to_f64).zip(want).enumerate() {
        let close = got == want || (got - want).abs() <= tolerance * (1.0 + want.abs()) && want.is_finite();
        assert!(close || got.is_nan() && want.is_nan(), "{what}: element {position} is {got}, not {want}");
    }
}
