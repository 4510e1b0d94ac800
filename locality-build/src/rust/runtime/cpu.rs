//! The choice of an instruction set.

use core::sync::atomic::{AtomicUsize, Ordering};

use super::isas::ISAS;

/// The instruction set that variants run with: `"sse2"`, `"avx2"` or `"avx512"` on x86-64, and
/// `"portable"` elsewhere.
///
/// It is chosen once, here or in the first call of a kernel. `LOCALITY_ISA` in the environment
/// lowers it.
pub fn isa() -> &'static str {
    ISAS[level()].0
}

/// Its position in `ISAS`.
pub(super) fn level() -> usize {
    const UNKNOWN: usize = usize::MAX;
    static LEVEL: AtomicUsize = AtomicUsize::new(UNKNOWN);
    if LEVEL.load(Ordering::Relaxed) == UNKNOWN {
        LEVEL.store(best_level(super::machine::limit().as_ref()), Ordering::Relaxed);
    }
    LEVEL.load(Ordering::Relaxed)
}

pub(super) fn best_level(limit: &str) -> usize {
    let limit = ISAS.iter().position(|(name, _)| name.eq_ignore_ascii_case(limit.trim()));
    let allowed = &ISAS[..limit.map_or(ISAS.len(), |limit| limit + 1)];
    allowed.iter().rposition(|(_, is_detected)| is_detected()).unwrap_or(0)
}

/// The name of an instruction set or CPU feature, and whether this CPU has it.
pub(super) type Feature = (&'static str, fn() -> bool);
