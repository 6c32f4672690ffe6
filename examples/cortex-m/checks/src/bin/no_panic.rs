//! A proof that this code can't panic: the panic handler calls a function that does not exist, so the binary links only
//! if the compiler has removed every path to it. The compiler can't see any input. It is never run.

#![no_std]
#![no_main]

use core::hint::black_box;

use rushlight::{Context, Kernel, Meta, Observer, Program, Registry, Result, Tensor, TensorMut};

/// In every dtype.
static CORE_KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/core.rs"));
static CORTEX_M_KERNELS: &[Kernel] = include!(concat!(env!("OUT_DIR"), "/cortex_m.rs"));

mod kws {
    include!(concat!(env!("OUT_DIR"), "/kws.rs"));
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    defmt::info!("{}", run_a_compiled_model());
    black_box((CORE_KERNELS, CORTEX_M_KERNELS));
    for outcome in [make_tensors(), call_by_name(), run_a_program()] {
        defmt::info!("{}", outcome);
    }
}

/// A value that the compiler knows nothing about.
fn unknown<T>() -> T {
    loop {
        if let Some(value) = black_box(None) {
            return value;
        }
    }
}

fn make_tensors() -> Result<()> {
    let meta = Meta::new(unknown(), unknown())?.with_dim_order(unknown())?;
    black_box((Tensor::from_bytes(meta, unknown())?, TensorMut::from_bytes(meta, unknown())?));
    black_box(Tensor::new::<f32>(unknown(), unknown())?.with_dim_order(unknown())?.data::<f32>()?);
    black_box(TensorMut::new::<f32>(unknown(), unknown())?.data_mut::<f32>()?);
    black_box(TensorMut::bounded::<f32>(unknown()).with_dim_order(unknown())?).resize(unknown())
}

fn call_by_name() -> Result<()> {
    let registry: &mut Registry<'_> = unknown();
    registry.add_table(unknown())?;
    black_box(registry.resolve(unknown(), unknown())?.requirements(unknown(), unknown())?);
    registry.call(unknown(), unknown(), unknown())
}

fn run_a_program() -> Result<()> {
    let program = Program::parse(unknown())?.with_data(unknown())?;
    let method = program.method(unknown())?;
    let context = unknown::<&mut Context<'_>>();
    program.method_names().for_each(|name| _ = black_box(name));
    method.inputs().chain(method.outputs()).for_each(|port| _ = black_box(port.meta()));
    method.missing(unknown(), |missing| _ = black_box(missing));
    black_box(method.scratch_size(unknown(), context, unknown())?);

    black_box(method.load_keeping_state(unknown(), unknown(), unknown())?);
    let mut executor = black_box(method.load(unknown(), unknown(), unknown())?);
    let outputs = executor.run(context, unknown(), unknown())?;
    black_box((outputs.tensor(unknown())?, outputs.scalar(unknown()), outputs.str(unknown())));
    black_box(executor.run_observed(context, unknown(), unknown(), unknown::<&mut dyn Observer>())?);
    executor.reset()
}

fn run_a_compiled_model() -> core::result::Result<(), kws::Error> {
    black_box(kws::run(unknown(), unknown())?);
    let arena: &mut kws::Arena = unknown();
    black_box(arena.run_layer(unknown())?);
    arena.reset();
    Ok(())
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn rushlight_may_panic() -> !;
    }
    rushlight_may_panic()
}

/// The real loggers can panic.
#[defmt::global_logger]
struct Logger;

// SAFETY: it has no state to guard.
unsafe impl defmt::Logger for Logger {
    fn acquire() {}

    unsafe fn flush() {}

    unsafe fn release() {}

    unsafe fn write(bytes: &[u8]) {
        black_box(bytes);
    }
}
