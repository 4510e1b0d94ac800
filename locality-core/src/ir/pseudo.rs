//! Names of the `Call`s by which `vectorise` asks `emit` for what no C function does.

/// Whether any lane of a mask is set.
pub const ANY_LANE: &str = "__any_lane";

/// Its operand, as the whole value of a `Store` that is aligned to its size and may bypass the caches.
pub const STREAMED: &str = "__streamed";

/// The address of its operand, a `Load` that is not made, as a `U64`.
pub const ADDRESS: &str = "__address";

/// Of two `I32` that each hold two `I16`, the product of the low halves plus that of the high ones.
pub const DOT_PAIRS: &str = "__dot_pairs";
