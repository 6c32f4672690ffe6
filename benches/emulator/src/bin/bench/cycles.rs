//! A Cortex-M4's cycles by a simple timing model, from QEMU's trace of every instruction.
//!
//! A load takes 2, or 1 after another. `ldm`, `stm` and their like take 1 and 1 for each word, a taken branch 3, and a
//! division or a float multiply-add its longest. All else takes 1. Flash has no wait states.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rushlight_emulator::{Board, output_of};

#[derive(Clone, Copy)]
struct Instruction {
    bytes: u32,
    cycles: u64,
    is_single_load: bool,
}

impl Instruction {
    fn new(bytes: u32, mnemonic: &str, operands: &str) -> Self {
        let is = |stems: &[&str]| stems.iter().any(|stem| mnemonic.starts_with(stem));
        let registers = operands.split_once('{').map_or("", |(_, list)| list);
        let words = registers.split(',').map(|register| 1 + u64::from(register.trim().starts_with('d')));
        let is_single_load = is(&["ldr", "vldr"]) && !is(&["ldrd"]);
        let cycles = match () {
            () if is_single_load => 2,
            () if is(&["ldrd", "strd", "vmla", "vmls", "vfm", "vfn"]) => 3,
            () if is(&["ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop"]) => 1 + words.sum::<u64>(),
            () if is(&["udiv", "sdiv"]) => 12,
            () if is(&["vdiv", "vsqrt"]) => 14,
            () => 1,
        };
        Self { bytes, cycles, is_single_load }
    }
}

/// The instructions and the cycles of the firmware's first call of `infer`.
pub fn model(board: &Board, firmware: &Path, folder: &Path) -> Result<[u64; 2]> {
    let listing = output_of(Command::new("llvm-objdump").args(["-d", &format!("--mcpu={}", board.cpu)]).arg(firmware))?;
    let hex = |digits: &str| u32::from_str_radix(digits.trim(), 16).ok();
    let entry = listing.lines().find_map(|line| hex(line.strip_suffix(" <infer>:")?)).context("there is no `infer`")?;
    let parse = |line: &str| {
        let (address, rest) = line.split_once(':')?;
        let mut fields = rest.split('\t');
        let digits = fields.next()?.chars().filter(char::is_ascii_hexdigit).count() as u32;
        Some((hex(address)?, Instruction::new(digits / 2, fields.next()?, fields.next().unwrap_or(""))))
    };
    let code: HashMap<u32, Instruction> = listing.lines().filter_map(parse).collect();

    let mut qemu = board.qemu(firmware, folder);
    let mut qemu =
        qemu.args(["-singlestep", "-d", "exec,nochain", "-D", "/dev/stdout"]).stdout(Stdio::piped()).spawn()?;
    let lines = BufReader::new(qemu.stdout.take().context("QEMU has no output")?).lines().map_while(Result::ok);
    let mut trace = lines.filter_map(|line| hex(line.strip_prefix("Trace")?.split('/').nth(1)?));
    let call = trace.by_ref().take_while(|&address| address != entry).last().context("the trace is empty")?;
    let back = call + code[&call].bytes;
    let (mut instructions, mut cycles, mut address, mut follows_load) = (0, 0, entry, false);
    // With `icount`, QEMU logs an instruction again when it has stopped just before it.
    while address != back
        && let Some(next) = trace.find(|&next| next != address)
    {
        let instruction = code[&address];
        let is_taken = next != address + instruction.bytes;
        instructions += 1;
        cycles += instruction.cycles + 2 * u64::from(is_taken) - u64::from(instruction.is_single_load && follows_load);
        (address, follows_load) = (next, instruction.is_single_load);
    }
    qemu.kill().and_then(|()| qemu.wait())?;
    ensure!(address == back, "the trace ends inside `infer`");
    Ok([instructions, cycles])
}
