//! Results as Python's objects.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rushlight::internal::relayout;
use rushlight::{Device, Meta, Outputs, OwnedTensor, Result, Scalar, Tensor, TensorMut};

use crate::device::Cuda;
use crate::error::OrRaise;
use crate::lent::Lent;

/// Copying fewer bytes takes less time than handing the GIL over.
const LONG_COPY: usize = 64 << 10;

/// Where new arrays come from.
#[derive(Clone, Copy)]
pub struct Framework<'a, 'py> {
    /// Takes a shape and a dtype's name.
    pub empty: &'a Bound<'py, PyAny>,
    pub cuda: Option<&'a Cuda>,
}

impl<'py> Framework<'_, 'py> {
    /// A contiguous array of the dtype and shape of `meta`.
    pub fn allocate(self, meta: &Meta) -> PyResult<(Bound<'py, PyAny>, Lent)> {
        let array = self.empty.call1((PyTuple::new(self.empty.py(), meta.shape())?, meta.dtype().name()))?;
        let lent = Lent::output(&array, self.cuda)?;
        Ok((array, lent))
    }

    pub fn copy_of(self, tensor: &Tensor<'_>) -> PyResult<Bound<'py, PyAny>> {
        let (array, mut lent) = self.allocate(tensor)?;
        let cuda = self.cuda;
        let out = &mut lent.tensor_mut(*lent.meta()).or_raise()?;
        if cuda.is_some() || tensor.nbytes() >= LONG_COPY {
            array.py().detach(|| copy(tensor, out, cuda)).or_raise()?;
        } else {
            copy(tensor, out, cuda).or_raise()?;
        }
        Ok(array)
    }

    /// A lone output as itself, and any other number as a tuple.
    pub fn outputs(self, outputs: &Outputs<'_>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.empty.py();
        let output = |position| match outputs.scalar(position) {
            _ if outputs.is_tensor(position) => self.copy_of(&outputs.tensor(position).or_raise()?),
            Some(scalar) => number(py, scalar),
            None => outputs.str(position).into_bound_py_any(py),
        };
        if outputs.len() == 1 {
            return output(0);
        }
        Ok(PyTuple::new(py, (0..outputs.len()).map(output).collect::<PyResult<Vec<_>>>()?)?.into_any())
    }
}

fn copy(tensor: &Tensor<'_>, out: &mut TensorMut<'_>, cuda: Option<&Cuda>) -> Result<()> {
    match cuda.filter(|_| tensor.device() == Device::Cuda) {
        _ if tensor.is_empty() => Ok(()),
        Some(Cuda { gpu, .. }) if out.device() == Device::Cuda => {
            let context = &mut gpu.context();
            rushlight::cuda::ops::alias_copy_out(context, tensor, out).and(context.finish())
        }
        Some(Cuda { gpu, .. }) if tensor.is_contiguous() => gpu.download(tensor, out.bytes_mut()),
        Some(Cuda { gpu, .. }) => {
            let mut on_host = OwnedTensor::zeros(*tensor.meta())?;
            gpu.download(tensor, on_host.bytes_mut())?;
            copy(&on_host.as_tensor(), out, None)
        }
        None => {
            let meta = *out.meta();
            relayout(tensor, tensor.bytes(), meta.dim_order(), out.bytes_mut());
            Ok(())
        }
    }
}

pub fn number(py: Python<'_>, scalar: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match scalar {
        Scalar::Bool(value) => value.into_bound_py_any(py),
        Scalar::Int(value) => value.into_bound_py_any(py),
        _ => scalar.to_f64().into_bound_py_any(py),
    }
}
