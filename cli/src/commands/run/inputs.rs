//! A method's inputs, from files and literals.

use anyhow::{Result, bail};
use rushlight::{Meta, OwnedTensor, Port, Scalar, Value};

use crate::engine::device::{Backend, Memory};
use crate::formats::{files, literal};
use crate::host;

/// One call's inputs.
pub struct Inputs(Vec<Input>);

enum Input {
    /// On the device that runs the method.
    Tensor(Box<(Meta, Memory)>),
    Scalar(Scalar),
    Str(String),
    None,
}

impl Inputs {
    /// Inputs past the method's are read as tensors, and left for it to refuse.
    pub fn read(texts: &[String], ports: &[Port<'_>], backend: &Backend) -> Result<Self> {
        let read = |(position, text): (usize, &String)| Input::read(text, ports.get(position), backend);
        texts.iter().enumerate().map(read).collect::<Result<_>>().map(Self)
    }

    pub fn lend<R>(&self, work: impl FnOnce(&[Value<'_, '_>]) -> R) -> Result<R> {
        let views = self.0.iter().map(|input| match input {
            Input::Tensor(placed) => placed.1.tensor(placed.0, 0..placed.0.nbytes()).map(Some),
            _ => Ok(None),
        });
        let views = views.collect::<Result<Vec<_>, _>>()?;
        let values = self.0.iter().zip(&views).map(|(input, view)| match input {
            Input::Scalar(number) => (*number).into(),
            Input::Str(text) => Value::Str(text),
            Input::Tensor(_) | Input::None => view.as_ref().into(),
        });
        Ok(work(&values.collect::<Vec<_>>()))
    }
}

impl Input {
    fn read(text: &str, port: Option<&Port<'_>>, backend: &Backend) -> Result<Self> {
        let is_file = files::names_tensor(text) || std::path::Path::new(text).exists();
        let tensor = || if is_file { files::read(text) } else { literal::tensor(&literal::parse(text)?) };
        let place = |tensor: OwnedTensor| anyhow::Ok(Self::Tensor(Box::new((*tensor, backend.adopt(tensor)?))));
        Ok(match port.map(|port| (port.meta(), port.scalar())) {
            Some((None, Some(_))) if is_file => match tensor()? {
                tensor if tensor.numel() == 1 => Self::Scalar(host::read_number(tensor.dtype(), tensor.bytes())),
                tensor => bail!("{text}: holds {}, but the input is a single number", *tensor),
            },
            Some((None, Some(_))) => Self::Scalar(literal::number(&literal::parse(text)?)?),
            Some((None, None)) if text == "None" => Self::None,
            Some((None, None)) => Self::Str(text.into()),
            // Files are in C order, whatever the method's, and an unplanned input is read where it lies.
            Some((Some(meta), _)) if !meta.is_contiguous() => match tensor()? {
                tensor if tensor.rank() != meta.rank() => place(tensor)?,
                tensor => place(OwnedTensor::reordered(&tensor.as_tensor(), meta.dim_order())?)?,
            },
            _ => place(tensor()?)?,
        })
    }
}
