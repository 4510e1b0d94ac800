//! Traversals. They alone know where each node keeps its operands and blocks.

use super::{Argument, Block, Expr, ExprKind, Stmt, StmtKind, VarId};
use crate::ir::Type;

/// Calls `$visit` on each operand of an `ExprKind`, by shared or mutable reference alike.
macro_rules! each_operand {
    ($kind:expr, $visit:expr) => {{
        use ExprKind::*;
        match $kind {
            Int(_) | Float(_) | Var(_) | Begin(_) | End(_) | Present(_) | Address(_) | Null => {}
            Load(_, a)
            | Unary(_, a)
            | Cast(a)
            | Bitcast(a)
            | Splat(a)
            | Lane(a, _)
            | AnyLane(a)
            | CountLanes(a)
            | ElementAddress(_, a)
            | AddressBits(a)
            | BytesHeld(a)
            | Peek(a)
            | Deref(a) => $visit(a),
            Binary(_, a, b)
            | Shuffle(a, b, _)
            | Masked(a, b)
            | Compress(a, b)
            | Lookup(a, b)
            | Pack(a, b)
            | MemberArray(a, b)
            | Member(a, b)
            | Recalled(a, b)
            | Advance(a, b, _)
            | Distance(a, b, _) => {
                $visit(a);
                $visit(b);
            }
            Select(a, b, c) => [a, b, c].into_iter().for_each($visit),
            Call(_, operands) | Vector(operands) => IntoIterator::into_iter(operands).for_each($visit),
        }
    }};
}

/// The expressions of a `StmtKind`, outside its blocks.
macro_rules! own_exprs {
    ($kind:expr $(, $mutable:tt)?) => {{
        use StmtKind::*;
        match $kind {
            Loop(_) | Labelled(..) | Exit(_) | Free(_) | CallOriginal => Vec::new(),
            Bind { member, .. } => IntoIterator::into_iter(member).collect(),
            Assign(_, a) | Require(a, _) | FreePointer(a) | If { condition: a, .. }
            | Allocate { length: a, .. } | Prefetch { offset: a, .. } => vec![a],
            Store { offset, value, mask, .. } => [offset, value].into_iter().chain(mask).collect(),
            For(counted) => vec![&$($mutable)? counted.start, &$($mutable)? counted.end],
            Return(values) | Print { values, .. } => IntoIterator::into_iter(values).collect(),
            Call { arguments, .. } => IntoIterator::into_iter(arguments)
                .filter_map(|argument| match argument {
                    Argument::Value(value) => Some(value),
                    Argument::Buffer(_) => None,
                })
                .collect(),
            Check(condition, fault) => [condition].into_iter().chain(&$($mutable)? fault.offset).collect(),
            StoreThrough { pointer, value } => vec![pointer, value],
            CopyBytes { to, from: a, bytes } | FillBytes { to, value: a, bytes } => vec![to, a, bytes],
        }
    }};
}

macro_rules! own_blocks {
    ($kind:expr $(, $mutable:tt)?) => {
        match $kind {
            StmtKind::If { then, otherwise, .. } => vec![then, otherwise],
            StmtKind::For(counted) => vec![&$($mutable)? counted.body],
            StmtKind::Loop(body) | StmtKind::Labelled(_, body) => vec![body],
            _ => Vec::new(),
        }
    };
}

impl Expr {
    pub fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        each_operand!(self.kind(), &mut *visit)
    }

    /// This node over new operands, refolded; the very same node if none changed.
    pub fn map_operands(&self, map: &mut dyn FnMut(&Expr) -> Expr) -> Expr {
        if let ExprKind::Int(_) | ExprKind::Var(_) = self.kind() {
            return self.clone();
        }
        let mut kind = self.kind().clone();
        let mut changed = false;
        let mut replace = |operand: &mut Expr| {
            let new = map(operand);
            changed |= !new.is_same(operand);
            *operand = new;
        };
        each_operand!(&mut kind, &mut replace);
        if changed { Expr::new(kind, self.ty(), self.loc()).refolded() } else { self.clone() }
    }

    /// This operation on other operands, with a result of another type.
    pub fn with_operands(&self, ty: Type, mut operands: impl Iterator<Item = Expr>) -> Expr {
        let mut kind = self.kind().clone();
        let mut replace = |operand: &mut Expr| *operand = operands.next().expect("one for each operand");
        each_operand!(&mut kind, &mut replace);
        Expr::new(kind, ty, self.loc())
    }

    /// Visits every node, parents first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_operand(&mut |operand| operand.walk(visit));
    }

    /// Whether any node passes `test`.
    pub fn contains(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_operand(&mut |operand| found = found || operand.contains(test));
        found
    }

    /// Replaces, operands first, each node for which `replace` has something.
    pub fn rewrite(&self, replace: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Expr {
        let node = self.map_operands(&mut |operand| operand.rewrite(replace));
        replace(&node).unwrap_or(node)
    }

    pub fn substitute(&self, var: VarId, value: &Expr) -> Expr {
        self.rewrite(&mut |part| (part.as_var() == Some(var)).then(|| value.clone()))
    }
}

impl Stmt {
    /// The statement's own expressions, not those inside its blocks.
    pub fn exprs(&self) -> Vec<&Expr> {
        own_exprs!(&self.kind)
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        own_exprs!(&mut self.kind, mut)
    }

    pub fn blocks(&self) -> Vec<&Block> {
        own_blocks!(&self.kind)
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        own_blocks!(&mut self.kind, mut)
    }

    /// The variables that this statement itself assigns.
    pub fn defined_vars(&self) -> &[VarId] {
        match &self.kind {
            StmtKind::Assign(var, _) => std::slice::from_ref(var),
            StmtKind::For(counted) => std::slice::from_ref(&counted.var),
            StmtKind::Call { results, .. } => results,
            _ => &[],
        }
    }
}

/// Visits every statement in program order, parents first.
pub fn walk_stmts<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().into_iter().for_each(|inner| walk_stmts(inner, visit));
    }
}

/// Visits every node of every expression.
pub fn walk_exprs<'a>(block: &'a [Stmt], visit: &mut dyn FnMut(&'a Expr)) {
    walk_stmts(block, &mut |stmt| stmt.exprs().into_iter().for_each(|expr| expr.walk(visit)));
}

/// Rebuilds a block, inner blocks first. `replace` pushes what takes each statement's place.
pub fn rewrite_stmts(block: Block, replace: &mut dyn FnMut(Stmt, &mut Block)) -> Block {
    let mut out = Block::with_capacity(block.len());
    for mut stmt in block {
        for inner in stmt.blocks_mut() {
            *inner = rewrite_stmts(std::mem::take(inner), replace);
        }
        replace(stmt, &mut out);
    }
    out
}

/// [`Expr::rewrite`] on every expression.
pub fn rewrite_exprs(block: &mut [Stmt], replace: &mut dyn FnMut(&Expr) -> Option<Expr>) {
    for stmt in block {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = expr.rewrite(replace));
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite_exprs(inner, replace));
    }
}

/// Replaces every read of `var`.
pub fn substitute(block: &mut [Stmt], var: VarId, value: &Expr) {
    rewrite_exprs(block, &mut |part| (part.as_var() == Some(var)).then(|| value.clone()));
}
