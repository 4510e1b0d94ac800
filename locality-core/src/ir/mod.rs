//! The one intermediate representation: a structured tree of typed statements.
//!
//! # Invariants
//!
//! - Each node means what its own documentation says, wherever it stands, and `analysis::interpret`
//!   is that meaning.
//! - Expressions are pure. `Select`, `And` and `Or` on scalars evaluate lazily, as in C; nothing
//!   else does.
//! - Operands of an operator have one type. C's conversions are explicit `Cast`s.
//! - Integer arithmetic wraps, shift counts are taken modulo the width, and casts from floats
//!   saturate, with NaN as 0.
//! - There are no declarations. A variable is assigned before it is read, and lives in the
//!   innermost block that holds all its uses.
//! - After `normalise` there are no pointers: every access is a `Load` or `Store` of its buffer's
//!   own scalar type, at an `I64` offset. Parameters of the entry are never assigned.
//! - Before `bound`, accesses and divisions fail implicitly. After it, they cannot fail, because a
//!   `Require` or a `Check` stands before each one that could.
//! - `bound` introduces [`Scalar::Index`] and `For`. `Index` arithmetic never overflows, and an
//!   `Index` variable keeps its value wherever it is in use, so `Index` expressions obey algebra.
//!   Offsets are `Index` from then on.

mod access;
mod build;
mod expr;
mod outline;
mod program;
mod query;
mod routine;
mod show;
mod signature;
mod site;
mod source_names;
mod stmt;
mod types;
mod visit;

pub use access::{Access, accesses};
pub(crate) use access::{distinct_accesses, loaded_buffers, stored_buffers};
pub use expr::{BinaryOp, Expr, ExprKind, UnaryOp};
pub use outline::{
    Cell, Compound, Handling, Implied, Keep, Leaf, Making, Mirror, Outline, Shape, State, Statics, Supply,
    count_of,
};
pub use program::{
    Binding, Buffer, BufferId, BufferKind, Function, FunctionId, Label, Loc, Program, Var, VarId,
};
pub use query::{Vars, any_stmt, assigned_vars};
pub(crate) use query::{
    any_expr, assigned_scalars, count_nodes, count_stmts, exits_to, falls_through, has_loop, read_vars,
};
pub use routine::{ROUTINE_PREFIX, Routine};
pub use signature::{CType, Definition, FaultKind, Field, FieldType, Param, ParamKind, Record, Signature};
pub use site::{LoopName, Site};
pub use stmt::{Argument, Block, Fault, For, LoopMode, Role, Stmt, StmtKind};
pub use types::{Scalar, Type};
pub(crate) use visit::substitute;
pub use visit::{rewrite_exprs, rewrite_stmts, walk_exprs, walk_stmts};
