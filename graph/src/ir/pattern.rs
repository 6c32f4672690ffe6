//! Patterns that are written as the expressions that they match.
//!
//! ```
//! # use rushlight_graph::ir::{Op, pattern::{call, var}};
//! let silu = var("x") * call(Op::Sigmoid, [var("x")]);
//! ```

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::{Add, Div, Mul};

use super::{Arg, Graph, NodeId, Op, ValueId};

/// Describes an argument, and perhaps the nodes that compute it.
#[derive(Clone)]
pub struct Pattern(Kind);

#[derive(Clone)]
enum Kind {
    Any,
    Number(Option<f64>),
    Named(&'static str, Box<Pattern>),
    Call(Op, Vec<Pattern>),
    Either(Vec<Pattern>),
}

/// Anything.
pub fn any() -> Pattern {
    Pattern(Kind::Any)
}

/// Anything, which the match then knows as `name`. It must be the same wherever the name comes.
pub fn var(name: &'static str) -> Pattern {
    any().named(name)
}

/// This number, or a constant with it as its one element. A bool counts as 0 or 1.
pub fn number(number: f64) -> Pattern {
    Pattern(Kind::Number(Some(number)))
}

/// Any such number.
pub fn any_number() -> Pattern {
    Pattern(Kind::Number(None))
}

/// The first result of `op`, whose first arguments match `args`.
pub fn call<const N: usize>(op: Op, args: [Pattern; N]) -> Pattern {
    Pattern(Kind::Call(op, args.into()))
}

/// The first of `choices` that matches.
pub fn either<const N: usize>(choices: [Pattern; N]) -> Pattern {
    Pattern(Kind::Either(choices.into()))
}

/// `inner`, perhaps passed through `op`.
pub fn maybe(op: Op, inner: Pattern) -> Pattern {
    either([call(op, [inner.clone()]), inner])
}

/// In either order.
impl Add for Pattern {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let ordered = |a: &Self, b: &Self| call(Op::Add, [a.clone(), b.clone(), number(1.0)]);
        either([ordered(&self, &other), ordered(&other, &self)])
    }
}

/// In either order.
impl Mul for Pattern {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        either([call(Op::Mul, [self.clone(), other.clone()]), call(Op::Mul, [other, self])])
    }
}

impl Div for Pattern {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        call(Op::Div, [self, other])
    }
}

/// What a pattern found.
pub struct Match<'p> {
    /// The nodes of its calls, the outermost first. All are in one basic block.
    pub nodes: Vec<NodeId>,
    names: Vec<(&'static str, Arg<'p>)>,
    block: u32,
}

impl<'p> Match<'p> {
    /// The argument called `name`, or `Arg::None` if the choices that matched don't have that name.
    pub fn arg(&self, name: &str) -> &Arg<'p> {
        self.find(name).unwrap_or(&Arg::None)
    }

    /// The value called `name`.
    pub fn value(&self, name: &str) -> Option<ValueId> {
        self.arg(name).value()
    }

    /// Whether only the nodes of the match use the results of those within it, so that replacing it does no work twice.
    pub fn is_closed(&self, graph: &Graph<'_>) -> bool {
        let mut inner = self.nodes.iter().skip(1).flat_map(|&node| &graph[node].outputs);
        inner.all(|&value| graph.users(value).all(|user| self.nodes.contains(&user)))
    }

    fn find(&self, name: &str) -> Option<&Arg<'p>> {
        self.names.iter().find(|(known, _)| *known == name).map(|(_, arg)| arg)
    }
}

impl Pattern {
    /// The same, which the match then knows as `name`.
    #[must_use]
    pub fn named(self, name: &'static str) -> Self {
        Self(Kind::Named(name, Box::new(self)))
    }

    /// Matches the first result of `node`.
    pub fn find<'p>(&self, graph: &Graph<'p>, node: NodeId) -> Option<Match<'p>> {
        let mut found = Match { nodes: Vec::new(), names: Vec::new(), block: graph[node].block };
        self.matches(graph, &Arg::Value(graph[node].output()?), &mut found).then_some(found)
    }

    fn matches<'p>(&self, graph: &Graph<'p>, arg: &Arg<'p>, found: &mut Match<'p>) -> bool {
        match &self.0 {
            Kind::Any => true,
            Kind::Number(wanted) => graph.number(arg).is_some_and(|number| wanted.is_none_or(|it| it == number)),
            Kind::Named(name, inner) => {
                if found.find(name).is_some_and(|known| known != arg) || !inner.matches(graph, arg, found) {
                    return false;
                }
                found.names.push((name, arg.clone()));
                true
            }
            Kind::Call(op, args) => {
                let Some(node) = arg.value().and_then(|value| graph.made_by(value, *op)) else { return false };
                found.nodes.push(node);
                let mut pairs = args.iter().enumerate();
                graph[node].block == found.block && pairs.all(|(at, it)| it.matches(graph, graph[node].arg(at), found))
            }
            Kind::Either(choices) => {
                let (nodes, names) = (found.nodes.len(), found.names.len());
                choices.iter().any(|choice| {
                    found.nodes.truncate(nodes);
                    found.names.truncate(names);
                    choice.matches(graph, arg, found)
                })
            }
        }
    }
}
