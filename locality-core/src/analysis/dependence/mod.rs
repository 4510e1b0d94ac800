//! Which accesses must stay in order. Unknown means dependent.

mod distance;
mod exact;
mod guard;
pub(crate) mod hazard;
mod independent;
mod order;
mod quick;

mod region;

mod signs;

mod subscripts;

use std::fmt;
use std::sync::Arc;

pub(crate) use exact::Exact;
pub(crate) use guard::{Guard, facts_at};
pub(crate) use independent::carried;
pub use independent::mark_independent;
pub(crate) use order::{Order, Piece};

pub(crate) use distance::{Gap, Meeting, are_apart, gaps, gaps_in_order};
pub(crate) use region::Region;
pub(crate) use subscripts::{Subscripts, rows_and_columns};

use crate::ir::{BinaryOp, BufferId, Expr, Loc, Program, Scalar, Site, VarId};

/// What the assumptions of an answer are for.
pub(crate) const APART: &str = "rows do not overlap, and increments are not zero";

/// Storage that statements communicate through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Buffer(BufferId),
    Var(VarId),
}

/// One read or write in the program's text.
#[derive(Clone, Debug)]
pub struct Reference {
    pub place: Place,
    /// `None` for a variable, or for all of a buffer.
    pub offset: Option<Expr>,
    pub is_write: bool,
    pub site: Site,
    pub loc: Loc,
    /// The loops of the region around it, outermost first.
    pub loops: Vec<VarId>,
    /// Each iteration of this many of those loops has a copy of the place to itself.
    pub private_depth: usize,
    guards: Arc<Vec<Guard>>,
    /// The operator, if this is the read or the write in a statement such as `s = s + x`.
    reduction: Option<BinaryOp>,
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
    pub source: Reference,
    pub sink: Reference,
    /// For each loop of the region around both, outermost first.
    pub distances: Vec<(VarId, Distance)>,
    /// Both belong to one sum or product, whose order `math: fast` may change.
    pub is_reduction: bool,
}

impl Place {
    pub fn name(self, program: &Program) -> &str {
        match self {
            Place::Buffer(buffer) => &program[buffer].name,
            Place::Var(var) => &program[var].name,
        }
    }

    pub fn scalar(self, program: &Program) -> Scalar {
        match self {
            Place::Buffer(buffer) => program[buffer].element,
            Place::Var(var) => program[var].ty.scalar,
        }
    }
}

impl Reference {
    /// Whether both only add to, or only multiply into, their place.
    pub fn reduces_with(&self, other: &Reference) -> bool {
        self.reduction.is_some() && self.reduction == other.reduction
    }

    /// Whether it is written as `buffer[offset]`.
    pub fn is_of(&self, buffer: BufferId, offset: &Expr) -> bool {
        self.place == Place::Buffer(buffer) && self.offset.as_ref() == Some(offset)
    }

    fn common_loops(&self, other: &Reference) -> &[VarId] {
        &self.loops[..self.loops.iter().zip(&other.loops).take_while(|(a, b)| a == b).count()]
    }

    /// The access in the user's names.
    pub fn show(&self, program: &Program) -> String {
        match (self.place, &self.offset) {
            (Place::Var(var), _) => program.describe_var(var),
            (place, Some(offset)) => format!("{}[{}]", place.name(program), program.describe(offset)),
            (place, None) => place.name(program).to_owned(),
        }
    }
}

impl Distance {
    pub fn as_constant(self) -> Option<i64> {
        self.least.filter(|_| self.least == self.most)
    }

    /// `<` where the sink's iteration is the later one.
    fn direction(self) -> &'static str {
        match (self.least.map_or(-1, i64::signum), self.most.map_or(1, i64::signum)) {
            (1, _) => "<",
            (_, -1) => ">",
            (0, 0) => "=",
            (0, _) => "<=",
            (_, 0) => ">=",
            _ => "*",
        }
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let end = |end: Option<i64>, before: &str| end.map_or(String::new(), |end| format!("{before}{end}"));
        match self.as_constant() {
            Some(distance) => write!(out, "{distance}"),
            None => write!(out, "{}..{}", end(self.least, ""), end(self.most, "=")),
        }
    }
}

impl Dependence {
    /// The depth of the loop that carries it; `None` within one iteration of all common loops.
    pub fn level(&self) -> Option<usize> {
        self.distances.iter().position(|(_, distance)| distance.as_constant() != Some(0))
    }

    pub fn kind(&self) -> &'static str {
        match (self.source.is_write, self.sink.is_write) {
            (true, false) => "flow",
            (false, _) => "anti",
            (true, true) => "output",
        }
    }

    /// One line, such as "flow dependence from `a[i]` to `a[i - 1]`, distance (1) and direction
    /// (<) in (i)".
    pub fn show(&self, program: &Program) -> String {
        let (source, sink) = (self.source.show(program), self.sink.show(program));
        let text = format!("{} dependence from `{source}` to `{sink}`", self.kind());
        if self.distances.is_empty() {
            return text;
        }
        let list = |show: &dyn Fn(VarId, Distance) -> String| {
            self.distances.iter().map(|&(var, distance)| show(var, distance)).collect::<Vec<_>>().join(", ")
        };
        format!(
            "{text}, distance ({}) and direction ({}) in ({})",
            list(&|_, distance| distance.to_string()),
            list(&|_, distance| distance.direction().to_owned()),
            list(&|var, _| program[var].name.clone()),
        )
    }
}
