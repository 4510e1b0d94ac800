//! How a buffer as the kernel sees it lies in the caller's memory. `view` makes these and writes them
//! into the code, and `place` decides by them.

pub mod code;
pub mod divide;
mod model;
pub mod path;

pub use divide::divides;
pub use model::{Holes, Reach, Side, View, Viewed, Views};
pub use path::{Path, Step};
