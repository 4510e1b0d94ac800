//! What is known of `Index` values at a point of a program, and what follows from it.
