//! A target as tables: its data layout, its instruction sets and its caches.

pub mod layout;

use crate::ir::{Scalar, Type};

/// An instruction set that variants are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Isa {
    /// ISO C11 with no extension, for vendored code under any other compiler.
    Iso,
    /// Any target that has no row of its own: 16-byte generic vectors.
    Portable,
    /// That of aarch64.
    Neon,
    /// That of WebAssembly.
    Simd128,
    Sse2,
    /// AVX2, FMA and BMI2.
    Avx2,
    /// The above with AVX-512 F, BW, DQ and VL.
    Avx512,
}

impl Isa {
    /// The versions that an x86-64 build holds, lowest first.
    pub const X86: [Isa; 3] = [Isa::Sse2, Isa::Avx2, Isa::Avx512];

    /// The versions that a build holds, by the name of its kind of target.
    pub const FOR_TARGETS: [(&str, &[Isa]); 5] = [
        ("x86_64", &Isa::X86),
        ("aarch64", &[Isa::Neon]),
        ("simd128", &[Isa::Simd128]),
        ("portable", &[Isa::Portable]),
        ("iso", &[Isa::Iso]),
    ];

    pub fn table(self) -> &'static Table {
        match self {
            Isa::Iso => &ISO,
            Isa::Portable => &PORTABLE,
            Isa::Neon => &NEON,
            Isa::Simd128 => &SIMD128,
            Isa::Sse2 => &SSE2,
            Isa::Avx2 => &AVX2,
            Isa::Avx512 => &AVX512,
        }
    }

    pub fn name(self) -> &'static str {
        self.table().name
    }

    pub fn features(self) -> &'static [&'static str] {
        self.table().features
    }

    pub fn vector_bytes(self) -> u32 {
        self.table().vector_bytes
    }

    /// How many values of `scalar` one register holds.
    pub fn lanes(self, scalar: Scalar) -> u32 {
        self.vector_bytes() / scalar.bytes()
    }
}

/// Whose instructions `emit` may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// None: only the compilers' generic vectors.
    Generic,
    /// None, and no vectors either.
    Iso,
    Arm,
    Wasm,
    X86,
}

/// What an instruction set has, and what that costs in plain instructions. Stages ask this, and
/// never which set it is.
#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    pub family: Family,
    /// The CPU features that it needs, as both `-mNAME` and `is_x86_feature_detected!` spell them.
    pub features: &'static [&'static str],
    pub vector_bytes: u32,
    pub registers: u32,
    /// Those that a tile of sums leaves free, for products that are yet to be added.
    pub spare_registers: u32,
    /// The narrowest lanes that can be loaded and stored under a mask, in bytes.
    pub masked_lanes: Option<u32>,
    /// Masks have registers of their own, and an access under one costs no more than a whole one.
    pub has_mask_registers: bool,
    pub masked_store: f64,
    /// Putting one integer into a lane.
    pub insert: f64,
    pub shuffles_bytes: bool,
    pub shifts_each_lane: bool,
    /// It widens integers as it loads them, and has products, minima and maxima of 32-bit lanes.
    pub has_int_lanes: bool,
    /// It compares 64-bit integers.
    pub has_long_lanes: bool,
    /// It converts between 64-bit integers and floats.
    pub converts_longs: bool,
    pub rounds: bool,
    /// It has `DotPairs` and `SumDifferences` as instructions.
    pub sums_narrow_lanes: bool,
    /// Interleaving two rows for `DotPairs` is quicker than widening each for a product.
    pub pairs_products: bool,
    /// It has `Pack`, `Mean` and the saturated operations as instructions.
    pub saturates: bool,
    /// It has `MulHalves`.
    pub multiplies_halves: bool,
    /// It has `Compress` and `CountLanes` for lanes of 32 and 64 bits.
    pub compresses: bool,
    /// It has `Lookup`.
    pub looks_up_bytes: bool,
    /// Whether it has, or may have, a fused multiply-add.
    pub has_fma: bool,
    /// It has stores that bypass the caches, and is fast enough to need them and prefetches.
    pub streams: bool,
}

const SSE2: Table = Table {
    name: "sse2",
    family: Family::X86,
    features: &["sse2"],
    vector_bytes: 16,
    registers: 16,
    spare_registers: 1,
    masked_lanes: None,
    has_mask_registers: false,
    masked_store: 12.0,
    insert: 2.5,
    shuffles_bytes: false,
    shifts_each_lane: false,
    has_int_lanes: false,
    has_long_lanes: false,
    converts_longs: false,
    rounds: false,
    sums_narrow_lanes: true,
    pairs_products: false,
    saturates: true,
    multiplies_halves: false,
    compresses: false,
    looks_up_bytes: false,
    has_fma: false,
    streams: false,
};

const PORTABLE: Table = Table {
    name: "portable",
    family: Family::Generic,
    features: &[],
    sums_narrow_lanes: false,
    saturates: false,
    has_int_lanes: true,
    has_fma: true,
    ..SSE2
};

const ISO: Table = Table { name: "iso", family: Family::Iso, ..PORTABLE };

const NEON: Table = Table {
    name: "neon",
    family: Family::Arm,
    registers: 32,
    // Compilers issue a row's products together, and spill if there is no room for them.
    spare_registers: 8,
    sums_narrow_lanes: true,
    saturates: true,
    insert: 1.0,
    shuffles_bytes: true,
    shifts_each_lane: true,
    has_long_lanes: true,
    converts_longs: true,
    rounds: true,
    ..PORTABLE
};

/// An engine may map it to the 16 registers of x86.
const SIMD128: Table = Table {
    name: "simd128",
    family: Family::Wasm,
    sums_narrow_lanes: true,
    saturates: true,
    insert: 1.0,
    shuffles_bytes: true,
    has_long_lanes: true,
    rounds: true,
    has_fma: false,
    ..PORTABLE
};

const AVX2: Table = Table {
    name: "avx2",
    features: &["avx2", "fma", "bmi2"],
    vector_bytes: 32,
    masked_lanes: Some(4),
    insert: 1.0,
    shuffles_bytes: true,
    shifts_each_lane: true,
    has_int_lanes: true,
    has_long_lanes: true,
    rounds: true,
    pairs_products: true,
    multiplies_halves: true,
    compresses: true,
    looks_up_bytes: true,
    has_fma: true,
    streams: true,
    ..SSE2
};

const AVX512: Table = Table {
    name: "avx512",
    features: &["avx2", "fma", "bmi2", "avx512f", "avx512bw", "avx512dq", "avx512vl"],
    vector_bytes: 64,
    registers: 32,
    masked_lanes: Some(1),
    has_mask_registers: true,
    masked_store: 2.0,
    converts_longs: true,
    ..AVX2
};

impl Table {
    /// Whether it can load and store `ty` under a mask.
    pub fn masks(&self, ty: Type) -> bool {
        ty.bytes() >= 16 && self.masked_lanes.is_some_and(|least| ty.scalar.bytes() >= least)
    }

    /// Whether a register has two halves of 16 bytes, between which shuffles are slow.
    pub fn has_halves(&self) -> bool {
        self.vector_bytes == 32
    }

    /// Whether a vector is a whole cache line, so that one which is not aligned straddles two.
    pub fn fills_a_line(&self) -> bool {
        self.vector_bytes == LINE_BYTES
    }
}

/// The cache line of every CPU whose vectors are that long.
pub const LINE_BYTES: u32 = 64;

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
