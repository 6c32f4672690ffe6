//! A compiled method's inputs and outputs.

use rushlight::internal::graph::ir::{Arg, Type};
use rushlight::{DType, Meta, Scalar};

use super::places::{Place, Places, number_bytes};
use crate::Result;
use crate::lower::{Quantization, QuantizedPorts};

/// An input or an output: an array of its elements, as they lie in memory.
#[derive(Clone, Debug)]
pub struct Port {
    name: String,
    meta: Meta,
    place: Place,
    quantization: Option<Quantization>,
}

impl Port {
    /// Such as `input0`, after its position in the program.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its dtype, shape and dim order. A number is a 0-d int64 or float64.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// The scale and the zero point of one that was [made int8](crate::Compiler::int8_io).
    pub fn quantization(&self) -> Option<(f32, i8)> {
        self.quantization.map(|Quantization { scale, zero_point }| (scale, zero_point))
    }

    /// The ports among `args`, which are called `stem` and their positions. Text and `None` have none.
    pub(super) fn list(
        places: &mut Places<'_, '_>,
        stem: &str,
        args: &[Arg<'_>],
        quantized: &QuantizedPorts,
    ) -> Result<Vec<Self>> {
        let number =
            |like: Scalar| Meta::new(if matches!(like, Scalar::Float(_)) { DType::F64 } else { DType::I64 }, &[]);
        let mut ports = Vec::new();
        for (position, arg) in args.iter().enumerate() {
            let (meta, place) = match *arg {
                Arg::Scalar(fixed) => (number(fixed)?, Place::Weights(places.store(&number_bytes(fixed))?)),
                Arg::Value(value) => match &places.graph[value] {
                    Type::Tensor(tensor) => (tensor.meta, places.of(value)?),
                    Type::Scalar { example, .. } => (number(*example)?, places.of(value)?),
                },
                _ => continue,
            };
            let quantization = arg.value().and_then(|value| quantized.get(&value)).copied();
            ports.push(Self { name: format!("{stem}{position}"), meta, place, quantization });
        }
        Ok(ports)
    }

    /// The element's type in Rust and in C. A bool is a byte, a 16-bit float its bits, and a complex number two items.
    pub(crate) fn element_types(&self) -> [&'static str; 2] {
        match self.meta.dtype().real() {
            DType::F32 => ["f32", "float"],
            DType::F64 => ["f64", "double"],
            DType::I8 => ["i8", "int8_t"],
            DType::I16 => ["i16", "int16_t"],
            DType::I32 => ["i32", "int32_t"],
            DType::I64 => ["i64", "int64_t"],
            other if other.size() == 2 => ["u16", "uint16_t"],
            _ => ["u8", "uint8_t"],
        }
    }

    /// The items in its array.
    pub(crate) fn len(&self) -> usize {
        self.meta.nbytes() / self.meta.dtype().real().size()
    }

    /// Such as `Input0`.
    pub(super) fn type_name(&self) -> String {
        self.name[..1].to_uppercase() + &self.name[1..]
    }

    /// Its type and its constants.
    pub(super) fn items(&self) -> String {
        let prefix = self.name.to_uppercase();
        let meta = &self.meta;
        let rank = self.meta.rank();
        let mut items = format!(
            "/// `{meta}`.\npub type {ty} = [{element}; {len}];\n\
            /// Its sizes.\npub const {prefix}_SHAPE: [usize; {rank}] = {shape:?};\n\
            /// Its dims, from the slowest-moving in the array to the fastest.\n\
            pub const {prefix}_DIM_ORDER: [u8; {rank}] = {dim_order:?};\n",
            ty = self.type_name(),
            element = self.element_types()[0],
            len = self.len(),
            shape = meta.shape(),
            dim_order = meta.dim_order(),
        );
        if let Some(Quantization { scale, zero_point }) = self.quantization {
            items += &format!(
                "/// An item stands for `(item - zero_point) * scale`.\npub const {prefix}_SCALE: f32 = {scale:?};\n\
                /// The item that stands for 0.\npub const {prefix}_ZERO_POINT: i8 = {zero_point};\n"
            );
        }
        items + "\n"
    }

    /// The arena's method that lends an input.
    pub(super) fn writer(&self) -> String {
        format!(
            "/// The input, to fill before each run, which overwrites it.\n\
            pub fn {}(&mut self) -> &mut {} {{\n    self.0.view_mut::<_, {}>()\n}}\n\n",
            self.name,
            self.type_name(),
            self.place.range().start,
        )
    }

    /// The arena's method that lends an output.
    pub(super) fn reader(&self) -> String {
        format!(
            "/// The last run's output, until an input is filled.\n\
            pub fn {}(&self) -> &{} {{\n    {}.view::<_, {}>()\n}}\n\n",
            self.name,
            self.type_name(),
            if matches!(self.place, Place::Weights(_)) { "WEIGHTS" } else { "self.0" },
            self.place.range().start,
        )
    }
}
