//! Building firmware for QEMU's boards, and running it there.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

/// A core that QEMU emulates.
#[derive(Clone, Copy, ValueEnum)]
#[allow(missing_docs)]
pub enum Core {
    M0,
    M4,
    M33,
    M55,
    Rv32,
}

/// A core's target, and the board that has it.
pub struct Board {
    /// The target triple.
    pub target: &'static str,
    /// As `-C target-cpu` takes it.
    pub cpu: &'static str,
    /// The best instruction set that it has.
    isa: &'static str,
    /// The emulator, and its arguments.
    qemu: &'static [&'static str],
    /// Of the vector table, the flash and the RAM.
    addresses: [u32; 3],
    /// QEMU runs an instruction each nanosecond.
    clock_hz: u64,
}

impl Core {
    /// Its board.
    pub fn board(self) -> Board {
        let m4 = Board {
            target: "thumbv7em-none-eabihf",
            cpu: "cortex-m4",
            isa: "dsp",
            qemu: &["qemu-system-arm", "-machine", "mps2-an386"],
            addresses: [0, 0x100, 0x2000_0000],
            clock_hz: 25_000_000,
        };
        match self {
            // The board has a Cortex-M3, which runs the same code.
            Self::M0 => Board {
                target: "thumbv6m-none-eabi",
                cpu: "cortex-m0",
                isa: "portable",
                qemu: &["qemu-system-arm", "-machine", "mps2-an385"],
                ..m4
            },
            Self::M4 => m4,
            Self::M33 => Board {
                target: "thumbv8m.main-none-eabihf",
                cpu: "cortex-m33",
                isa: "dsp",
                qemu: &["qemu-system-arm", "-machine", "mps2-an505"],
                addresses: [0x1000_0000, 0x1000_0100, 0x3800_0000],
                clock_hz: 20_000_000,
            },
            Self::M55 => Board {
                target: "thumbv8m.main-none-eabihf",
                cpu: "cortex-m55",
                isa: "helium",
                qemu: &["qemu-system-arm", "-machine", "mps3-an547"],
                addresses: [0, 0x6000_0000, 0x2100_0000],
                clock_hz: 32_000_000,
            },
            Self::Rv32 => Board {
                target: "riscv32imac-unknown-none-elf",
                cpu: "generic-rv32",
                isa: "portable",
                qemu: &["qemu-system-riscv32", "-machine", "virt", "-bios", "none"],
                addresses: [0x8000_0000, 0x8000_0000, 0x8400_0000],
                clock_hz: 1_000_000_000,
            },
        }
    }
}

/// The repository's root.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new("."))
}

impl Board {
    /// Where its firmware is built.
    pub fn folder(&self) -> Result<PathBuf> {
        let target = std::env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), PathBuf::from);
        Ok(std::path::absolute(target.join("emulator").join(self.cpu))?)
    }

    /// The instructions in so many of the firmware's `ticks`.
    pub fn instructions(&self, ticks: u64) -> u64 {
        (u128::from(ticks) * 1_000_000_000 / u128::from(self.clock_hz)) as u64
    }

    /// Builds the binary `name` of the crate in `source`, and gives its path.
    pub fn build(&self, source: &Path, name: &str) -> Result<PathBuf> {
        let [vectors, flash, ram] = self.addresses;
        let mut flags = vec![
            format!("-Ctarget-cpu={}", self.cpu),
            format!("--cfg=isa=\"{}\"", self.isa),
            format!("-Clink-arg=-T{}", repository().join("benches/board/link.x").display()),
            format!("-Clink-args=--defsym=VECTORS={vectors} --defsym=FLASH={flash} --defsym=RAM={ram} --nmagic"),
        ];
        let libraries = output_of(Command::new("rustc").args(["--print", "target-libdir", "--target", self.target]))?;
        if !Path::new(&libraries).is_dir() {
            let sysroot = output_of(Command::new(repository().join(".ci/sysroot")).arg(self.target))?;
            flags.push(format!("--sysroot={sysroot}"));
        }
        let folder = self.folder()?.join("target");
        let mut cargo = Command::new("cargo");
        cargo.current_dir(source).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        cargo.args(["build", "--quiet", "--release", "--bin", name, "--target", self.target, "--target-dir"]);
        output_of(cargo.arg(&folder))?;
        Ok(folder.join(self.target).join("release").join(name))
    }

    /// The command that runs `firmware`, whose files are in `folder`.
    pub fn qemu(&self, firmware: &Path, folder: &Path) -> Command {
        let mut qemu = Command::new(self.qemu[0]);
        qemu.args(&self.qemu[1..]).args(["-display", "none", "-serial", "none", "-monitor", "none"]);
        qemu.args(["-semihosting", "-icount", "shift=0", "-kernel"]).arg(firmware).current_dir(folder);
        qemu
    }
}

/// Runs a command, which must succeed, and gives what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().with_context(|| name.clone())?;
    ensure!(output.status.success(), "{name} failed with {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}
