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
fn host_levels() -> [(&'static str, bool); 6] {
    let [avx2, avx_vnni, avx512, avx512_vnni] = cfg_select! {
        target_arch = "x86_64" => [
            is_x86_feature_detected!("avx2"),
            is_x86_feature_detected!("avxvnni"),
            is_x86_feature_detected!("avx512bw"),
            is_x86_feature_detected!("avx512vnni"),
        ],
        _ => [false; 4],
    };
    let [dotprod, i8mm] = cfg_select! {
        target_arch = "aarch64" => {
            [std::arch::is_aarch64_feature_detected!("dotprod"), std::arch::is_aarch64_feature_detected!("i8mm")]
        }
        // Any other machine tests Arm code under QEMU, which has both.
        _ => [true; 2],
    };
    [
        ("host_avx2", avx2),
        ("host_avx_vnni", avx_vnni),
        ("host_avx512", avx512),
        ("host_avx512_vnni", avx512_vnni),
        ("host_dotprod", dotprod),
        ("host_i8mm", i8mm),
    ]
}
