//! `mm`, `bmm`, `addmm` and `linear`, which share a plan.

use crate::internal::prelude::*;
use crate::ops::{require_broadcasts_to, require_dtype, require_rank};
use crate::tensor::Shape;
use crate::{DTypeSet, Error, MAX_RANK, Result, Scalar, Tensor, TensorMut};

/// A or B. Its outer dim is the one that is not K: M for A, and N for B.
pub struct MatmulOperand<'a> {
    pub tensor: &'a Tensor<'a>,
    pub batch_stride: usize,
    pub outer_stride: usize,
    pub k_stride: usize,
}

/// `beta * addend + alpha * a * b`, for each batch, into a contiguous output.
pub struct Matmul<'a> {
    pub a: MatmulOperand<'a>,
    pub b: MatmulOperand<'a>,
    pub batches: usize,
    /// M, N and K.
    pub shape: [usize; 3],
    /// The dims of the output that make up its rows.
    pub row_shape: Shape,
    /// Broadcasts to `row_shape` and the columns. There is none if `beta` is 0, so its NaNs don't spread.
    pub addend: Option<&'a Tensor<'a>>,
    pub alpha: Scalar,
    pub beta: Scalar,
}

impl<'a> MatmulOperand<'a> {
    fn new(tensor: &'a Tensor<'a>, outer_dim: usize, k_dim: usize) -> Self {
        Self {
            tensor,
            batch_stride: tensor.stride(0),
            outer_stride: tensor.stride(outer_dim),
            k_stride: tensor.stride(k_dim),
        }
    }
}

impl<'a> Matmul<'a> {
    /// `name` is B's, which is `b_k` by `n`.
    fn new(
        a: MatmulOperand<'a>,
        name: &'static str,
        b: MatmulOperand<'a>,
        row_shape: &[usize],
        [n, b_k]: [usize; 2],
    ) -> Result<Self> {
        require_dtype(name, b.tensor, DTypeSet::of(&[a.tensor.dtype()]))?;
        let k = a.tensor.shape().last().copied().unwrap_or(1);
        if b_k != k {
            let error = Error::invalid(name, "has size {} in the dim that is summed, but the other factor has {}");
            return Err(error.with(b_k).with(k));
        }
        let shape = [row_shape.iter().product(), n, k];
        let row_shape = Shape::from_slice(row_shape)?;
        Ok(Self { a, b, batches: 1, shape, row_shape, addend: None, alpha: Scalar::Int(1), beta: Scalar::Int(1) })
    }

    fn of_matrices([a_name, b_name]: [&'static str; 2], a: &'a Tensor<'a>, b: &'a Tensor<'a>) -> Result<Self> {
        require_rank(a_name, a, 2..=2)?;
        require_rank(b_name, b, 2..=2)?;
        Self::new(
            MatmulOperand::new(a, 0, 1),
            b_name,
            MatmulOperand::new(b, 1, 0),
            &[a.size(0)],
            [b.size(1), b.size(0)],
        )
    }

    fn require_addend(&self, name: &'static str, addend: &Tensor<'_>, shape: &[usize]) -> Result<()> {
        require_dtype(name, addend, DTypeSet::of(&[self.a.tensor.dtype()]))?;
        require_broadcasts_to(name, addend.shape(), shape)
    }
}

pub fn mm_out<'a>(input: &'a Tensor<'a>, mat2: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Matmul<'a>> {
    let plan = Matmul::of_matrices(["self", "mat2"], input, mat2)?;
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
) -> Result<Matmul<'a>> {
    let mut plan = Matmul::of_matrices(["mat1", "mat2"], mat1, mat2)?;
    plan.require_addend("self", input, &plan.shape[..2])?;
    out.prepare(input.dtype(), &plan.shape[..2])?;
    // With nothing to scale, A and B are not read, so their NaNs don't spread either.
    if alpha.to_bool() && plan.shape[2] > 0 {
        plan.alpha = alpha;
    } else {
        plan.shape[2] = 0;
    }
    Ok(Matmul { addend: beta.to_bool().then_some(input), beta, ..plan })
}

pub fn bmm_out<'a>(input: &'a Tensor<'a>, mat2: &'a Tensor<'a>, out: &mut TensorMut<'_>) -> Result<Matmul<'a>> {
    require_rank("self", input, 3..=3)?;
    require_rank("mat2", mat2, 3..=3)?;
    let (batches, rows, columns) = (input.size(0), input.size(1), mat2.size(2));
    if mat2.size(0) != batches {
        return Err(Error::invalid("mat2", "has {} matrices, but `self` has {}").with(mat2.size(0)).with(batches));
    }
    let plan = Matmul::new(
        MatmulOperand::new(input, 1, 2),
        "mat2",
        MatmulOperand::new(mat2, 2, 1),
        &[rows],
        [columns, mat2.size(1)],
    )?;
    out.prepare(input.dtype(), &[batches, rows, columns])?;
    Ok(Matmul { batches, ..plan })
}

pub fn linear_out<'a>(
    input: &'a Tensor<'a>,
    weight: &'a Tensor<'a>,
    bias: Option<&'a Tensor<'a>>,
    out: &mut TensorMut<'_>,
) -> Result<Matmul<'a>> {
    require_rank("input", input, 1..=MAX_RANK)?;
    require_rank("weight", weight, 1..=2)?;
    let last = input.rank() - 1;
    let is_vector = weight.rank() == 1;
    let a = MatmulOperand { tensor: input, batch_stride: 0, outer_stride: input.size(last), k_stride: 1 };
    let (b, sizes) = match is_vector {
        true => (MatmulOperand::new(weight, 1, 0), [1, weight.size(0)]),
        false => (MatmulOperand::new(weight, 0, 1), [weight.size(0), weight.size(1)]),
    };
    let plan = Matmul::new(a, "weight", b, &input.shape()[..last], sizes)?;
    let shape = if is_vector { plan.row_shape } else { input.sizes().replaced(last, weight.size(0)) };
    if let Some(bias) = bias {
        if is_vector && bias.numel() != 1 {
            return Err(Error::invalid("bias", "has {} elements, but a 1-d `weight` takes one").with(bias.numel()));
        }
        plan.require_addend("bias", bias, &shape)?;
    }
    out.prepare(input.dtype(), &shape)?;
    Ok(Matmul { addend: bias, ..plan })
}
