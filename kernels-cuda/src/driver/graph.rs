//! CUDA graphs: launches that are recorded once, and then queued together.

#![allow(unsafe_code)]

use std::ptr;
use std::sync::Arc;

use cudarc::driver::{result as api, sys};
use rushlight_runtime::Result;

use super::device::failed;
use super::stream::Stream;

pub struct Graph {
    handle: sys::CUgraphExec,
    stream: Arc<Stream>,
}

// SAFETY: the driver's handles work on any thread.
unsafe impl Send for Graph {}

impl Graph {
    /// Captures, for `stream`, what `work` launches on `recorder`, which nothing else may use meanwhile. Nothing runs.
    ///
    /// `None` says that the capture failed, as it does when any thread synchronises the device. `work` may then have
    /// stopped early or never begun, and its error is the capture's doing. `recorder` can be used again either way.
    pub fn record(stream: &Arc<Stream>, recorder: &Stream, work: impl FnOnce() -> Result<()>) -> Result<Option<Self>> {
        recorder.bind()?;
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is alive.
        if unsafe { api::stream::begin_capture(recorder.handle(), mode) }.is_err() {
            return Ok(None);
        }
        let outcome = work();
        let mut handle = ptr::null_mut();
        // SAFETY: the stream is capturing. The executable graph is a copy, so the captured one may go.
        let made = unsafe {
            api::stream::end_capture(recorder.handle()).and_then(|graph| {
                let made = sys::cuGraphInstantiateWithFlags(&mut handle, graph, 0).result();
                let _ = api::graph::destroy(graph);
                made
            })
        };
        if made.is_err() {
            return Ok(None);
        }
        let graph = Self { handle, stream: stream.clone() };
        outcome.map(|()| Some(graph))
    }

    /// The memory and the kernels that it was recorded with must still be there.
    pub fn launch(&self) -> Result<()> {
        self.stream.bind()?;
        // SAFETY: the graph and the stream are alive.
        unsafe { api::graph::launch(self.handle, self.stream.handle()) }.map_err(failed)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _ = self.stream.bind();
        // SAFETY: this is the graph's only owner. The driver lets a launch that is under way finish.
        let _ = unsafe { api::graph::exec_destroy(self.handle) };
    }
}
