//! Recording and replaying graphs, which only programs do.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rushlight_runtime::{DType, Meta, Result};

use super::{Buffer, Gpu};
use crate::typed::neg_out;

fn negate(gpu: &Gpu, input: &Buffer, out: &mut Buffer) -> Result<()> {
    let meta = Meta::new(DType::I64, &[1])?;
    neg_out(&mut gpu.context(), &input.tensor(meta)?, &mut out.tensor_mut(meta)?)
}

fn value(gpu: &Gpu, buffer: &Buffer) -> Result<i64> {
    let mut value = [0];
    gpu.read(buffer, 0, &mut value)?;
    Ok(value[0])
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_waits_for_the_call_that_another_thread_is_queueing() -> Result<()> {
    let gpu = &Gpu::open(0)?;
    let recorder = gpu.recorder()?;
    let (input, mut out) = (gpu.upload(&[5i64])?, gpu.upload(&[0i64])?);
    let graph = recorder.record(|| negate(&recorder, &input, &mut out))?.unwrap();
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let call = gpu.queue();
        scope.spawn(move || sender.send(gpu.replay(&graph)));
        assert!(receiver.recv_timeout(Duration::from_millis(200)).is_err());
        drop(call);
        receiver.recv().unwrap()
    })?;
    assert_eq!(value(gpu, &out)?, -5);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_broken_capture_runs_nothing_and_the_next_one_works() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let recorder = gpu.recorder()?;
    let (input, mut out) = (gpu.upload(&[5i64])?, gpu.upload(&[0i64])?);
    let broken = recorder.record(|| {
        negate(&recorder, &input, &mut out)?;
        // Waiting for a capturing stream breaks its capture, as waiting for the device does, but no other test's.
        assert!(recorder.launch_stream().wait().is_err());
        negate(&recorder, &input, &mut out)
    })?;
    assert!(broken.is_none());
    assert_eq!(value(&gpu, &out)?, 0);

    gpu.replay(&recorder.record(|| negate(&recorder, &input, &mut out))?.unwrap())?;
    assert_eq!(value(&gpu, &out)?, -5);
    Ok(())
}
