//! `mm`, `bmm`, `addmm` and `linear`, which share a plan.

use crate::ops::{require_broadcasts_to, require_dtype, require_rank};
use crate::tensor::Shape;
use crate::{DTypeSet, Error, MAX_RANK, Result, Scalar, Tensor, TensorMut};

/// A factor, as lines of terms: the rows of the left one, or the columns of the right.
pub struct Side<'a> {
    pub tensor: &'a Tensor<'a>,
    pub batch_stride: usize,
    pub line_stride: usize,
    pub term_stride: usize,
}

/// `beta * addend + alpha * left * right`, for each batch, into a contiguous output.
pub struct MatrixProduct<'a> {
    pub left: Side<'a>,
    pub right: Side<'a>,
    pub batches: usize,
    /// Rows, columns and depth.
    pub shape: [usize; 3],
    /// The dims of the output that make up its rows.
    pub row_shape: Shape,
    /// Broadcasts to `row_shape` and the columns. There is none if `beta` is 0, so its NaNs don't spread.
    pub addend: Option<&'a Tensor<'a>>,
    pub alpha: Scalar,
    pub beta: Scalar,
}

impl<'a> Side<'a> {
    fn new(tensor: &'a Tensor<'a>, line: usize, term: usize) -> Self {
        Self {
            tensor,
            batch_stride: tensor.stride(0),
            line_stride: tensor.stride(line),
            term_stride: tensor.stride(term),
        }
    }
}

impl<'a> MatrixProduct<'a> {
    /// `name` is the right factor's, which has `columns` lines of `terms`.
    fn new(
        left: Side<'a>,
        name: &'static str,
        right: Side<'a>,
        row_shape: &[usize],
        [columns, terms]: [usize; 2],
    ) -> Result<Self> {
        require_dtype(name, right.tensor, DTypeSet::of(&[left.tensor.dtype()]))?;
        let depth = left.tensor.shape().last().copied().unwrap_or(1);
        if terms != depth {
            let error = Error::invalid(name, "has size {} in the dim that is summed, but the other factor has {}");
            return Err(error.with(terms).with(depth));
        }
        let (shape, row_shape) = ([row_shape.iter().product(), columns, depth], Shape::from_slice(row_shape)?);
        Ok(Self {
            left,
            right,
            batches: 1,
            shape,
            row_shape,
            addend: None,
            alpha: Scalar::Int(1),
            beta: Scalar::Int(1),
        })
    }

    fn of_matrices(
        [left_name, right_name]: [&'static str; 2],
        left: &'a Tensor<'a>,
        right: &'a Tensor<'a>,
    ) -> Result<Self> {
        require_rank(left_name, left, 2..=2)?;
        require_rank(right_name, right, 2..=2)?;
        Self::new(
            Side::new(left, 0, 1),
            right_name,
            Side::new(right, 1, 0),
            &[left.size(0)],
            [right.size(1), right.size(0)],
        )
    }

    fn require_addend(&self, name: &'static str, addend: &Tensor<'_>, shape: &[usize]) -> Result<()> {
        require_dtype(name, addend, DTypeSet::of(&[self.left.tensor.dtype()]))?;
        require_broadcasts_to(name, addend.shape(), shape)
    }
}

pub fn mm_out<'a>(input: &'a Tensor<'a>, mat2: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<MatrixProduct<'a>> {
    let plan = MatrixProduct::of_matrices(["self", "mat2"], input, mat2)?;
    out.prepare(input.dtype(), &plan.shape[..2])?;
    Ok(plan)
}

pub fn addmm_out<'a>(
    input: &'a Tensor<'a>,
    mat1: &'a Tensor<'a>,
    mat2: &'a Tensor<'a>,
    beta: Scalar,
    alpha: Scalar,
    out: &mut TensorMut<'_>,
) -> Result<MatrixProduct<'a>> {
    let mut plan = MatrixProduct::of_matrices(["mat1", "mat2"], mat1, mat2)?;
    plan.require_addend("self", input, &plan.shape[..2])?;
    out.prepare(input.dtype(), &plan.shape[..2])?;
    // With nothing to scale, the factors are not read, so their NaNs don't spread either.
    if alpha.to_bool() && plan.shape[2] > 0 {
        plan.alpha = alpha;
    } else {
        plan.shape[2] = 0;
    }
    Ok(MatrixProduct { addend: beta.to_bool().then_some(input), beta, ..plan })
}

pub fn bmm_out<'a>(input: &'a Tensor<'a>, mat2: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<MatrixProduct<'a>> {
    require_rank("self", input, 3..=3)?;
    require_rank("mat2", mat2, 3..=3)?;
    let (batches, rows, columns) = (input.size(0), input.size(1), mat2.size(2));
    if mat2.size(0) != batches {
        return Err(Error::invalid("mat2", "has {} matrices, but `self` has {}").with(mat2.size(0)).with(batches));
    }
    let plan =
        MatrixProduct::new(Side::new(input, 1, 2), "mat2", Side::new(mat2, 2, 1), &[rows], [columns, mat2.size(1)])?;
    out.prepare(input.dtype(), &[batches, rows, columns])?;
    Ok(MatrixProduct { batches, ..plan })
}

pub fn linear_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<MatrixProduct<'a>> {
    require_rank("input", input, 1..=MAX_RANK)?;
    require_rank("weight", weight, 1..=2)?;
    let (last, is_vector) = (input.rank() - 1, weight.rank() == 1);
    let left = Side { tensor: input, batch_stride: 0, line_stride: input.size(last), term_stride: 1 };
    let (right, sizes) = match is_vector {
        true => (Side::new(weight, 1, 0), [1, weight.size(0)]),
        false => (Side::new(weight, 0, 1), [weight.size(0), weight.size(1)]),
    };
    let plan = MatrixProduct::new(left, "weight", right, &input.shape()[..last], sizes)?;
    let shape = if is_vector { plan.row_shape } else { input.sizes().replaced(last, weight.size(0)) };
    if let Some(bias) = bias {
        if is_vector && bias.numel() != 1 {
            return Err(Error::invalid("bias", "has {} elements, but a 1-d `weight` takes one").with(bias.numel()));
        }
        plan.require_addend("bias", bias, &shape)?;
    }
    out.prepare(input.dtype(), &shape)?;
    Ok(MatrixProduct { addend: bias, ..plan })
}
