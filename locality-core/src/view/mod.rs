//! Views: how a buffer as the kernel sees it lies in the caller's memory.
