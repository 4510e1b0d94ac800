//! Which accesses must stay in order. Unknown means dependent.

mod site;

pub use site::Site;

use crate::ir::{BufferId, Expr, Loc, VarId};

/// Storage that statements communicate through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Buffer(BufferId),
    Var(VarId),
}

/// One read or write in the program's text.
#[derive(Clone, Debug)]
pub struct Access {
    pub place: Place,
    /// `None` for a variable, or for all of a buffer.
    pub offset: Option<Expr>,
    pub is_write: bool,
    pub site: Site,
    pub loc: Loc,
}

/// The range of the sink's iteration minus the source's in one loop; `None` is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub least: Option<i64>,
    pub most: Option<i64>,
}

/// Instances of two accesses reach one element, and at least one writes it.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// The access that runs first.
    pub source: Access,
    pub sink: Access,
    /// For each loop of the region around both, outermost first.
    pub distances: Vec<(VarId, Distance)>,
    /// Both belong to one sum or product, whose order `math: fast` may change.
    pub is_reduction: bool,
}
