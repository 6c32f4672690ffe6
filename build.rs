//! Tells users' build scripts where the kernel crates keep their `functions.yaml`, and which M-profile extensions the
//! target has: Cargo passes `links` metadata to direct dependents only.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for backend in ["PORTABLE", "CUDA"] {
        if let Ok(path) = std::env::var(format!("DEP_RUSHLIGHT_KERNELS_{backend}_FUNCTIONS")) {
            println!("cargo::metadata={backend}_FUNCTIONS={path}");
        }
    }
    if let Ok(isa) = std::env::var("DEP_RUSHLIGHT_KERNELS_MICRO_ISA") {
        println!("cargo::metadata=ISA={isa}");
    }
}
