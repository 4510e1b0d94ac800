//! `sizeof`, `_Alignof` and `offsetof`.
//!
//! They give the target's numbers. But a pointer takes 8 bytes of the IR's memory, so where the
//! target's take 4, `malloc(n * sizeof(float *))` would be too small. A kernel that both measures
//! pointers and keeps them in memory is therefore lowered again, with each such measure in a variable.
//! One that only counts bytes of memory then gets the IR's number, and one that never does the target's.

use std::collections::BTreeSet;

use lang_c::ast::{Expression, OffsetMember, OffsetOfExpression, TypeName};

use super::expr::Ast;
use super::sizes::Model;
use super::state::Lowerer;
use super::types::{Kind, Ty};
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{
    Argument, BinaryOp, Binding, Expr, ExprKind, Loc, Scalar, Stmt, StmtKind, VarId, any_stmt, rewrite_stmts,
    walk_stmts,
};

/// The measures whose value depends on the size of a pointer.
#[derive(Default)]
pub struct PointerMeasures {
    /// Whether each is put in a variable, which starts with the IR's number.
    pub are_traced: bool,
    any_found: bool,
    /// The variable of each, its line, and the target's number.
    traced: Vec<(VarId, Loc, Expr)>,
}

/// Where the values go that are computed from one measure.
#[derive(Default)]
struct Uses {
    counts_memory: bool,
    /// A line on which one is stored, returned, printed or tested.
    escape: Option<Loc>,
}

impl<'a> Lowerer<'a> {
    pub fn measure(&mut self, expression: &'a Expression) -> Result<Value<'a>> {
        let [in_target, in_ir] = match expression {
            Expression::AlignOf(of) => self.alignments(&of.node.0.node)?,
            Expression::OffsetOf(of) => self.offsets(&of.node)?,
            _ => {
                let ty = self.measured_type(expression)?.expect("every other measure is a `sizeof`");
                [self.size_in(Model::Target, &ty)?, self.size_in(Model::Ir, &ty)?]
            }
        };
        self.pointer_measures.any_found |= in_target != in_ir;
        if in_target == in_ir || !self.pointer_measures.are_traced {
            return Ok(self.size_value(in_target, false));
        }
        let var = self.program.new_var("bytes", Scalar::I64);
        self.pointer_measures.traced.push((var, self.frame.loc, in_target));
        self.emit(StmtKind::Assign(var, in_ir));
        Ok(self.size_value(self.read(var), false))
    }

    /// An integer as a `ptrdiff_t` or a `size_t`.
    pub fn size_value(&self, integer: Expr, signed: bool) -> Value<'a> {
        Value::Number(integer.cast(self.size_scalar(signed)), self.size_nominal())
    }

    /// The operand of a `sizeof`.
    fn measured_type(&mut self, expression: &'a Expression) -> Result<Option<Ty>> {
        match expression {
            Expression::SizeOfTy(of) => self.type_name(&of.node.0.node).map(Some),
            Expression::SizeOfVal(of) => self.type_of(&of.node.0).map(Some),
            _ => Ok(None),
        }
    }

    /// `sizeof a / sizeof a[0]` for an array that holds pointers, which is the same under either model.
    pub fn count_of_pointers(&mut self, dividend: &'a Ast, divisor: &'a Ast) -> Option<Value<'a>> {
        if self.target.layout.pointer_bytes == Scalar::Pointer.bytes() {
            return None;
        }
        let mut measured = |node: &'a Ast| self.unevaluated(|this| this.measured_type(&node.node)).ok()?;
        let (whole, part) = (measured(dividend)?, measured(divisor)?);
        let quotient = |model| {
            self.constant_size_in(model, &whole).ok()?.checked_div(self.constant_size_in(model, &part).ok()?)
        };
        let count = quotient(Model::Target).filter(|count| quotient(Model::Ir) == Some(*count))?;
        Some(self.size_value(Expr::long(count), false))
    }

    fn alignments(&mut self, name: &'a TypeName) -> Result<[Expr; 2]> {
        let (ty, is_preferred) = self.aligned_operand(name)?;
        let align = |model| -> Result<Expr> {
            let in_struct = self.align_in(model, &ty)?;
            // On i686, a `double` is aligned to its size everywhere but in a struct.
            let alone = match ty.innermost().kind {
                _ if ty.alignment.of_type.or(ty.innermost().alignment.of_type).is_some() => in_struct,
                Kind::Number(ty, _) => in_struct.max(ty.scalar.bytes()),
                Kind::Complex(part) => part.bytes(),
                _ => in_struct,
            };
            Ok(Expr::long(ty.alignment.of_object.unwrap_or(if is_preferred { alone } else { in_struct })))
        };
        Ok([align(Model::Target)?, align(Model::Ir)?])
    }

    fn offsets(&mut self, expression: &'a OffsetOfExpression) -> Result<[Expr; 2]> {
        let record = self.type_name(&expression.type_name.node)?;
        let first = self.member(&record, &expression.designator.node.base.node.name)?;
        let (mut offsets, mut ty) = (first.offset.map(Expr::long), first.ty);
        for step in &expression.designator.node.members {
            let (added, inner) = match (&step.node, &ty.kind) {
                (OffsetMember::Member(name), _) => {
                    self.member(&ty, &name.node.name).map(|field| (field.offset.map(Expr::long), field.ty))?
                }
                (OffsetMember::Index(index), Kind::Array(element, _)) => {
                    let index = Expr::long(self.integer_constant(index)?);
                    let sizes = [self.size_in(Model::Target, element)?, self.size_in(Model::Ir, element)?];
                    (sizes.map(|bytes| index.clone() * bytes), Ty::clone(element))
                }
                _ => return self.fail("this does not name a member"),
            };
            offsets = [0, 1].map(|model| offsets[model].clone() + added[model].clone());
            ty = inner;
        }
        Ok(offsets)
    }

    /// Whether the kernel both measures pointers and keeps some in memory.
    pub fn must_trace_measures(&self) -> bool {
        let bodies = || self.program.functions.iter().map(|function| &function.body);
        let stores_pointer = &mut |stmt: &Stmt| matches!(&stmt.kind, StmtKind::StoreThrough { value, .. } if value.scalar() == Scalar::Pointer);
        self.pointer_measures.any_found && bodies().any(|body| any_stmt(body, stores_pointer))
    }

    /// Gives the target's number to each traced measure that counts no bytes of memory.
    pub fn settle_measures(&mut self) -> Result<()> {
        for (var, loc, in_target) in std::mem::take(&mut self.pointer_measures.traced) {
            match self.uses_of(var) {
                Uses { counts_memory: false, .. } => self.program.edit_bodies(|_, body| {
                    rewrite_stmts(body, &mut |stmt, out| {
                        let is_it = stmt.defined_vars() == [var];
                        out.push(if is_it { Stmt::assign(var, in_target.clone(), stmt.loc) } else { stmt });
                    })
                }),
                Uses { escape: Some(used_at), .. } => {
                    let mut error = self.refusal(
                        "on a 32-bit target, the size of a type that holds pointers cannot both size memory and be used as a number",
                    );
                    error.location = self.program.location(loc);
                    return Err(error.related(&self.program.location(used_at), "it is used here").into());
                }
                Uses { escape: None, .. } => {}
            }
        }
        Ok(())
    }

    fn uses_of(&self, measure: VarId) -> Uses {
        let (mut tainted, mut results) = (BTreeSet::from([measure]), BTreeSet::new());
        loop {
            let (known, mut uses) = (tainted.len() + results.len(), Uses::default());
            for (position, function) in self.program.functions.iter().enumerate() {
                walk_stmts(&function.body, &mut |stmt| {
                    let moves = &mut |part: &Expr| matches!(part.kind(), ExprKind::Advance(_, count, _) if carries(count, &tainted));
                    let is_carried = stmt.exprs().iter().any(|expr| carries(expr, &tainted));
                    uses.counts_memory |= stmt.exprs().iter().any(|expr| expr.contains(moves));
                    match &stmt.kind {
                        StmtKind::Assign(var, _) if is_carried => _ = tainted.insert(*var),
                        StmtKind::Return(_) if position > 0 => results.extend(is_carried.then_some(position)),
                        StmtKind::Call { function, arguments, results: received } => {
                            for pair in self.program[*function].params.iter().zip(arguments) {
                                if let (Binding::Var(param), Argument::Value(value)) = pair
                                    && carries(value, &tainted)
                                {
                                    tainted.insert(*param);
                                }
                            }
                            tainted
                                .extend(received.iter().filter(|_| results.contains(&(function.0 as usize))));
                        }
                        StmtKind::Allocate { .. }
                        | StmtKind::CopyBytes { .. }
                        | StmtKind::FillBytes { .. } => uses.counts_memory |= is_carried,
                        StmtKind::Check(..) => {}
                        _ if is_carried => uses.escape = Some(stmt.loc),
                        _ => {}
                    }
                });
            }
            if known == tainted.len() + results.len() {
                return uses;
            }
        }
    }
}

/// Whether a number is computed from one of `vars`. An address may be, and a size is zero under
/// both models or under neither.
fn carries(expr: &Expr, vars: &BTreeSet<VarId>) -> bool {
    match expr.kind() {
        ExprKind::Var(var) => vars.contains(var),
        ExprKind::Advance(..) => false,
        ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, _, zero) if zero.as_int() == Some(0) => false,
        _ => {
            let mut found = false;
            expr.for_each_operand(&mut |operand| found = found || carries(operand, vars));
            found
        }
    }
}
