//! Tells users' build scripts where the kernel crates keep their `functions.yaml`: Cargo passes `links` metadata to
//! direct dependents only.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for backend in ["PORTABLE", "CUDA"] {
        if let Ok(path) = std::env::var(format!("DEP_RUSHLIGHT_KERNELS_{backend}_FUNCTIONS")) {
            println!("cargo::metadata={backend}_FUNCTIONS={path}");
        }
    }
}
