//! The firmware around a compiled model, and the two files through which it talks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rushlight::OwnedTensor;
use rushlight_compile::{Module, Port};
use rushlight_emulator::{Board, output_of, repository};

/// What ends the list of a run's layers.
const NO_LAYER: u64 = u64::MAX;

/// What the firmware wrote.
pub struct Report {
    pub flash_bytes: u64,
    pub static_bytes: u64,
    pub runs: Vec<Run>,
}

pub struct Run {
    /// Each layer that ran, and its instructions, if they were asked for.
    pub layers: Vec<(usize, u64)>,
    pub instructions: u64,
    pub stack_bytes: u64,
    pub outputs: Vec<OwnedTensor>,
    pub shared_state: Vec<u8>,
}

/// The state that a sample starts from.
pub enum Start<'a> {
    /// What the method's last sample left.
    Kept,
    Reset,
    /// The same as `Kept`, but for the shared state, which another method left.
    Shared(&'a [u8]),
}

impl Start<'_> {
    /// What goes before the sample's tensors in the firmware's inputs.
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Kept => b"K".into(),
            Self::Reset => b"R".into(),
            Self::Shared(state) => [b"S", *state].concat(),
        }
    }
}

/// Writes a crate around the one in `folder/model`, with the binaries `with_model` and `no_model`.
pub fn write(folder: &Path, module: &Module, by_layer: bool) -> Result<()> {
    let main = |accessor: &dyn Fn(&Port) -> &str| {
        let calls = |call: &str, ports: &[Port]| -> String {
            ports.iter().map(|port| format!("{call}(arena.{}());", accessor(port))).collect()
        };
        include_str!("harness.rs.in")
            .replace("@by_layer@", &by_layer.to_string())
            .replace("@read@", &calls("inputs.read", module.inputs()))
            .replace("@write@", &calls("outputs.write", module.outputs()))
    };
    let board = serde_json::to_string(&repository().join("benches/board"))?;
    let manifest = format!(
        "[package]\nname = \"harness\"\nedition = \"2024\"\n\n[workspace]\n\n\
        [dependencies]\nboard = {{ path = {board} }}\nmodel = {{ path = \"model\" }}\n\n\
        [profile.release]\nopt-level = \"s\"\nlto = \"fat\"\ncodegen-units = 1\n"
    );
    fs::create_dir_all(folder.join("src/bin"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("Cargo.lock"), fs::read(repository().join("Cargo.lock"))?)?;
    fs::write(folder.join("src/bin/with_model.rs"), main(&Port::name))?;
    fs::write(folder.join("src/bin/no_model.rs"), main(&|_| "port") + include_str!("no_model.rs.in"))?;
    Ok(())
}

/// Builds a binary, and runs it on `inputs`: for each sample, its [`Start`] and then its tensors' bytes.
pub fn run(board: &Board, folder: &Path, binary: &str, inputs: &[u8], module: &Module) -> Result<(PathBuf, Report)> {
    let firmware = board.build(folder, binary)?;
    fs::write(folder.join("inputs"), inputs)?;
    output_of(&mut board.qemu(&firmware, folder))?;
    let file = fs::read(folder.join("outputs"))?;
    let rest = &mut file.as_slice();
    let mut report = Report { flash_bytes: number(rest)?, static_bytes: number(rest)?, runs: Vec::new() };
    while !rest.is_empty() {
        let mut layers = Vec::new();
        while let layer = number(rest)?
            && layer != NO_LAYER
        {
            layers.push((layer as usize, board.instructions(number(rest)?)));
        }
        let instructions = board.instructions(number(rest)?);
        let stack_bytes = number(rest)?;
        let outputs = module.outputs().iter().map(|port| tensor(rest, port)).collect::<Result<_>>()?;
        let shared_state = take(rest, module.shared_state_bytes())?.to_vec();
        report.runs.push(Run { layers, instructions, stack_bytes, outputs, shared_state });
    }
    Ok((firmware, report))
}

fn take<'a>(rest: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    rest.split_off(..len).context("the firmware wrote too little")
}

fn number(rest: &mut &[u8]) -> Result<u64> {
    Ok(u64::from_le_bytes(take(rest, size_of::<u64>())?.try_into()?))
}

fn tensor(rest: &mut &[u8], port: &Port) -> Result<OwnedTensor> {
    let mut tensor = OwnedTensor::zeros(*port.meta())?;
    tensor.bytes_mut().copy_from_slice(take(rest, port.meta().nbytes())?);
    Ok(OwnedTensor::contiguous(&tensor.as_tensor())?)
}
