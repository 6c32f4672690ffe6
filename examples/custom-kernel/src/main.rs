//! Scales a vector with an operator of its own, then finds its non-zeros with a built-in one.

mod kernels;

use rushlight::{Context, Kernel, Registry, Result, Tensor, TensorMut};

static KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

fn main() -> Result<()> {
    let mut registry = Registry::new();
    registry.add_table(KERNELS)?;
    let context = &mut Context::new();

    let input = Tensor::new(&[0.0f32, 1.5, 0.0, -2.0], &[4])?;
    let mut memory = [0.0f32; 4];
    let mut scaled = TensorMut::bounded(&mut memory);
    registry.call("example::scale.out", context, &mut [(&input).into(), 10.0.into(), (&mut scaled).into()])?;

    let mut memory = [0i64; 4];
    let mut found = TensorMut::bounded(&mut memory);
    registry.call("aten::nonzero.out", context, &mut [(&scaled.as_tensor()).into(), (&mut found).into()])?;
    println!("{:?} is non-zero at {:?}", scaled.data::<f32>()?, found.data::<i64>()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use rushlight::{DType, Device, ErrorKind, Meta, Value};

    use super::*;

    #[test]
    fn the_table_has_only_what_was_named() {
        let names: Vec<_> = KERNELS.iter().map(Kernel::name).collect();
        assert_eq!(names, ["aten::nonzero.out", "aten::repeat.out", "example::scale.out"]);

        let input = Tensor::new(&[1i32], &[1]).unwrap();
        let mut memory = [0i64];
        let mut out = TensorMut::bounded(&mut memory);
        let args = &mut [(&input).into(), (&mut out).into()];
        let error = KERNELS[0].call(&mut Context::new(), args).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OperatorMissing);
        assert_eq!(error.to_string(), "aten::nonzero.out: `self` is int32, but this build has only float32");
    }

    #[test]
    fn a_keyed_kernel_overrides_the_built_in_one_where_it_matches() {
        let mut registry = rushlight::registry();
        registry.add(&KERNELS[1]).unwrap();
        for (shape, overridden) in [(&[2][..], true), (&[1, 2], false)] {
            let input = Tensor::new(&[1i32, 2], shape).unwrap();
            let mut memory = [0i32; 4];
            let mut out = TensorMut::bounded(&mut memory);
            let args = &mut [(&input).into(), Value::Ints(&[1, 2]), (&mut out).into()];
            let kernel = registry.resolve("aten::repeat.out", args).unwrap();
            assert_eq!(std::ptr::eq(kernel, &KERNELS[1]), overridden);
            kernel.call(&mut Context::new(), args).unwrap();
            assert_eq!((out.shape(), out.data::<i32>().unwrap()), (&[1, 4][..], &[1, 2, 1, 2][..]));
        }
    }

    #[test]
    fn its_own_check_answers_requirements() {
        let input = Tensor::placeholder(Meta::new(DType::F32, &[3, 5]).unwrap());
        let mut out = TensorMut::placeholder(Device::Cpu);
        KERNELS[2].requirements(&mut Context::new(), &mut [(&input).into(), 2.0.into(), (&mut out).into()]).unwrap();
        assert_eq!(out.meta(), input.meta());

        let refusal =
            KERNELS[2].requirements(&mut Context::new(), &mut [(&input).into(), f64::NAN.into(), (&mut out).into()]);
        assert_eq!(refusal.unwrap_err().to_string(), "example::scale.out: `factor` must be finite, but is NaN");
    }
}
