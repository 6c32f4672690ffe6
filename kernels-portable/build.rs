//! Generates the kernel table from `functions.yaml`.

use rushlight_codegen::Error;
use rushlight_codegen::internal::{Backend, Device};

fn main() -> Result<(), Error> {
    let target = |key: &str| std::env::var(key).unwrap_or_default();
    let arch = target("CARGO_CFG_TARGET_ARCH");
    let has_feature = |name: &str| target("CARGO_CFG_TARGET_FEATURE").split(',').any(|feature| feature == name);
    let aliases = [
        ("arm_dsp", matches!(target("DEP_RUSHLIGHT_KERNELS_MICRO_ISA").as_str(), "dsp" | "helium")),
        ("neon", arch == "aarch64" && has_feature("neon")),
        // Kernels and firmware for x86-64 are built without vector registers.
        ("x86_simd", arch == "x86_64" && has_feature("sse2")),
    ];
    for (name, holds) in aliases.into_iter().chain(host_levels()) {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    Backend::build(Device::Cpu)
}

/// What this machine can run, so that the test of a micro-kernel that it can't shows as ignored. Only tests use these.
fn host_levels() -> [(&'static str, bool); 2] {
    let [avx2, avx512] = cfg_select! {
        target_arch = "x86_64" => [is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512bw")],
        _ => [false; 2],
    };
    [("host_avx2", avx2), ("host_avx512", avx512)]
}
