//! The one model of the machine: caches, vector width and register count.

use crate::ir::Scalar;

/// An instruction set that variants are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// Any target but x86-64: 16-byte generic vectors and no x86 builtin.
    Portable,
    Sse2,
    /// AVX2, FMA and BMI2.
    Avx2,
    /// The above with AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl Isa {
    /// The versions that an x86-64 build holds, lowest first.
    pub const X86: [Isa; 3] = [Isa::Sse2, Isa::Avx2, Isa::Avx512];

    pub fn name(self) -> &'static str {
        match self {
            Isa::Portable => "portable",
            Isa::Sse2 => "sse2",
            Isa::Avx2 => "avx2",
            Isa::Avx512 => "avx512",
        }
    }

    /// The CPU features that it needs, as both `-mNAME` and `is_x86_feature_detected!` spell them.
    pub fn features(self) -> &'static [&'static str] {
        match self {
            Isa::Portable => &[],
            Isa::Sse2 => &["sse2"],
            Isa::Avx2 => &["avx2", "fma", "bmi2"],
            Isa::Avx512 => &["avx2", "fma", "bmi2", "avx512f", "avx512bw", "avx512dq", "avx512vl"],
        }
    }

    pub fn vector_bytes(self) -> u32 {
        match self {
            Isa::Portable | Isa::Sse2 => 16,
            Isa::Avx2 => 32,
            Isa::Avx512 => 64,
        }
    }

    pub fn vector_registers(self) -> u32 {
        if self == Isa::Avx512 { 32 } else { 16 }
    }

    /// How many values of `scalar` one register holds.
    pub fn lanes(self, scalar: Scalar) -> u32 {
        self.vector_bytes() / scalar.bytes()
    }
}

/// Data cache sizes, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    pub l1: u64,
    pub l2: u64,
    pub l3: u64,
    pub line: u64,
}

impl Machine {
    /// A length that suits real caches, cut down for the tiny ones by which tests reach large code
    /// at small sizes.
    pub fn scaled(&self, length: i64) -> i64 {
        const SMALLEST_REAL: i64 = 16 << 10;
        (length * (self.l1 as i64).min(SMALLEST_REAL) / SMALLEST_REAL).max(length.min(2))
    }
}

impl Default for Machine {
    /// Small enough to hold on nearly every CPU of the last ten years.
    fn default() -> Self {
        Machine { l1: 32 << 10, l2: 512 << 10, l3: 8 << 20, line: 64 }
    }
}
