//! Scalar rewrites of a loop body that lay its accesses bare.

use super::{Obstacle, has_loop};
use crate::analysis::stride::Stride;
use crate::ir::For;
use crate::ir::{
    Block, Expr, ExprKind, LoopMode, Program, Stmt, StmtKind, VarId, Vars, accesses, assigned_vars,
    count_nodes, rewrite_stmts, walk_stmts,
};
use crate::rewrite::{MOST_UNROLLED_NODES, copies, in_groups};
use crate::vectorise::Scalar;
use crate::vectorise::members::member_offset;
use crate::vectorise::narrow::in_32_bits;

/// A larger body would take the C compiler too long in all its widths.
const MOST_BODY_NODES: usize = 8_000;

/// Refuses bodies with anything but scalar assignments, stores, checks and control flow.
pub fn check_shape(body: &[Stmt]) -> Result<(), Obstacle> {
    let mut obstacle = None;
    walk_stmts(body, &mut |stmt| {
        obstacle = obstacle.or(match &stmt.kind {
            StmtKind::For(counted) if counted.mode == LoopMode::Parallel => Some("it holds a parallel loop"),
            StmtKind::Assign(..) | StmtKind::Store { mask: None, .. } | StmtKind::If { .. } => None,
            StmtKind::For(_) | StmtKind::Prefetch { .. } | StmtKind::Check(..) => None,
            StmtKind::Loop(_) | StmtKind::Labelled(..) | StmtKind::Exit(_) | StmtKind::Return(_) => None,
            _ => Some("it calls, prints or allocates"),
        });
    });
    let assigned = &assigned_vars(body);
    walk_stmts(body, &mut |stmt| {
        let mut exprs = stmt.exprs();
        if let StmtKind::Store { value, .. } = &stmt.kind
            && let ExprKind::Bitcast(member) = value.kind()
            && !member.ty().is_vector()
        {
            exprs[1] = member;
        }
        if exprs.into_iter().any(|expr| has_vectors(expr, assigned)) {
            obstacle = obstacle.or(Some("it is vector code already"));
        }
    });
    let obstacle = obstacle.or((count_nodes(body) > MOST_BODY_NODES).then_some("its body is too large"));
    obstacle.map_or(Ok(()), |reason| Err(Obstacle::Other(reason)))
}

/// Whether `expr` does more with vectors than take a lane from one that the loop leaves alone.
fn has_vectors(expr: &Expr, assigned: &Vars) -> bool {
    if matches!(expr.kind(), ExprKind::Lane(vector, _) if vector.as_var().is_some_and(|var| !assigned.contains(&var)))
    {
        return false;
    }
    if let Some(offset) = member_offset(expr) {
        return has_vectors(offset, assigned);
    }
    let mut found = expr.ty().is_vector();
    expr.for_each_operand(&mut |operand| found = found || has_vectors(operand, assigned));
    found
}

/// Unrolls inner loops that walk along rows while the lanes of `var` lie a row apart, so that
/// pieces of `piece_bytes` can be read from each row and transposed.
pub fn unroll_along_rows(
    program: &Program,
    body: Block,
    var: VarId,
    varying: &Vars,
    piece_bytes: u32,
) -> Block {
    rewrite_stmts(body, &mut |stmt, out| {
        let StmtKind::For(inner) = &stmt.kind else { return out.push(stmt) };
        let mut count = 0;
        for access in accesses(&inner.body) {
            if Stride::of(&access.offset, var, varying).is_far() && access.is_along(inner.var) {
                count = count.max(i64::from(piece_bytes / program[access.buffer].element.bytes().max(4)));
            }
        }
        if count == 0
            || inner.step != 1
            || has_loop(&inner.body)
            || count as usize * count_nodes(&inner.body) > MOST_UNROLLED_NODES
        {
            return out.push(stmt);
        }
        let body = copies(inner, &program.read(inner.var), count).concat();
        out.extend(in_groups(inner, count, body, LoopMode::Few, stmt.loc));
    })
}

/// Where both branches end by storing to one element, stores once after them instead.
pub fn merge_branch_stores(program: &mut Program, body: Block) -> Block {
    rewrite_stmts(body, &mut |mut stmt, out| {
        let mut merged = Block::new();
        while let StmtKind::If { then, otherwise, .. } = &mut stmt.kind {
            let last_store =
                |block: &Block| block.iter().rposition(|stmt| matches!(stmt.kind, StmtKind::Store { .. }));
            let (Some(a), Some(b)) = (last_store(then), last_store(otherwise)) else { break };
            let (first, second) = (then[a].kind.clone(), otherwise[b].kind.clone());
            let (
                StmtKind::Store { buffer, offset, value, .. },
                StmtKind::Store { buffer: other, offset: at, value: or, .. },
            ) = (first, second)
            else {
                break;
            };
            let mut later = then[a + 1..].iter().chain(&otherwise[b + 1..]);
            let is_movable = later.all(|stmt| {
                matches!(&stmt.kind, StmtKind::Assign(var, value) if !value.reads_memory() && !offset.uses(*var))
            });
            if (buffer, &offset, value.ty()) != (other, &at, or.ty()) || !is_movable {
                break;
            }
            let chosen = program.new_var(format!("{}_new", program[buffer].name), value.ty());
            (then[a].kind, otherwise[b].kind) =
                (StmtKind::Assign(chosen, value), StmtKind::Assign(chosen, or));
            merged.push(Stmt::store(buffer, offset, program.read(chosen), stmt.loc));
        }
        out.push(stmt);
        out.extend(merged.into_iter().rev());
    })
}

/// Makes each inner loop whose end differs between lanes test for that end itself.
pub fn open_uneven_loops(program: &mut Program, body: Block, varying: &Vars) -> Block {
    rewrite_stmts(body, &mut |stmt, out| {
        let is_uneven = |inner: &&For| {
            inner.end.uses_any(varying)
                && !inner.start.uses_any(varying)
                && in_32_bits(&inner.start).is_some()
        };
        let Some((inner, end)) =
            stmt.as_loop().filter(is_uneven).and_then(|inner| Some((inner, in_32_bits(&inner.end)?)))
        else {
            return out.push(stmt);
        };
        let (label, loc) = (program.new_label(), stmt.loc);
        let end = program.define(format!("{}_end", program[inner.var].name), end, loc, out);
        let test = Stmt::when(
            end.at_most(program.read(inner.var).cast(Scalar::I32)),
            vec![Stmt::exit(label, loc)],
            loc,
        );
        let open = For {
            end: Expr::index(i32::MAX.into()),
            body: [vec![test], inner.body.clone()].concat(),
            ..inner.clone()
        };
        out.push(StmtKind::Labelled(label, vec![open.at(loc)]).at(loc));
    })
}
