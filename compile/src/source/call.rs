//! The source of a call of a general kernel, and of the kernels that such calls need.

use std::collections::BTreeMap;

use rushlight::internal::dtype_bits;
use rushlight::internal::graph::ir::{Arg, Graph, Int, NodeId, Type, ValueId};
use rushlight::internal::ops::{promote_types, scalar_dtype};
use rushlight::{DTypeSet, Param, ParamType, Scalar};

use super::places::{Borrows, Place, Places, number_type};
use crate::Result;
use crate::check::{Call, Operand};

/// The operators that are called, and the dtypes that each must be built for.
#[derive(Default)]
pub struct Kernels(BTreeMap<&'static str, DTypeSet>);

impl Kernels {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    /// A `static` for each.
    pub fn source(&self) -> String {
        let item = |(name, dtypes): (&&str, &DTypeSet)| {
            let entry = entry_name(name);
            let name = entry.to_uppercase();
            format!("static {name}: rt::Kernel = rt::internal::portable::{entry}::<{:#x}>();\n", dtype_bits(*dtypes))
        };
        self.0.iter().map(item).collect()
    }
}

/// The function that makes an operator's table entry.
fn entry_name(operator: &str) -> String {
    let name = operator.strip_prefix("aten::").or(operator.strip_prefix("rushlight::")).unwrap_or(operator);
    let words = name.split([':', '.']).map(|word| word.trim_start_matches('_')).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

/// Every dtype that a call reads, writes or may compute in.
fn dtypes(graph: &Graph<'_>, node: NodeId, call: &Call<'_, '_>) -> DTypeSet {
    let values = graph[node].inputs().chain(graph[node].outputs.iter().copied());
    let held: Vec<_> = values.filter_map(|value| graph.dtype(value)).collect();
    if held.is_empty() {
        return call.kernel.dtypes();
    }
    let mut mixed: Vec<_> = held.iter().flat_map(|&a| held.iter().map(move |&b| promote_types(a, b))).collect();
    for (_, operand) in call.operands.iter().filter(|(param, _)| param.kind() == ParamType::Scalar) {
        let number = match operand {
            Operand::Read(Arg::Scalar(number)) => *number,
            Operand::Read(Arg::Value(value)) if let Type::Scalar { example, .. } = graph[*value] => example,
            _ => continue,
        };
        // A number counts only if it is of a higher kind than every tensor.
        let is_float = matches!(number, Scalar::Float(_));
        if !held.iter().any(|dtype| dtype.is_float() || dtype.is_complex() || dtype.is_integer() && !is_float) {
            mixed.push(scalar_dtype(number));
        }
    }
    DTypeSet::of(&mixed)
}

/// The body of the function that runs `node`.
pub fn body(places: &mut Places<'_, '_>, node: NodeId, scratch: &Place, kernels: &mut Kernels) -> Result<String> {
    let graph = places.graph;
    let call = Call::new(graph, node)?;
    let needed = dtypes(graph, node, &call);
    kernels.0.entry(call.kernel.name()).and_modify(|set| *set = set.union(needed)).or_insert(needed);

    let mut homes = BTreeMap::new();
    for value in graph[node].inputs().chain(graph[node].outputs.iter().copied()) {
        homes.insert(value, places.of(value)?);
    }
    let tensors = homes.iter().filter(|(value, _)| graph.meta(**value).is_some()).map(|(_, place)| place);
    let borrows = Borrows::new(tensors.chain([scratch]));
    let mut writer =
        Writer { graph, homes, borrows, numbers: String::new(), tensors: String::new(), results: String::new() };
    let args: String =
        call.operands.iter().map(|(param, operand)| format!("    {},\n", writer.operand(param, operand))).collect();
    let Writer { borrows, numbers, tensors, results, .. } = writer;
    Ok(format!(
        "{numbers}let drawn = *memory.view::<u64, {drawn}>();\n{parts}{tensors}\
        let mut context = rt::Context::new().with_scratch({scratch});\ncontext.draw(drawn);\n\
        {kernel}.call(&mut context, &mut [\n{args}])?;\n\
        *memory.view_mut::<u64, {drawn}>() = context.draw(0).1;\n{results}Ok(())\n",
        drawn = places.drawn()?,
        parts = borrows.take(".map_err(misfit)"),
        scratch = borrows.write(scratch),
        kernel = entry_name(call.kernel.name()).to_uppercase(),
    ))
}

/// Collects the statements that go around a call.
struct Writer<'g, 'p> {
    graph: &'g Graph<'p>,
    homes: BTreeMap<ValueId, Place>,
    borrows: Borrows,
    /// They come before the arena is borrowed.
    numbers: String,
    tensors: String,
    /// They come after the call.
    results: String,
}

impl Writer<'_, '_> {
    fn operand(&mut self, param: &Param, operand: &Operand<'_, '_>) -> String {
        match operand {
            Operand::Written(values) if param.kind() == ParamType::Tensors => {
                format!("rt::Value::Outs(&mut [{}])", list(values, |&value| self.tensor(value, true)))
            }
            Operand::Written(values) => values.first().map_or("rt::Value::None".into(), |&value| self.written(value)),
            Operand::Read(Arg::None) => "rt::Value::None".into(),
            Operand::Read(Arg::Scalar(number)) => boxed_number(*number, &literal(*number)),
            Operand::Read(Arg::Str(text)) => format!("rt::Value::Str({text:?})"),
            Operand::Read(Arg::Bools(items)) => format!("rt::Value::Bools(&{items:?})"),
            Operand::Read(Arg::Floats(items)) => {
                format!("rt::Value::Floats(&[{}])", list(items, |&item| literal(item.into())))
            }
            Operand::Read(Arg::Ints(items)) => {
                let item = |item: &Int| match *item {
                    Int::Fixed(number) => number.to_string(),
                    Int::Value(value) => format!("{} as i64", self.number(value)),
                };
                format!("rt::Value::Ints(&[{}])", list(items, item))
            }
            Operand::Read(Arg::Value(value)) => match self.graph[*value] {
                Type::Scalar { example, .. } => boxed_number(example, &self.number(*value)),
                Type::Tensor(_) => format!("rt::Value::Tensor(&{})", self.tensor(*value, false)),
            },
            Operand::Read(Arg::Tensors(items)) if param.kind() == ParamType::OptionalTensors => {
                let item = |item: &Option<ValueId>| {
                    item.map_or("None".into(), |it| format!("Some({})", self.tensor(it, false)))
                };
                format!("rt::Value::OptionalTensors(&[{}])", list(items, item))
            }
            Operand::Read(arg @ Arg::Tensors(_)) => {
                format!("rt::Value::Tensors(&[{}])", list(arg.values(), |value| self.tensor(value, false)))
            }
        }
    }

    fn written(&mut self, value: ValueId) -> String {
        let Type::Scalar { example, .. } = self.graph[value] else {
            return format!("rt::Value::Out(&mut {})", self.tensor(value, true));
        };
        let name = format!("number{}", value.index());
        let ty = number_type(example);
        self.numbers += &format!("let mut {name} = rt::Scalar::Int(0);\n");
        self.results +=
            &format!("*memory.view_mut::<{ty}, {}>() = {name}.to_{ty}();\n", self.homes[&value].range().start);
        format!("rt::Value::ScalarOut(&mut {name})")
    }

    fn number(&mut self, value: ValueId) -> String {
        let ty = if let Type::Scalar { example, .. } = self.graph[value] { number_type(example) } else { "i64" };
        let name = format!("number{}", value.index());
        self.numbers += &format!("let {name} = *memory.view::<{ty}, {}>();\n", self.homes[&value].range().start);
        name
    }

    fn tensor(&mut self, value: ValueId, is_written: bool) -> String {
        let Some(meta) = self.graph.meta(value) else { return String::new() };
        let name = format!("tensor{}", value.index());
        let place = &self.homes[&value];
        let (binding, function, bytes) = match is_written {
            true => ("let mut", "tensor_mut", self.borrows.write(place)),
            false => ("let", "tensor", self.borrows.read(place)),
        };
        let dtype = meta.dtype();
        let shape = meta.shape();
        let dim_order = meta.dim_order();
        self.tensors +=
            &format!("{binding} {name} = {function}(rt::DType::{dtype:?}, &{shape:?}, &{dim_order:?}, {bytes})?;\n");
        name
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, source: impl FnMut(T) -> String) -> String {
    items.into_iter().map(source).collect::<Vec<_>>().join(", ")
}

/// An `i64` or an `f64`.
pub fn literal(number: Scalar) -> String {
    match number {
        Scalar::Float(float) if float.is_finite() => format!("{float:?}"),
        Scalar::Float(float) => format!("f64::from_bits({:#x})", float.to_bits()),
        _ => format!("{}i64", number.to_i64()),
    }
}

/// `source`, which is an `i64` or an `f64`, as a value of the kind of `like`.
fn boxed_number(like: Scalar, source: &str) -> String {
    match like {
        Scalar::Bool(_) => format!("rt::Value::Bool({source} != 0)"),
        Scalar::Float(_) => format!("rt::Value::Float({source})"),
        _ => format!("rt::Value::Int({source})"),
    }
}
