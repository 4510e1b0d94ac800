//! Decides which views are fused into the accesses and which go through scratch.
