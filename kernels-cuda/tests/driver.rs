//! `Gpu::open` on drivers and cards that are too old, played by a stand-in for libcuda.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::env;
use std::process::Command;

use rushlight_kernels_cuda::Gpu;

/// All that `Gpu::open` may call before it refuses. Any other function is missing, as in an old driver.
const STAND_IN: &str = r#"
fn setting(name: &str) -> i32 { std::env::var(name).unwrap().parse().unwrap() }
#[no_mangle] extern "C" fn cuInit(_: u32) -> i32 { 0 }
#[no_mangle] extern "C" fn cuDriverGetVersion(version: &mut i32) -> i32 { *version = setting("DRIVER"); 0 }
#[no_mangle] extern "C" fn cuDeviceGetCount(count: &mut i32) -> i32 { *count = 1; 0 }
#[no_mangle] extern "C" fn cuDeviceGet(device: &mut i32, _: i32) -> i32 { *device = 0; 0 }
#[no_mangle] extern "C" fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, _: i32) -> i32 {
    const MAJOR: i32 = 75;
    *value = if attribute == MAJOR { setting("CARD") / 10 } else { setting("CARD") % 10 };
    0
}
"#;

#[test]
fn an_old_driver_or_card_is_refused_with_its_version() {
    const NAME: &str = "an_old_driver_or_card_is_refused_with_its_version";
    // The library path is read when a process starts, so the test runs itself again.
    if let Ok(expected) = env::var("EXPECTED") {
        return assert_eq!(Gpu::open(0).unwrap_err().to_string(), expected);
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cuda.rs"), STAND_IN).unwrap();
    let built = Command::new("rustc").args(["--crate-type=cdylib", "cuda.rs"]).current_dir(&folder).status();
    assert!(built.unwrap().success());

    let cases = [
        ("11040", "87", "the NVIDIA driver supports CUDA 11.4, and 12.0 or later is needed"),
        ("12020", "61", "the GPU has compute capability 6.1, and 7.5 or later is needed"),
    ];
    for (driver, card, expected) in cases {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(NAME).env("LD_LIBRARY_PATH", folder.path());
        let output = command.envs([("DRIVER", driver), ("CARD", card), ("EXPECTED", expected)]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}
