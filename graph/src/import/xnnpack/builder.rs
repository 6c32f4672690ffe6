//! Appending calls whose results' types are not given. Each operator's own check works them out.

use alloc::vec;
use alloc::vec::Vec;

use rushlight_runtime::{DType, Device, Error, ErrorKind, Meta, Result, Tensor, TensorMut};

use super::damaged;
use crate::import::call::append_call;
use crate::ir::{Arg, Data, Graph, Int, Op, TensorType, Type, ValueId};

pub struct Builder<'a, 'p>(pub &'a mut Graph<'p>);

impl<'p> Builder<'_, 'p> {
    pub fn tensor_type(&self, value: ValueId) -> Result<&TensorType> {
        self.0.tensor_type(value).ok_or_else(|| damaged("is passed a number for a tensor"))
    }

    pub fn meta(&self, value: ValueId) -> Result<Meta> {
        Ok(self.tensor_type(value)?.meta)
    }

    pub fn constant(&mut self, dtype: DType, shape: &[usize], bytes: &'p [u8]) -> Result<ValueId> {
        let tensor = Tensor::from_bytes(Meta::new(dtype, shape)?, bytes);
        let tensor = tensor.map_err(|_| damaged("has a constant with too little data, or misaligned data"))?;
        Ok(self.0.add_constant(*tensor.meta(), Data::File(tensor.bytes())))
    }

    /// The first result of the operator `name`.
    pub fn call<const N: usize>(&mut self, name: &'static str, args: [Arg<'p>; N]) -> Result<ValueId> {
        Ok(self.call_for::<1>(name, args.into())?[0])
    }

    /// All `N` results of the operator `name`.
    pub fn call_for<const N: usize>(&mut self, name: &'static str, args: Vec<Arg<'p>>) -> Result<[ValueId; N]> {
        self.call_into(name, args, [(); N].map(|()| TensorMut::placeholder(Device::Cpu)))
    }

    fn call_into<const N: usize>(
        &mut self,
        name: &'static str,
        args: Vec<Arg<'p>>,
        mut outs: [TensorMut<'_>; N],
    ) -> Result<[ValueId; N]> {
        let missing = || {
            Error::new(ErrorKind::OperatorMissing, name, "is needed for the XNNPACK delegate, but is not registered")
        };
        self.0.check(name, &args, &mut outs).ok_or_else(missing)??;
        let is_static = args.iter().flat_map(Arg::values).all(|value| self.0.static_meta(value).is_some());
        let result = |out: &TensorMut<'_>| {
            Type::from(if is_static { TensorType::fixed(**out) } else { TensorType::dynamic(**out) })
        };
        let node = append_call(self.0, name, args, outs.iter().map(result).collect());
        Ok(core::array::from_fn(|index| self.0[node].outputs[index]))
    }

    pub fn cast(&mut self, value: ValueId, dtype: DType) -> Result<ValueId> {
        if self.meta(value)?.dtype() == dtype {
            return Ok(value);
        }
        let out = TensorMut::placeholder_like(Meta::new(dtype, &[])?);
        Ok(self.call_into(Op::Cast.name(), vec![value.into(), Arg::from_bool(false), Arg::None], [out])?[0])
    }

    pub fn permute(&mut self, value: ValueId, dims: &[usize]) -> Result<ValueId> {
        if dims.iter().copied().eq(0..dims.len()) {
            return Ok(value);
        }
        self.call(Op::Permute.name(), [value.into(), Arg::from_sizes(dims)])
    }

    /// One of `sizes` may be -1.
    pub fn reshape(&mut self, value: ValueId, sizes: &[i64]) -> Result<ValueId> {
        let args = [value.into(), Arg::from_ints(sizes)];
        let input = self.tensor_type(value)?;
        if input.is_static() {
            return self.call(Op::Reshape.name(), args);
        }
        // The input's upper bound may be looser than the sizes allow.
        let known = sizes.iter().fold(1usize, |product, &size| product.saturating_mul(size.unsigned_abs() as usize));
        let bound = |&size: &i64| usize::try_from(size).unwrap_or(input.meta.numel() / known.max(1));
        let result = TensorType::dynamic(Meta::new(input.meta.dtype(), &sizes.iter().map(bound).collect::<Vec<_>>())?);
        let node = append_call(self.0, Op::Reshape.name(), args.into(), vec![result.into()]);
        Ok(self.0[node].outputs[0])
    }

    /// `value` as a row for each index of its first dim.
    pub fn flatten(&mut self, value: ValueId) -> Result<ValueId> {
        let input = self.tensor_type(value)?.clone();
        let rows = input.meta.size(0);
        let bound = Meta::new(input.meta.dtype(), &[rows, input.meta.numel() / rows.max(1)])?;
        if input.is_static() {
            return self.call(Op::Reshape.name(), [value.into(), Arg::from_sizes(bound.shape())]);
        }
        let sizes = Arg::Ints(vec![self.size(value, 0), Int::Fixed(-1)]);
        let node =
            append_call(self.0, Op::Reshape.name(), vec![value.into(), sizes], vec![TensorType::dynamic(bound).into()]);
        Ok(self.0[node].outputs[0])
    }

    /// `value`, which has the elements of `like`, in its shape.
    pub fn reshape_like(&mut self, value: ValueId, like: ValueId) -> Result<ValueId> {
        let result = self.tensor_type(like)?.cast(self.meta(value)?.dtype())?;
        let mut sizes = Vec::new();
        for (dim, size) in result.dims().iter().enumerate() {
            sizes.push(size.as_fixed().map_or_else(|| self.size(like, dim), |size| Int::Fixed(size as i64)));
        }
        let node = append_call(self.0, Op::Reshape.name(), vec![value.into(), Arg::Ints(sizes)], vec![result.into()]);
        Ok(self.0[node].outputs[0])
    }

    fn size(&mut self, value: ValueId, dim: usize) -> Int {
        let result = Type::Scalar { example: 0.into(), size: None };
        let node = append_call(self.0, Op::SymSize.name(), vec![value.into(), Arg::from_int(dim as i64)], vec![result]);
        Int::Value(self.0[node].outputs[0])
    }

    pub fn clamp(&mut self, value: ValueId, [low, high]: [f32; 2]) -> Result<ValueId> {
        let bound = |bound: f32| if bound.is_finite() { Arg::from_float(bound.into()) } else { Arg::None };
        if !low.is_finite() && !high.is_finite() {
            return Ok(value);
        }
        self.call(Op::Clamp.name(), [value.into(), bound(low), bound(high)])
    }

    /// `before` and `after` are for each of the last dims.
    pub fn pad(&mut self, value: ValueId, before: &[usize], after: &[usize], fill: f32) -> Result<ValueId> {
        let amounts: Vec<usize> =
            before.iter().zip(after).rev().flat_map(|(&before, &after)| [before, after]).collect();
        self.call(Op::Pad.name(), [value.into(), Arg::from_sizes(&amounts), Arg::from_float(fill.into())])
    }
}

/// A `ScalarType` argument.
pub fn dtype_arg(dtype: DType) -> Arg<'static> {
    Arg::from_int(dtype.scalar_type().into())
}
