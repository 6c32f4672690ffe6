//! A type for each [`Level`], whose values prove that the processor has it.

use super::Level;

macro_rules! tokens {
    ($($name:ident: $features:literal,)*) => {$(
        #[doc = concat!("Proof that the processor has [`Level::", stringify!($name), "`].")]
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        #[allow(dead_code, reason = "not every instruction set has a micro-kernel that needs both")]
        impl $name {
            /// The token, if the level is [enabled](Level::is_enabled).
            #[inline]
            pub(crate) fn detect() -> Option<Self> {
                Level::$name.is_enabled().then_some(Self(()))
            }

            /// Calls `body`, which is compiled for this instruction set as far as it is inlined.
            #[inline(always)]
            pub(crate) fn run<R>(self, body: impl FnOnce(Self) -> R) -> R {
                #[target_feature(enable = $features)]
                fn enabled<R>(token: $name, body: impl FnOnce($name) -> R) -> R {
                    body(token)
                }
                // SAFETY: `self` exists, so `detect` found every feature that `enabled` asks for.
                unsafe { enabled(self, body) }
            }
        }
    )*};
}

#[cfg(x86_simd)]
tokens! {
    Avx2: "avx2,fma,f16c,bmi1,bmi2,popcnt",
    AvxVnni: "avx2,fma,f16c,bmi1,bmi2,popcnt,avxvnni",
    Avx512: "avx2,fma,f16c,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl",
    Avx512Vnni: "avx2,fma,f16c,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni",
}

#[cfg(x86_simd)]
impl From<AvxVnni> for Avx2 {
    #[inline(always)]
    fn from(_: AvxVnni) -> Self {
        Self(())
    }
}

#[cfg(x86_simd)]
impl From<Avx512Vnni> for Avx512 {
    #[inline(always)]
    fn from(_: Avx512Vnni) -> Self {
        Self(())
    }
}

#[cfg(neon)]
tokens! {
    Dotprod: "neon,dotprod",
    I8mm: "neon,dotprod,i8mm",
}
