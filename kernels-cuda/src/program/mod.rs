//! A whole method on the GPU. The runtime's executor keeps the shapes and the order of the steps, and this the data.

mod host;
mod memory;
mod operands;
mod stepper;
mod stretches;

pub use host::runs_on_host;
use memory::Memory;
use rushlight_runtime::internal::{Accelerator, glue};
use rushlight_runtime::{Context, Executor, Instruction, Observer, Outputs, Result, Value};
use stepper::{Mode, Stepper, Workspace, bits};
use stretches::{Key, Stretches};

use crate::Gpu;

/// A longer stretch, such as a long loop, is cut into several graphs.
const MOST_STEPS: u64 = 8192;

/// All that a method has on a GPU.
pub struct Resident {
    /// First, so that the graphs go before the memory that they use.
    stretches: Stretches,
    workspace: Workspace,
    memory: Memory,
    recorder: Gpu,
}

/// How far a run has got.
struct Progress<'a, 'm> {
    executor: &'a mut Executor<'m>,
    next: usize,
    executed: u64,
}

impl Progress<'_, '_> {
    fn is_over(&self) -> bool {
        self.executor.instruction(self.next).is_none()
    }

    fn step(&mut self, stepper: &mut Stepper<'_, '_>) -> Result<()> {
        stepper.gpu.set_instruction(self.next);
        (self.next, self.executed) = (self.executor.step(self.next, self.executed, stepper)?, self.executed + 1);
        Ok(())
    }

    fn steps(&mut self, count: u64, stepper: &mut Stepper<'_, '_>) -> Result<()> {
        (0..count).try_for_each(|_| self.step(stepper))
    }
}

impl Resident {
    /// Uploads a method whose executor has been [moved](Executor::move_to) to CUDA.
    pub fn new(gpu: &Gpu, executor: &mut Executor<'_>) -> Result<Self> {
        let mut memory = Memory::new(gpu.share(), executor)?;
        memory.reset(executor)?;
        Ok(Self { stretches: Stretches::default(), workspace: Workspace::new(gpu)?, memory, recorder: gpu.recorder()? })
    }

    /// Puts mutable state back as it was after loading.
    pub fn reset(&mut self, executor: &mut Executor<'_>) -> Result<()> {
        self.memory.reset(executor)
    }

    /// Runs the method, and waits for it. An observed run waits for each kernel too, and uses no graph.
    pub fn run<'r>(
        &'r mut self,
        executor: &'r mut Executor<'_>,
        context: &mut Context<'_>,
        inputs: &[Value<'_, '_>],
        observer: Option<&mut dyn Observer>,
    ) -> Result<Outputs<'r>> {
        let queued = executor.begin(inputs, &mut |input, site| self.memory.put(input, site)).and_then(|()| {
            let progress = &mut Progress { executor, next: 0, executed: 0 };
            match observer {
                Some(observer) => self.run_observed(progress, context, observer),
                None => self.run_stretches(progress, context, first_key(inputs)),
            }
        });
        // A fault on the GPU came before whatever the host has met since.
        self.memory.gpu.finish().and(queued)?;
        Ok(executor.end(&self.memory))
    }

    fn run_observed(
        &mut self,
        progress: &mut Progress<'_, '_>,
        context: &mut Context<'_>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (memory, workspace) = (&self.memory, &mut self.workspace);
        let stepper = &mut Stepper { mode: Mode::Run, gpu: &memory.gpu, memory, workspace, context, findings: None };
        while !progress.is_over() {
            let index = progress.next;
            let call = |executor: &Executor<'_>, hook: &mut dyn FnMut(&Instruction<'_>)| {
                executor.instruction(index).iter().filter(|each| each.kernel().is_some()).for_each(hook);
            };
            call(progress.executor, &mut |instruction| observer.before(instruction));
            progress.step(stepper)?;
            memory.gpu.finish()?;
            call(progress.executor, &mut |instruction| observer.after(instruction));
        }
        Ok(())
    }

    fn run_stretches(
        &mut self,
        progress: &mut Progress<'_, '_>,
        context: &mut Context<'_>,
        mut key: Key,
    ) -> Result<()> {
        let (memory, workspace) = (&self.memory, &mut self.workspace);
        let stepper = &mut Stepper { mode: Mode::Run, gpu: &memory.gpu, memory, workspace, context, findings: None };
        while !progress.is_over() {
            if std::mem::take(&mut stepper.workspace.has_moved) {
                self.stretches.drop_graphs();
            }
            let Some(stretch) = self.stretches.get(&key) else {
                let start = progress.executed;
                while stepper.findings.is_none() && !progress.is_over() && progress.executed - start < MOST_STEPS {
                    progress.step(stepper)?;
                }
                let has_waited = stepper.findings.is_some();
                let number = self.stretches.add(key, progress.executed - start - u64::from(has_waited), has_waited);
                key = (number, stepper.findings.take().unwrap_or_default());
                continue;
            };
            if let Some(graph) = &stretch.graph {
                // The host works out the shapes while the GPU runs.
                memory.gpu.replay(graph)?;
                stepper.mode = Mode::Follow;
                progress.steps(stretch.steps, stepper)?;
            } else if stretch.steps > 0 {
                (stepper.mode, stepper.gpu) = (Mode::Record, &self.recorder);
                let graph = self.recorder.record(|| progress.steps(stretch.steps, stepper))?;
                let graph = graph.ok_or_else(|| crate::error::unavailable("capturing a CUDA graph failed"))?;
                memory.gpu.replay(stretch.graph.insert(graph))?;
            }
            (stepper.mode, stepper.gpu) = (Mode::Run, &memory.gpu);
            progress.steps(stretch.ends_in_wait.into(), stepper)?;
            key = (stretch.number, stepper.findings.take().unwrap_or_default());
        }
        Ok(())
    }
}

fn first_key(inputs: &[Value<'_, '_>]) -> Key {
    let sizes = inputs.iter().filter_map(Value::meta).flat_map(|meta| meta.shape()).map(|&size| size as u64);
    (0, sizes.chain(inputs.iter().filter_map(glue::scalar).map(bits)).collect())
}
