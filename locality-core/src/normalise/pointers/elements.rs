//! Chooses the element type of local and heap buffers, which C does not fix, from their accesses.

use std::collections::{BTreeMap, BTreeSet};

use super::points_to::{Holder, PointsTo, is_global};
use super::refusal;
use crate::diagnostic::Result;
use crate::ir::{
    Argument, Binding, BufferId, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, VarId, walk_stmts,
};

/// `untyped` has the parameters that are as free as scratch is.
pub fn choose_elements(
    program: &mut Program,
    points_to: &PointsTo,
    untyped: &BTreeSet<BufferId>,
) -> Result<()> {
    let typed: BTreeSet<BufferId> =
        program.buffer_ids().filter(|it| is_global(program, *it) && !untyped.contains(it)).collect();
    let mut stmts = Vec::new();
    program.functions.iter().for_each(|function| walk_stmts(&function.body, &mut |stmt| stmts.push(stmt)));
    let mut chosen = by_access(program, points_to, &stmts, &typed);
    for stmt in &stmts {
        // Scratch that is only copied takes the type of what it is copied from or to.
        if let StmtKind::CopyBytes { to, from, .. } = &stmt.kind {
            let buffers = &points_to.of(to).buffers | &points_to.of(from).buffers;
            if let Some(element) = buffers.iter().find_map(|buffer| chosen.get(buffer)).copied() {
                buffers.into_iter().for_each(|buffer| _ = chosen.entry(buffer).or_insert(element));
            }
        }
    }
    for (buffers, stmt) in alias_classes(program, points_to, &stmts) {
        let mut fixed = buffers.iter().filter(|buffer| typed.contains(buffer));
        let first = fixed.next();
        if let Some((first, other)) =
            first.and_then(|first| Some((first, fixed.find(|it| chosen[it] != chosen[first])?)))
        {
            let (first, other) = (&program[*first].name, &program[*other].name);
            let message = format!("one pointer may point into `{first}` or `{other}`, whose elements differ");
            return Err(refusal(program, stmt.loc, &message, "use a pointer of its own for each type").into());
        }
        let narrowest =
            || buffers.iter().filter_map(|it| chosen.get(it)).min_by_key(|it| it.bytes()).copied();
        let element = first.map(|first| chosen[first]).or_else(narrowest).unwrap_or(Scalar::U8);
        chosen.extend(buffers.iter().map(|buffer| (*buffer, element)));
    }
    for (position, buffer) in program.buffers.iter_mut().enumerate() {
        let element = chosen.get(&BufferId(position as u32)).copied().unwrap_or(Scalar::U8);
        if element != buffer.element {
            (buffer.element, buffer.group) = (element, 1);
        }
    }
    Ok(())
}

/// The scalar that holds one in memory.
pub fn in_memory(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Pointer { Scalar::U64 } else { scalar }
}

/// For slices and tables their own type; for scratch, that of its narrowest access.
fn by_access(
    program: &Program,
    points_to: &PointsTo,
    stmts: &[&Stmt],
    typed: &BTreeSet<BufferId>,
) -> BTreeMap<BufferId, Scalar> {
    let mut chosen: BTreeMap<BufferId, Scalar> =
        typed.iter().map(|it| (*it, in_memory(program[*it].element))).collect();
    let mut access = |pointer: &Expr, scalar: Scalar| {
        let pointee = points_to.of(pointer);
        let scalar = match in_memory(scalar) {
            Scalar::Bool => Scalar::U8,
            scalar if scalar.bytes() > pointee.alignment => Scalar::integer(pointee.alignment, false),
            scalar => scalar,
        };
        for buffer in pointee.buffers.into_iter().filter(|buffer| !typed.contains(buffer)) {
            let best = chosen.entry(buffer).or_insert(scalar);
            let rank = |it: Scalar| {
                (it.bytes(), it != program[buffer].element, is_global(program, buffer) && !it.is_float())
            };
            if rank(scalar) < rank(*best) {
                *best = scalar;
            }
        }
    };
    for stmt in stmts {
        if let StmtKind::StoreThrough { pointer, value } = &stmt.kind {
            access(pointer, value.scalar());
        }
        for expr in stmt.exprs() {
            expr.walk(&mut |part| {
                if let ExprKind::Deref(pointer) | ExprKind::Peek(pointer) = part.kind() {
                    access(pointer, part.scalar());
                }
            });
        }
    }
    chosen
}

/// Disjoint sets of buffers that aliases link, each with a statement that links them.
fn alias_classes<'a>(
    program: &Program,
    points_to: &PointsTo,
    stmts: &[&'a Stmt],
) -> Vec<(BTreeSet<BufferId>, &'a Stmt)> {
    let mut classes: Vec<(BTreeSet<BufferId>, &Stmt)> = Vec::new();
    for stmt in stmts {
        let mut vars: Vec<VarId> = stmt.defined_vars().to_vec();
        if let StmtKind::Call { function, arguments, .. } = &stmt.kind {
            for pair in program[*function].params.iter().zip(arguments) {
                if let (Binding::Var(param), Argument::Value(_)) = pair {
                    vars.push(*param);
                }
            }
        }
        for var in vars {
            let mut class = points_to.held_by(Holder::Var(var)).buffers;
            if class.len() > 1 {
                let linked: Vec<_> =
                    classes.extract_if(.., |(other, _)| !other.is_disjoint(&class)).collect();
                class.extend(linked.into_iter().flat_map(|(other, _)| other));
                classes.push((class, stmt));
            }
        }
    }
    classes
}
