//! The core that a model is compiled for.

use rushlight::DType;
use rushlight::internal::graph::ir::Op;
use rushlight::internal::graph::{Call, Packing, Target, passes};
use rushlight::internal::micro::Isa;

use crate::{Error, Result};

/// The optimiser's passes, but for the one that gives epilogues. The kernel that applies those holds every activation.
pub fn passes() -> Vec<passes::Pass> {
    passes::PIPELINE.iter().copied().filter(|pass| pass.name != "epilogue").collect()
}

/// What firmware offers the passes.
pub struct Firmware;

impl Target for Firmware {
    /// Of the float operators, only those that have layers. The others' plain kernels are the smaller.
    fn fuses(&self, op: Op, dtype: DType) -> bool {
        match op {
            Op::FusedConvolution | Op::FusedLinear | Op::FusedMaxPool => dtype == DType::F32,
            _ => op.is_quantized() && dtype == DType::I8,
        }
    }

    /// A host's layouts are padded for wide vectors. The layers pack their own weights, later.
    fn packing(&self, _: &Call<'_>) -> Option<Box<dyn Packing>> {
        None
    }
}

/// The instruction set that the build script of `rushlight-kernels-micro` found.
pub fn of_build_script() -> Result<Isa> {
    match std::env::var("DEP_RUSHLIGHT_ISA").as_deref() {
        Ok("helium") => Ok(Isa::Helium),
        Ok("dsp") => Ok(Isa::Dsp),
        Ok(_) => Ok(Isa::Portable),
        Err(_) => Err(Error::new("build.rs: the crate must depend on `rushlight` directly")),
    }
}

/// The instruction set that `rustc --target TRIPLE -C target-cpu=CPU` has.
pub fn of_cpu(triple: &str, cpu: Option<&str>) -> Isa {
    let is_mainline = triple.starts_with("thumbv8m.main-");
    match cpu {
        _ if triple.starts_with("thumbv7em-") => Isa::Dsp,
        Some("cortex-m52" | "cortex-m55" | "cortex-m85") if is_mainline && triple.ends_with("hf") => Isa::Helium,
        Some("cortex-m33" | "cortex-m35p" | "cortex-m52" | "cortex-m55" | "cortex-m85") if is_mainline => Isa::Dsp,
        _ => Isa::Portable,
    }
}
