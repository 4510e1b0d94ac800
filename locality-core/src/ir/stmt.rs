//! Statements.

use std::sync::Arc;

use super::{BufferId, Expr, FunctionId, Label, Loc, VarId};
use crate::ir::FaultKind;

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub loc: Loc,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Assign(VarId, Expr),
    /// To consecutive elements from a scalar offset, or a scatter to a vector of offsets. With a
    /// mask, the lanes where it is zero are not touched.
    Store {
        buffer: BufferId,
        offset: Expr,
        value: Expr,
        mask: Option<Expr>,
    },
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
        role: Role,
    },
    For(For),
    /// Repeats until an `Exit` or a `Return` leaves it. `for (init; c; step) body` is
    /// `init; Labelled(out, [Loop([if !c exit out; body; step])])`, with `body` in a `Labelled`
    /// of its own where it has a `continue`.
    Loop(Block),
    Labelled(Label, Block),
    /// Jumps to the end of the enclosing block with this label.
    Exit(Label),
    /// One value for each of the function's results.
    Return(Vec<Expr>),
    Call {
        function: FunctionId,
        arguments: Vec<Argument>,
        results: Vec<VarId>,
    },
    /// Fails the call unless the condition holds.
    Check(Expr, Fault),
    /// Hands the call to the general version unless the condition holds. Only in the prologue.
    /// The text says what the condition is for, as in "rows do not overlap".
    Require(Expr, &'static str),
    /// Gives a `Local` or `Heap` buffer new storage of `length` scalars (bytes, before
    /// `normalise`). It fails the call if that is negative or cannot be had.
    Allocate {
        buffer: BufferId,
        length: Expr,
        zeroed: bool,
    },
    /// Ends the storage that a `Heap` buffer or an alias holds.
    Free(BufferId),
    /// Points an alias at the storage that `target` holds now, or at nothing.
    Bind {
        alias: BufferId,
        target: Option<BufferId>,
        /// For a `Family`, the `I64` number of one of its blocks. Where there is none, it is nothing.
        member: Option<Expr>,
    },
    /// A hint, so its offset may lie outside the buffer.
    Prefetch {
        buffer: BufferId,
        offset: Expr,
        for_write: bool,
    },
    /// `fprintf` with a format that `lower` has matched with the values.
    Print {
        to_stderr: bool,
        format: Arc<str>,
        values: Vec<Expr>,
    },
    /// Runs the untouched original on the parameters and returns its result: the whole body of
    /// an `unsafe` kernel that cannot be lowered.
    CallOriginal,

    // These exist only before `normalise`.
    StoreThrough {
        pointer: Expr,
        value: Expr,
    },
    /// `memmove`, of a `U64` count of bytes.
    CopyBytes {
        to: Expr,
        from: Expr,
        bytes: Expr,
    },
    /// `memset`, with a `U8` value.
    FillBytes {
        to: Expr,
        value: Expr,
        bytes: Expr,
    },
    FreePointer(Expr),
}

/// What a branch is for. It changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Choice,
    /// The condition seldom holds.
    Rare,
    /// `then` is `otherwise` without the checks that the condition makes needless.
    Guard,
    /// Both arms do the same, and `then` is the faster where the condition holds. The text says
    /// when that is, as in "the loops are long".
    Version(&'static str),
}

/// `for (var = start; var < end; var += step)`, where nothing in the body changes `var`, `start`
/// or `end`. A loop that counts down, or by a step that is not constant, counts its iterations
/// here. `var` is an `Index` whose name, such as `j.2`, is the loop's name in `loops:`.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub var: VarId,
    pub start: Expr,
    pub end: Expr,
    /// Positive.
    pub step: i64,
    pub body: Block,
    pub mode: LoopMode,
    /// No iteration touches memory that another writes. It says nothing of variables.
    pub independent: bool,
}

/// How the iterations of a counted loop are to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopMode {
    /// In order, or in vector lanes where `vectorise` finds that legal and worthwhile.
    #[default]
    Plain,
    /// In order, and so few that they are not worth unrolling or vectorising: a remainder.
    Few,
    /// In the lanes of this many registers at once, with any inner loops in lockstep.
    Vector { registers: u32 },
    /// In order. Each vector that it stores in a slice is aligned to its size, and may bypass the caches.
    Streaming,
    /// On several threads. A variable that the body assigns, or a buffer that it allocates, is
    /// private to an iteration: nothing else may read it.
    Parallel,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Expr),
    /// Binds the callee's alias, as `Bind` does.
    Buffer(Option<BufferId>),
}

impl Argument {
    pub fn buffer(&self) -> Option<BufferId> {
        if let Argument::Buffer(buffer) = self { *buffer } else { None }
    }
}

/// Why a `Check` fails.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: FaultKind,
    pub buffer: Option<BufferId>,
    /// For `OutOfBounds`, the offset furthest outside the buffer.
    pub offset: Option<Expr>,
}

impl Fault {
    pub fn out_of_bounds(buffer: BufferId, offset: Expr) -> Fault {
        Fault { kind: FaultKind::OutOfBounds, buffer: Some(buffer), offset: Some(offset) }
    }
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Fault {
        Fault { kind, buffer: None, offset: None }
    }
}

impl For {
    /// A plain loop with a step of 1.
    pub fn new(var: VarId, start: Expr, end: Expr, body: Block) -> For {
        For { var, start, end, step: 1, body, mode: LoopMode::Plain, independent: false }
    }

    pub fn at(self, loc: Loc) -> Stmt {
        StmtKind::For(self).at(loc)
    }
}

impl StmtKind {
    pub fn at(self, loc: Loc) -> Stmt {
        Stmt { kind: self, loc }
    }
}

impl Stmt {
    pub fn assign(var: VarId, value: Expr, loc: Loc) -> Stmt {
        StmtKind::Assign(var, value).at(loc)
    }

    pub fn store(buffer: BufferId, offset: Expr, value: Expr, loc: Loc) -> Stmt {
        StmtKind::Store { buffer, offset, value, mask: None }.at(loc)
    }

    pub fn branch(condition: Expr, then: Block, otherwise: Block, loc: Loc) -> Stmt {
        Stmt::branch_as(Role::Choice, condition, then, otherwise, loc)
    }

    pub fn branch_as(role: Role, condition: Expr, then: Block, otherwise: Block, loc: Loc) -> Stmt {
        StmtKind::If { condition, then, otherwise, role }.at(loc)
    }

    /// `then` under a condition, with nothing otherwise.
    pub fn when(condition: Expr, then: Block, loc: Loc) -> Stmt {
        Stmt::branch(condition, then, Block::new(), loc)
    }

    pub fn bind(alias: BufferId, target: Option<BufferId>, loc: Loc) -> Stmt {
        StmtKind::Bind { alias, target, member: None }.at(loc)
    }

    pub fn exit(label: Label, loc: Loc) -> Stmt {
        StmtKind::Exit(label).at(loc)
    }

    pub fn check(condition: Expr, fault: impl Into<Fault>, loc: Loc) -> Stmt {
        StmtKind::Check(condition, fault.into()).at(loc)
    }
}
