//! Which instruction sets the kernels may use: those that the processor has, up to `RUSHLIGHT_MAX_ISA`.

/// An instruction set beyond the target's baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// With FMA, F16C, BMI1, BMI2 and POPCNT.
    Avx2,
    /// AVX2 and the VEX-encoded VNNI.
    AvxVnni,
    /// AVX2 and AVX-512 F, BW, DQ and VL.
    Avx512,
    /// That, and AVX-512 VNNI.
    Avx512Vnni,
    /// NEON's `sdot` and `udot`.
    Dotprod,
    /// Those, and `smmla`.
    I8mm,
}

use Level::*;

/// Each value of `RUSHLIGHT_MAX_ISA`, and what it allows. On each architecture the later ones are the better.
pub const MAX_ISA_VALUES: [(&str, &[Level]); 8] = [
    ("baseline", &[]),
    ("avx2", &[Avx2]),
    ("avxvnni", &[Avx2, AvxVnni]),
    ("avx512", &[Avx2, Avx512]),
    ("avx512vnni", &[Avx2, AvxVnni, Avx512, Avx512Vnni]),
    ("neon", &[]),
    ("dotprod", &[Dotprod]),
    ("i8mm", &[Dotprod, I8mm]),
];

impl Level {
    /// Whether the processor and the operating system support it, and `RUSHLIGHT_MAX_ISA` allows it.
    #[inline]
    pub fn is_enabled(self) -> bool {
        enabled_levels() & self.bit() != 0
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

#[cfg(any(x86_simd, all(target_arch = "aarch64", feature = "std")))]
#[inline]
fn enabled_levels() -> u8 {
    use core::sync::atomic::{AtomicU8, Ordering};

    const UNKNOWN: u8 = u8::MAX;
    static ENABLED: AtomicU8 = AtomicU8::new(UNKNOWN);

    #[cold]
    fn detect_and_cache() -> u8 {
        let levels = detect();
        ENABLED.store(levels, Ordering::Relaxed);
        levels
    }

    match ENABLED.load(Ordering::Relaxed) {
        UNKNOWN => detect_and_cache(),
        levels => levels,
    }
}

/// Here the answer is known at compile time.
#[cfg(not(any(x86_simd, all(target_arch = "aarch64", feature = "std"))))]
fn enabled_levels() -> u8 {
    detect()
}

fn detect() -> u8 {
    let allowed = allowed_levels();
    let is_allowed = |level: &Level| allowed.is_none_or(|allowed| allowed.contains(level));
    let levels = [Avx2, AvxVnni, Avx512, Avx512Vnni, Dotprod, I8mm].into_iter();
    levels.filter(is_allowed).filter(|&level| is_supported(level)).fold(0, |bits, level| bits | level.bit())
}

/// `None` where there is no cap. A value that names no instruction set allows only the baseline.
fn allowed_levels() -> Option<&'static [Level]> {
    cfg_select! {
        feature = "std" => {
            let value = std::env::var_os("RUSHLIGHT_MAX_ISA").filter(|value| !value.is_empty())?;
            let known = MAX_ISA_VALUES.iter().find(|(name, _)| value.eq_ignore_ascii_case(name));
            Some(known.map_or(&[], |(_, levels)| levels))
        }
        _ => None,
    }
}

fn is_supported(level: Level) -> bool {
    cfg_select! {
        x86_simd => {
            cpufeatures::new!(avx2, "avx2", "fma", "f16c", "bmi1", "bmi2", "popcnt");
            cpufeatures::new!(avx_vnni, "avxvnni");
            cpufeatures::new!(avx512, "avx512f", "avx512bw", "avx512dq", "avx512vl");
            cpufeatures::new!(avx512_vnni, "avx512vnni");
            match level {
                Avx2 => avx2::get(),
                AvxVnni => avx2::get() && avx_vnni::get(),
                Avx512 => avx2::get() && avx512::get(),
                Avx512Vnni => avx2::get() && avx512::get() && avx512_vnni::get(),
                Dotprod | I8mm => false,
            }
        }
        all(target_arch = "aarch64", feature = "std") => {
            use std::arch::is_aarch64_feature_detected as has;
            level == Dotprod && has!("dotprod") || level == I8mm && has!("dotprod") && has!("i8mm")
        }
        _ => {
            let has_dotprod = cfg!(all(target_arch = "aarch64", target_feature = "dotprod"));
            level == Dotprod && has_dotprod || level == I8mm && has_dotprod && cfg!(target_feature = "i8mm")
        }
    }
}
