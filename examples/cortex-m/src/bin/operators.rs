//! Calls the nine core operators by name, and logs a refused call.

#![no_std]
#![no_main]

use rushlight::Value::{self, Bool, Int, Ints, None, Out};
use rushlight::{Context, Element, Kernel, Registry, Result, Tensor, TensorMut};
use rushlight_cortex_m::finish;

static KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/operators.rs"));

#[cortex_m_rt::entry]
fn main() -> ! {
    finish(call_all().map(|()| true))
}

fn call_all() -> Result<()> {
    let mut registry = Registry::new();
    registry.add_table(KERNELS)?;
    let mut scratch = [0; 4096];
    let context = &mut Context::new().with_scratch(&mut scratch);
    let mut call = |name: &str, args: &mut [Value<'_, '_>]| {
        defmt::info!("{=str}", name);
        registry.call(name, context, args)
    };

    let x = &Tensor::new(&[7i32, 0, 7], &[3])?;
    let counts = &Tensor::new(&[2i64, 0, 1], &[3])?;
    let mut words = [0i32; 8];
    let mut longs = [0i64; 8];
    let values = &mut TensorMut::bounded(&mut words);
    let indices = &mut TensorMut::bounded(&mut longs);

    call("aten::repeat.out", &mut [x.into(), Ints(&[2]), Out(values)])?;
    expect(values, &[7i32, 0, 7, 7, 0, 7]);
    call("aten::repeat_interleave.Tensor_out", &mut [counts.into(), None, Out(indices)])?;
    expect(indices, &[0i64, 0, 2]);
    call("rushlight::repeat_interleave.self_Tensor_out", &mut [x.into(), counts.into(), None, None, Out(values)])?;
    expect(values, &[7i32, 7, 7]);
    call("rushlight::repeat_interleave.self_int_out", &mut [x.into(), Int(2), None, None, Out(values)])?;
    expect(values, &[7i32, 7, 0, 0, 7, 7]);
    call("rushlight::repeat_interleave_backward.out", &mut [x.into(), counts.into(), Int(0), Int(3), Out(values)])?;
    expect(values, &[7i32, 0, 7]);
    call("aten::index_select.out", &mut [x.into(), Int(0), counts.into(), Out(values)])?;
    expect(values, &[7i32, 7, 0]);
    call("aten::nonzero.out", &mut [x.into(), Out(indices)])?;
    expect(indices, &[0i64, 2]);
    call("aten::nonzero_static.out", &mut [x.into(), Int(3), Int(-1), Out(indices)])?;
    expect(indices, &[0i64, 2, -1]);
    call("aten::mode.values", &mut [x.into(), Int(0), Bool(false), Out(values), Out(indices)])?;
    expect(values, &[7i32]);
    expect(indices, &[2i64]);

    // This needs more room than `values` has. The refusal is logged.
    defmt::assert!(call("aten::repeat.out", &mut [x.into(), Ints(&[3]), Out(values)]).is_err());
    Ok(())
}

fn expect<T: Element + PartialEq>(out: &TensorMut<'_>, wanted: &[T]) {
    if !out.data::<T>().is_ok_and(|got| got == wanted) {
        finish(Ok(false));
    }
}
