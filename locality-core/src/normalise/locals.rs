//! How each local buffer is used.

use std::collections::{BTreeMap, BTreeSet};

use super::propagate::constant_address;
use crate::ir::{BufferId, BufferKind, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, Type, walk_stmts};

/// Offsets count bytes.
#[derive(Default)]
pub struct Local {
    /// `None` unless it is a local buffer of constant size.
    bytes: Option<i128>,
    /// The type that each offset is first accessed as.
    pub accesses: BTreeMap<i128, Type>,
    /// The start and end of each access, and of each `memset`.
    scalars: BTreeSet<Span>,
    fills: Vec<Span>,
    /// The arrays in it that are subscripted or pointed into.
    pub arrays: BTreeSet<Span>,
    /// Whether a pointer or a `_Bool` is also accessed as something else.
    is_punned: bool,
    /// Whether any access is of more than one number, or of something else.
    has_others: bool,
    must_stay: bool,
}

type Span = (i128, i128);

/// The locals that only one function uses, and only at constant offsets inside them.
pub fn plain_locals(program: &Program) -> BTreeMap<BufferId, Local> {
    let mut all = BTreeMap::<BufferId, Local>::new();
    for function in &program.functions {
        let mut own = Uses::default();
        walk_stmts(&function.body, &mut |stmt| own.stmt(program, stmt));
        for (buffer, local) in own.0 {
            all.entry(buffer).and_modify(|shared| shared.must_stay = true).or_insert(local);
        }
    }
    all.retain(|_, local| local.is_plain());
    all
}

/// The buffer, start and end of an array that `lower` has marked, where those are constants.
pub fn member_array(expr: &Expr) -> Option<(BufferId, i128, i128)> {
    let ExprKind::MemberArray(address, bytes) = expr.kind() else { return None };
    let (buffer, start) = constant_address(address)?;
    Some((buffer, start, start + bytes.as_int()?))
}

impl Local {
    fn is_plain(&self) -> bool {
        let Some(bytes) = self.bytes.filter(|bytes| *bytes >= 0 && !self.must_stay) else { return false };
        let mut spans = self.scalars.iter().chain(&self.fills).chain(&self.arrays);
        spans.all(|(start, end)| 0 <= *start && *end <= bytes)
    }

    /// Whether each access can be one of a variable.
    pub fn is_scalars(&self) -> bool {
        self.arrays.is_empty()
            && !self.is_punned
            && are_apart(&self.scalars)
            && !self.fills.iter().any(|fill| self.cuts(fill))
    }

    /// The integer that holds all of it, if it is that small and its numbers overlap.
    pub fn as_one_word(&self) -> Option<Scalar> {
        let is_numbers = self.arrays.is_empty() && !self.has_others && !are_apart(&self.scalars);
        self.bytes
            .filter(|bytes| is_numbers && [2, 4, 8].contains(bytes))
            .map(|bytes| Scalar::integer(bytes as u32, false))
    }

    /// Whether each access lies in one array or in none.
    pub fn has_separate_arrays(&self) -> bool {
        are_apart(&self.arrays) && !self.arrays.iter().any(|array| self.cuts(array))
    }

    /// Whether an access lies across either end of a span.
    fn cuts(&self, (from, to): &Span) -> bool {
        self.scalars.iter().any(|(start, end)| [from, to].into_iter().any(|edge| start < edge && edge < end))
    }
}

fn are_apart(spans: &BTreeSet<Span>) -> bool {
    spans.iter().is_sorted_by(|(_, end), (start, _)| end <= start)
}

#[derive(Default)]
struct Uses(BTreeMap<BufferId, Local>);

impl Uses {
    fn stmt(&mut self, program: &Program, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Allocate { buffer, length, .. } if program[*buffer].kind == BufferKind::Local => {
                let local = self.0.entry(*buffer).or_default();
                local.must_stay |= length.as_int().is_none();
                local.bytes = length.as_int();
                self.expr(length);
            }
            StmtKind::StoreThrough { pointer, value } => {
                self.access(pointer, value.ty());
                self.expr(value);
            }
            StmtKind::FillBytes { to, value, bytes } if value.as_int().is_some() => {
                match constant_address(to).zip(bytes.as_int()) {
                    Some(((buffer, start), bytes)) => {
                        self.0.entry(buffer).or_default().fills.push((start, start + bytes));
                    }
                    None => [to, bytes].into_iter().for_each(|expr| self.expr(expr)),
                }
            }
            _ => stmt.exprs().into_iter().for_each(|expr| self.expr(expr)),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        if let Some((buffer, start, end)) = member_array(expr) {
            self.0.entry(buffer).or_default().arrays.insert((start, end));
            return;
        }
        match expr.kind() {
            ExprKind::Deref(pointer) => self.access(pointer, expr.ty()),
            ExprKind::Address(buffer) => self.0.entry(*buffer).or_default().must_stay = true,
            _ => expr.for_each_operand(&mut |operand| self.expr(operand)),
        }
    }

    fn access(&mut self, pointer: &Expr, ty: Type) {
        let Some((buffer, start)) = constant_address(pointer) else { return self.expr(pointer) };
        let local = self.0.entry(buffer).or_default();
        let first = *local.accesses.entry(start).or_insert(ty);
        let has_plain_bits = |ty: Type| !matches!(ty.scalar, Scalar::Pointer | Scalar::Bool);
        local.is_punned |= first != ty && !(has_plain_bits(first) && has_plain_bits(ty));
        local.has_others |= ty.is_vector() || !has_plain_bits(ty);
        local.scalars.insert((start, start + i128::from(ty.bytes())));
    }
}
