//! Building a method call by call. The operators' own checks give each result its shape.

use fastrand::Rng;
use rushlight::{Context, DType, Device, Meta, OwnedTensor, ParamRole, Tensor, TensorMut, Value};

use super::pte::{Home, Method, Stored};

/// In a shape, the one size that a dynamic method lets vary.
pub const LENGTH: i64 = i64::MIN;

/// A value of the method.
#[derive(Clone, Copy, PartialEq)]
pub struct Id(pub usize);

/// Something that a call can pass.
pub trait Argument {
    fn store(&self, builder: &mut Builder) -> Id;
}

macro_rules! arguments {
    ($($type:ty: |$value:ident, $builder:pat_param| $stored:expr;)*) => {$(
        impl Argument for $type {
            fn store(&self, builder: &mut Builder) -> Id {
                let $value = self;
                let $builder = &mut *builder;
                let stored = $stored;
                builder.add(stored)
            }
        }
    )*};
}

arguments! {
    (): |_nothing, _| Stored::None;
    i64: |number, _| Stored::Int(*number);
    f64: |number, _| Stored::Float(*number);
    bool: |holds, _| Stored::Bool(*holds);
    &'static str: |words, _| Stored::Text(words);
    Vec<Id>: |items, _| Stored::Tensors(items.iter().map(|item| item.0).collect());
    Vec<i64>: |items, builder| {
        Stored::Ints(items.iter().map(|item| if *item == LENGTH { builder.length } else { item.store(builder) }.0).collect())
    };
}

impl Argument for Id {
    fn store(&self, _: &mut Builder) -> Id {
        *self
    }
}

pub struct Builder {
    pub rng: Rng,
    pub method: Method,
    /// What to run it on.
    pub inputs: Vec<OwnedTensor>,
    length: Id,
    /// The largest [`LENGTH`], and the one that the inputs have.
    lengths: [usize; 2],
}

impl Builder {
    pub fn new(seed: u64, lengths: &[usize]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let most = lengths[below(&mut rng, lengths.len())];
        let is_dynamic = most > 2 && rng.bool();
        let lengths = [most, if is_dynamic { 2 + below(&mut rng, most - 1) } else { most }];
        let method = Method { values: vec![Stored::Int(most as i64)], is_dynamic, ..Method::default() };
        Self { rng, method, inputs: Vec::new(), length: Id(0), lengths }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[below(&mut self.rng, choices.len())].clone()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, below(&mut self.rng, last + 1)));
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn add(&mut self, value: Stored) -> Id {
        self.method.values.push(value);
        Id(self.method.values.len() - 1)
    }

    pub fn meta(&self, tensor: Id) -> Meta {
        let Stored::Tensor(meta, _) = &self.method.values[tensor.0] else { panic!("not a tensor") };
        **meta
    }

    pub fn size(&self, tensor: Id, dim: usize) -> i64 {
        self.meta(tensor).size(dim) as i64
    }

    fn shaped(shape: &[i64], length: usize) -> Meta {
        let sizes: Vec<_> = shape.iter().map(|&size| if size == LENGTH { length } else { size as usize }).collect();
        Meta::new(DType::F32, &sizes).unwrap()
    }

    /// The first input must have [`LENGTH`] in its shape.
    pub fn input(&mut self, shape: &[i64], draw: impl Fn(&mut Rng) -> f32) -> Id {
        let [largest, given] = self.lengths.map(|length| Self::shaped(shape, length));
        let data: Vec<f32> = (0..given.numel()).map(|_| draw(&mut self.rng)).collect();
        self.inputs.push(OwnedTensor::new(&data, given.shape()).unwrap());
        let input = self.add(Stored::Tensor(largest.into(), Home::Arena));
        self.method.inputs.push(input.0);
        if self.method.is_dynamic && self.inputs.len() == 1 {
            let dim = (shape.iter().position(|&size| size == LENGTH).unwrap() as i64).store(self);
            self.method.calls.push(("aten::sym_size.int", vec![input.0, dim.0, self.length.0]));
        }
        input
    }

    /// Zeros that keep their memory from run to run.
    pub fn state(&mut self, shape: &[i64]) -> Id {
        let state = self.add(Stored::Tensor(Self::shaped(shape, 0).into(), Home::Arena));
        self.method.state.push(state.0);
        state
    }

    /// Random numbers within `spread` of `centre`.
    pub fn constant(&mut self, shape: &[i64], centre: f32, spread: f32) -> Id {
        let meta = Self::shaped(shape, 0);
        let data = (0..meta.numel()).map(|_| centre + spread * signed(&mut self.rng)).collect();
        self.add(Stored::Tensor(meta.into(), Home::Constant(data)))
    }

    /// Gives a tensor of four dims the channels-last order. Only for random constants, and results that are yet unread.
    pub fn make_channels_last(&mut self, tensor: Id) {
        let Stored::Tensor(meta, _) = &mut self.method.values[tensor.0] else { panic!("not a tensor") };
        **meta = meta.with_dim_order(&[0, 2, 3, 1]).unwrap();
    }

    /// `target.copy_(source)`
    pub fn update(&mut self, target: Id, source: Id) {
        let blocks = false.store(self);
        self.method.calls.push(("aten::copy_", vec![target.0, source.0, blocks.0, target.0]));
    }

    /// Weights that keep a sum of `terms` about as large as one of them.
    pub fn weights(&mut self, shape: &[i64], terms: i64) -> Id {
        self.constant(shape, 0.0, (3.0 / terms as f32).sqrt())
    }

    /// Either of the two ways in which exporters reshape.
    pub fn reshape(&mut self, source: Id, shape: Vec<i64>) -> Id {
        if self.chance(15) || matches!(self.method.values[source.0], Stored::Tensor(_, Home::Constant(_))) {
            return self.call("aten::view_copy.out", &[&source, &shape]);
        }
        let view = self.add(Stored::Tensor(Self::shaped(&shape, self.lengths[0]).into(), Home::View(source.0)));
        if self.method.is_dynamic {
            let sizes = shape.store(self);
            self.method.calls.push(("executorch_prim::et_view.default", vec![source.0, sizes.0, view.0]));
        }
        view
    }

    /// Cuts the last dim, which `dim` names, into `N` pieces of `len`.
    pub fn split<const N: usize>(&mut self, source: Id, len: i64, dim: i64) -> [Id; N] {
        let whole = self.meta(source);
        let piece = Meta::new(DType::F32, &[&whole.shape()[..whole.rank() - 1], &[len as usize]].concat()).unwrap();
        let outs = [(); N].map(|()| self.add(Stored::Tensor(piece.into(), Home::Arena)));
        let args = [&source as &dyn Argument, &vec![len; N], &dim, &outs.to_vec()].map(|arg| arg.store(self).0);
        self.method.calls.push(("aten::split_with_sizes_copy.out", args.to_vec()));
        outs
    }

    /// Returns the first result.
    pub fn call(&mut self, operator: &'static str, args: &[&dyn Argument]) -> Id {
        let mut args: Vec<_> = args.iter().map(|arg| arg.store(self).0).collect();
        let results = self.results(operator, &args);
        let outs: Vec<_> = results.into_iter().map(|meta| self.add(Stored::Tensor(meta.into(), Home::Arena))).collect();
        let returned = if outs.len() == 1 { outs[0] } else { outs.store(self) };
        args.extend(outs.iter().chain([&returned]).map(|out| out.0));
        self.method.calls.push((operator, args));
        outs[0]
    }

    fn results(&self, operator: &str, args: &[usize]) -> Vec<Meta> {
        let kernel = *rushlight::registry().find(operator).next().expect(operator);
        let values = &self.method.values;
        let (mut ints, mut tensors) = (vec![Vec::new(); args.len()], vec![Vec::new(); args.len()]);
        for (position, &arg) in args.iter().enumerate() {
            let plain = |meta: Meta| Meta::new(meta.dtype(), meta.shape()).unwrap();
            let placeholder = |&item: &usize| Tensor::placeholder(plain(self.meta(Id(item))));
            let int = |&item: &usize| if let Stored::Int(number) = values[item] { number } else { panic!("no int") };
            match &values[arg] {
                Stored::Ints(items) => ints[position] = items.iter().map(int).collect(),
                Stored::Tensors(items) => tensors[position] = items.iter().map(placeholder).collect(),
                Stored::Tensor(..) => tensors[position].push(placeholder(&arg)),
                _ => {}
            }
        }
        let boxed = args.iter().enumerate().map(|(position, &arg)| match values[arg] {
            Stored::None => Value::None,
            Stored::Int(number) => Value::Int(number),
            Stored::Bool(holds) => Value::Bool(holds),
            Stored::Float(number) => Value::Float(number),
            Stored::Text(words) => Value::Str(words),
            Stored::Ints(_) => Value::Ints(&ints[position]),
            Stored::Tensors(_) => Value::Tensors(&tensors[position]),
            Stored::Tensor(..) => Value::Tensor(&tensors[position][0]),
        });
        let written = kernel.schema().params().iter().filter(|param| param.role() == ParamRole::Output);
        let mut outs: Vec<_> = written.map(|_| TensorMut::placeholder(Device::Cpu)).collect();
        let mut boxed: Vec<_> = boxed.collect();
        boxed.extend(outs.iter_mut().map(Value::Out));
        kernel.requirements(&mut Context::new(), &mut boxed).unwrap();
        outs.iter().map(|out| Meta::new(out.dtype(), out.shape()).unwrap()).collect()
    }
}

/// From -1 to 1.
pub fn signed(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

/// `Rng::usize` gives other numbers on a 32-bit host, and snapshots show the programs that are built from these.
fn below(rng: &mut Rng, count: usize) -> usize {
    rng.u64(..count as u64) as usize
}
