//! Which accesses must keep their order.
