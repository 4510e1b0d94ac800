//! What `std` would tell of the machine, found with `core` alone.

/// There is no environment to lower the instruction set.
pub(super) fn limit() -> impl AsRef<str> {
    ""
}

/// Whether the CPU has a feature, and the system saves the registers that it uses.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
pub(super) fn has_x86_feature(name: &str) -> bool {
    #[cfg(target_arch = "x86")]
    use core::arch::x86::{__cpuid_count, _xgetbv};
    #[cfg(target_arch = "x86_64")]
    use core::arch::x86_64::{__cpuid_count, _xgetbv};

    // SAFETY: every CPU that Rust supports has `cpuid`. Later versions of Rust know that.
    #[allow(unused_unsafe)]
    let cpuid = |leaf| unsafe { __cpuid_count(leaf, 0) };
    let (basic, extended) = (cpuid(1), cpuid(0x8000_0001));
    let [b7, c7] = if cpuid(0).eax >= 7 { [cpuid(7).ebx, cpuid(7).ecx] } else { [0, 0] };
    // SAFETY: bit 27 says that the system has enabled `xgetbv`.
    let saved = if basic.ecx & (1 << 27) == 0 { 0 } else { unsafe { _xgetbv(0) } };
    let (avx, avx512) = (0x06, 0xe6);
    let (word, bit, registers) = match name {
        "sse" => (basic.edx, 25, 0),
        "sse2" => (basic.edx, 26, 0),
        "sse3" => (basic.ecx, 0, 0),
        "ssse3" => (basic.ecx, 9, 0),
        "sse4.1" => (basic.ecx, 19, 0),
        "sse4.2" => (basic.ecx, 20, 0),
        "popcnt" => (basic.ecx, 23, 0),
        "lzcnt" => (extended.ecx, 5, 0),
        "bmi1" => (b7, 3, 0),
        "bmi2" => (b7, 8, 0),
        "fma" => (basic.ecx, 12, avx),
        "avx" => (basic.ecx, 28, avx),
        "f16c" => (basic.ecx, 29, avx),
        "avx2" => (b7, 5, avx),
        "avx512f" => (b7, 16, avx512),
        "avx512dq" => (b7, 17, avx512),
        "avx512bw" => (b7, 30, avx512),
        "avx512vl" => (b7, 31, avx512),
        "avx512vbmi" => (c7, 1, avx512),
        _ => return false,
    };
    word & (1 << bit) != 0 && saved & registers == registers
}
