//! `temporary:`, which makes work arrays of some of the caller's slices.
//!
//! ```text
//! f(x, y, work, n)   =>   f(x, y, n)  { allocate work[as long as `bound` finds that it must be]; ... }
//! ```

use std::collections::BTreeMap;

use crate::bound::bound;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{
    BinaryOp, BufferId, BufferKind, Expr, ExprKind, Loc, ParamKind, Program, Scalar, StmtKind, UnaryOp,
    VarId, accesses,
};
use crate::request::{Text, Variant};

/// Takes the variant's temporaries out of the signature.
pub fn take_out<'a>(program: &mut Program, variant: &'a Variant) -> Result<Vec<(BufferId, &'a Text)>> {
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for name in &variant.temporary {
        match find(program, variant, name) {
            _ if found.iter().any(|(_, known): &(_, &Text)| known.value == name.value) => {}
            Ok(buffer) => found.push((buffer, name)),
            Err(error) => errors.push(*error),
        }
    }
    program.params.retain(|(_, binding)| found.iter().all(|(buffer, _)| binding.buffer() != Some(*buffer)));
    if errors.is_empty() { Ok(found) } else { Err(errors) }
}

fn find(program: &Program, variant: &Variant, name: &Text) -> std::result::Result<BufferId, Box<Diagnostic>> {
    let error = |what: &str| Diagnostic::error(&name.location, format!("`{}` {what}", name.value));
    let slices = || program.params.iter().filter(|(param, _)| matches!(param.kind, ParamKind::Slice { .. }));
    let named = slices().find(|(param, _)| param.name == name.value);
    let Some(buffer) = named.and_then(|(_, binding)| binding.buffer()) else {
        let known = slices().map(|(param, _)| &param.name);
        return Err(error("is no pointer parameter of the kernel").suggest(&name.value, known).into());
    };
    let mut viewed = variant.transforms.iter().flat_map(|transform| &transform.value.buffers);
    let mut callees = program.functions[1..].iter().flat_map(|callee| accesses(&callee.body));
    let obstacle = if viewed.any(|other| other.value == name.value) {
        "is temporary, so no transform can name it"
    } else if !program.is_written(buffer) {
        "cannot be temporary, since the kernel is not seen to write it"
    } else if callees.any(|access| access.buffer == buffer) {
        "cannot be temporary, since a recursive function uses it"
    } else {
        return Ok(buffer);
    };
    Err(error(obstacle).into())
}

/// Allocates each at the start of the kernel. Every access stays checked unless it is proved, so
/// safety does not rest on these lengths.
pub fn allocate(program: &mut Program, temporaries: &[(BufferId, &Text)], context: &Context) -> Result<()> {
    if temporaries.is_empty() {
        return Ok(());
    }
    let as_slices = bound(program.clone(), &mut Context::new(context.target, context.variant));
    let mut prologue = BTreeMap::new();
    for stmt in &as_slices.fast.prologue[program.prologue.len()..] {
        if let StmtKind::Assign(var, value) = &stmt.kind {
            prologue.insert(*var, value);
        }
    }
    for &(buffer, name) in temporaries {
        let need = as_slices.needs.iter().find(|(own, _)| *own == buffer);
        let length = need.and_then(|(_, need)| in_c(need, buffer, &prologue)).ok_or_else(|| {
            let message = format!("the length of `{}` does not follow from the arguments", name.value);
            Diagnostic::error(&name.location, message).help(
                "`locality explain` shows the accesses that are checked at run time; leave it a parameter",
            )
        })?;
        program[buffer].kind = BufferKind::Local;
        let length = length.greater(Expr::long(0));
        program.body_mut().insert(0, StmtKind::Allocate { buffer, length, zeroed: true }.at(Loc::NONE));
    }
    Ok(())
}

/// A length that `bound` has found, in the arithmetic that it was found from.
fn in_c(expr: &Expr, buffer: BufferId, prologue: &BTreeMap<VarId, &Expr>) -> Option<Expr> {
    let of = |operand: &Expr| in_c(operand, buffer, prologue);
    let scalar = if expr.scalar() == Scalar::Index { Scalar::I64 } else { expr.scalar() };
    Some(match expr.kind() {
        ExprKind::Int(value) => Expr::int(scalar, *value),
        ExprKind::Var(var) => match prologue.get(var) {
            // The prologue loads a size only if it is there. Here the load gets a check.
            Some(value) => match value.kind() {
                ExprKind::Select(_, load, _) if matches!(load.kind(), ExprKind::Load(..)) => of(load)?,
                _ => of(value)?,
            },
            None => expr.clone(),
        },
        ExprKind::Present(own) if *own == buffer => Expr::bool(true),
        ExprKind::Begin(_) | ExprKind::End(_) => return None,
        ExprKind::Float(_) | ExprKind::Present(_) => expr.clone(),
        ExprKind::Load(from, offset) => Expr::load(*from, of(offset)?, scalar, expr.loc()),
        ExprKind::Cast(operand) => of(operand)?.cast(scalar),
        ExprKind::Unary(op @ (UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs | UnaryOp::Sqrt), a) => {
            Expr::unary(*op, of(a)?)
        }
        ExprKind::Binary(BinaryOp::FloorDiv, a, b) => {
            Expr::binary(BinaryOp::Div, of(a)?, of(b)?.greater(Expr::long(1)))
        }
        ExprKind::Binary(BinaryOp::FloorMod, a, b) => {
            Expr::binary(BinaryOp::Rem, of(a)?, of(b)?.greater(Expr::long(1)))
        }
        // The buffer's own length stands for an alternative that the arguments rule out.
        ExprKind::Binary(BinaryOp::Min, a, b) => match (of(a), of(b)) {
            (Some(a), Some(b)) => a.lesser(b),
            (a, b) => a.or(b)?,
        },
        ExprKind::Binary(op, a, b) => Expr::binary(*op, of(a)?, of(b)?),
        ExprKind::Select(test, then, otherwise) => Expr::select(of(test)?, of(then)?, of(otherwise)?),
        ExprKind::Call(name, operands) => {
            Expr::call(name, operands.iter().map(of).collect::<Option<_>>()?, scalar, expr.loc())
        }
        _ => return None,
    })
}
