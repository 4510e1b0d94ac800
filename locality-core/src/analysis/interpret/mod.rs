//! Runs the IR, for traces of its accesses.
