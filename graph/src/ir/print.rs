//! A graph as text, one node a line.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;

use rushlight_runtime::internal::ops::fused::{Expression, Operand};
use rushlight_runtime::{ParamRole, Scalar};

use super::{Arg, Graph, Int, NodeId, Op, TensorType, Type, ValueId};

/// Values are numbered as they come, so that a change in one place leaves the text before it alone.
impl fmt::Display for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { graph: self, numbers: BTreeMap::new() };
        let inputs = self.inputs.iter().map(|input| match input.value() {
            Some(value) => printer.definition(value),
            None => printer.arg(input),
        });
        writeln!(f, "{}({}):", self.name, list(inputs))?;
        for node in self.nodes() {
            writeln!(f, "  {}", printer.node(node))?;
        }
        Ok(())
    }
}

/// Like `float32[s1<=8, 3]`, with the dim order in braces unless it is the default.
impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims = self.dims();
        let sizes = dims.iter().zip(self.meta.shape()).map(|(dim, bound)| match dim.as_fixed() {
            Some(size) => size.to_string(),
            None => format!("{dim}<={bound}"),
        });
        write!(f, "{}[{}]", self.meta.dtype(), list(sizes))?;
        if !self.meta.dim_order().is_sorted() {
            write!(f, "{{{}}}", list(self.meta.dim_order().iter().map(u8::to_string)))?;
        }
        Ok(())
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

struct Printer<'a, 'p> {
    graph: &'a Graph<'p>,
    numbers: BTreeMap<ValueId, usize>,
}

impl Printer<'_, '_> {
    fn node(&mut self, id: NodeId) -> String {
        let node = &self.graph[id];
        let args = self.args(id);
        let action = match node.op {
            Op::Label(label) => return format!("L{}:", label.0),
            Op::JumpFalse(label) => return format!("unless {args} goto L{}", label.0),
            Op::Return => return format!("return {args}"),
            Op::Store(variable) => return format!("${} = {args}", variable.0),
            Op::Load(variable) => format!("${}", variable.0),
            Op::View(0) => format!("view({args})"),
            Op::View(offset) => format!("view({args}, from byte {offset})"),
            Op::Copy => format!("copy({args})"),
            _ => format!("{}({args})", node.name.trim_start_matches("aten::").trim_end_matches(".out")),
        };
        format!("{} = {action}", list(node.outputs.iter().map(|&output| self.definition(output))))
    }

    /// A fused operator's arguments go by name, less those that say nothing.
    fn args(&mut self, id: NodeId) -> String {
        let node = &self.graph[id];
        let Some(schema) = self.graph.schema(id).filter(|schema| schema.name().starts_with("fused::")) else {
            return list(node.args.iter().map(|arg| self.arg(arg)));
        };
        let params =
            schema.params().iter().filter(|param| matches!(param.role(), ParamRole::Input | ParamRole::InPlace));
        let mut shown = vec![];
        for (position, (param, arg)) in params.zip(&node.args).enumerate() {
            let is_blank = *arg == Arg::None || *arg == Arg::Ints(Vec::new()) || *arg == Arg::from_bool(false);
            // A packing's number depends on the machine.
            match param.name() {
                _ if is_blank => {}
                "constants" | "packing" => {}
                "steps" => shown.extend(expression(arg, node.arg(position + 1))),
                _ if position == 0 => shown.push(self.arg(arg)),
                name => shown.push(format!("{name}={}", self.arg(arg))),
            }
        }
        list(shown)
    }

    fn definition(&mut self, value: ValueId) -> String {
        match &self.graph[value] {
            Type::Tensor(tensor) => format!("{}: {tensor}", self.value(value)),
            Type::Scalar { size: Some(size), .. } => format!("{}: {size}", self.value(value)),
            Type::Scalar { .. } => self.value(value),
        }
    }

    fn value(&mut self, value: ValueId) -> String {
        if let (Some(tensor), Some(_)) = (self.graph.tensor_type(value), self.graph.data(value)) {
            return match self.graph.number(&value.into()) {
                Some(number) => format!("const {tensor} {}", number as f32),
                None => format!("const {tensor}"),
            };
        }
        let next = self.numbers.len();
        format!("%{}", self.numbers.entry(value).or_insert(next))
    }

    fn arg(&mut self, arg: &Arg<'_>) -> String {
        let items = match arg {
            Arg::None => return "None".into(),
            Arg::Value(value) => return self.value(*value),
            Arg::Scalar(Scalar::Bool(holds)) => return holds.to_string(),
            Arg::Scalar(Scalar::Int(number)) => return number.to_string(),
            Arg::Scalar(number) => return format!("{:?}", number.to_f64() as f32),
            Arg::Str(text) => return format!("{text:?}"),
            Arg::Ints(items) => list(items.iter().map(|&item| match item {
                Int::Fixed(number) => number.to_string(),
                Int::Value(value) => self.value(value),
            })),
            Arg::Floats(items) => list(items.iter().map(f64::to_string)),
            Arg::Bools(items) => list(items.iter().map(bool::to_string)),
            Arg::Tensors(items) => list(items.iter().map(|&item| self.arg(&item.into()))),
        };
        format!("[{items}]")
    }
}

/// Like `{t0 = Sigmoid(x0); t1 = Mul(x0, t0)}`.
fn expression(steps: &Arg<'_>, constants: &Arg<'_>) -> Option<String> {
    let (Arg::Ints(steps), Arg::Floats(constants)) = (steps, constants) else { return None };
    let fixed = |item: &Int| if let Int::Fixed(code) = *item { Some(code) } else { None };
    let codes = steps.iter().map(fixed).collect::<Option<Vec<_>>>()?;
    let expression = Expression::parse(rushlight_runtime::internal::ops::fused::MAX_INPUTS, &codes, constants).ok()?;
    let operand = |operand| match operand {
        Operand::Input(index) => format!("x{index}"),
        Operand::Constant(index) => expression.constant(index).to_string(),
        Operand::Step(index) => format!("t{index}"),
    };
    let steps = expression.steps().iter().enumerate().map(|(index, step)| {
        let operands = [step.a, step.b].into_iter().take(if step.op.is_unary() { 1 } else { 2 });
        format!("t{index} = {:?}({})", step.op, list(operands.map(operand)))
    });
    Some(format!("{{{}}}", steps.collect::<Vec<_>>().join("; ")))
}
