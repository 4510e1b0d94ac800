//! Cache misses, simulated and estimated.
