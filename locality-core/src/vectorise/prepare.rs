//! Scalar rewrites of a loop body that lay its accesses bare.

use std::collections::{BTreeMap, BTreeSet};

use super::memory::{Stride, changed_buffers, stride};
use super::variables::Vars;
use super::{Obstacle, has_loop};
use crate::analysis::poly::{Poly, canonical, constant_trips};
use crate::ir::{
    Access, Block, BufferId, Expr, ExprKind, For, LoopMode, Program, Scalar, Stmt, StmtKind, VarId, accesses,
    assigned_vars, count_nodes, rewrite_stmts, substitute, walk_stmts,
};

const MOST_UNROLLED_TRIPS: i128 = 9;
const MOST_UNROLLED_NODES: usize = 2_500;
/// A larger body would take the C compiler too long in all its widths.
const MOST_BODY_NODES: usize = 8_000;
const MOST_FORWARDED_NODES: usize = 60;

/// Refuses bodies with anything but scalar assignments, stores, checks, branches and counted loops.
pub fn check_shape(body: &[Stmt]) -> Result<(), Obstacle> {
    let mut obstacle = None;
    walk_stmts(body, &mut |stmt| {
        obstacle = obstacle.or(match &stmt.kind {
            StmtKind::For(counted) if counted.mode == LoopMode::Parallel => Some("it holds a parallel loop"),
            StmtKind::Assign(..) | StmtKind::Store { mask: None, .. } | StmtKind::If { .. } => None,
            StmtKind::For(_) | StmtKind::Prefetch { .. } | StmtKind::Check(..) => None,
            StmtKind::Loop(_) | StmtKind::Labelled(..) | StmtKind::Exit(_) | StmtKind::Return(_) => {
                Some("its iterations take different ways out")
            }
            _ => Some("it calls, prints or allocates"),
        });
    });
    let assigned = &assigned_vars(body);
    walk_stmts(body, &mut |stmt| {
        if stmt.exprs().into_iter().any(|expr| has_vectors(expr, assigned)) {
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
    let mut found = expr.ty().is_vector();
    expr.for_each_operand(&mut |operand| found = found || has_vectors(operand, assigned));
    found
}

/// Makes each inner loop over a window that slides with `var` count from zero.
pub fn anchor_windows(program: &Program, body: Block, var: VarId) -> Block {
    rewrite_stmts(body, &mut |mut stmt, out| {
        if let StmtKind::For(inner) = &mut stmt.kind {
            let width = canonical(&(inner.end.clone() - inner.start.clone()));
            if inner.start.uses(var) && !width.uses(var) {
                substitute(&mut inner.body, inner.var, &(inner.start.clone() + program.read(inner.var)));
                (inner.start, inner.end) = (Expr::index(0), width);
            }
        }
        out.push(stmt);
    })
}

/// The same loop with a step of 1.
pub fn with_unit_step(program: &mut Program, counted: &For) -> For {
    if counted.step == 1 {
        return counted.clone();
    }
    let var = program.new_var(program[counted.var].name.clone(), Scalar::Index);
    let step = Expr::index(counted.step);
    let mut body = counted.body.clone();
    substitute(&mut body, counted.var, &(counted.start.clone() + step.clone() * program.read(var)));
    let end = match constant_trips(counted) {
        Some(count) => Expr::int(Scalar::Index, count),
        None => canonical(
            &(counted.end.clone() - counted.start.clone() + Expr::index(counted.step - 1)).floor_div(step),
        ),
    };
    For { var, start: Expr::index(0), end, step: 1, body, ..*counted }
}

/// The body once for each of `count` iterations from `first`.
pub fn copies(counted: &For, first: &Expr, count: i64) -> Block {
    let copy = |number| {
        let mut body = counted.body.clone();
        substitute(&mut body, counted.var, &(first.clone() + Expr::index(number * counted.step)));
        body
    };
    (0..count).flat_map(copy).collect()
}

/// Unrolls nests of a few iterations. Outer loops go first, which makes triangular bounds constant.
pub fn unroll_short_loops(body: Block) -> Block {
    let mut out = Block::new();
    for mut stmt in body {
        if let StmtKind::For(inner) = &stmt.kind
            && let Some(count) = constant_trips(inner).filter(|count| *count <= MOST_UNROLLED_TRIPS)
            && count as usize * count_nodes(&inner.body) <= MOST_UNROLLED_NODES
        {
            let unrolled = unroll_short_loops(copies(inner, &inner.start, count as i64));
            if !has_loop(&unrolled) && count_nodes(&unrolled) <= MOST_UNROLLED_NODES {
                out.extend(unrolled);
                continue;
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| *inner = unroll_short_loops(std::mem::take(inner)));
        out.push(stmt);
    }
    out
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
        for Access { buffer, offset, .. } in accesses(&inner.body) {
            let along = Poly::of(offset).linear_in(inner.var).and_then(|(slope, _)| slope.as_constant());
            if matches!(stride(offset, var, varying), Stride::Far(_))
                && along.is_some_and(|slope| slope.abs() == 1)
            {
                count = count.max(i64::from(piece_bytes / program[buffer].element.bytes().max(4)));
            }
        }
        if count == 0
            || inner.step != 1
            || has_loop(&inner.body)
            || count as usize * count_nodes(&inner.body) > MOST_UNROLLED_NODES
        {
            return out.push(stmt);
        }
        let span = (inner.end.clone() - inner.start.clone()).greater(Expr::index(0));
        let rest = canonical(&(inner.end.clone() - span.floor_mod(Expr::index(count))));
        let body = copies(inner, &program.read(inner.var), count);
        out.push(For { end: rest.clone(), step: count, body, ..inner.clone() }.at(stmt.loc));
        if rest != inner.end {
            out.push(For { start: rest, mode: LoopMode::Few, ..inner.clone() }.at(stmt.loc));
        }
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

/// Writes integer variables out in the offsets that use them, and makes those canonical.
pub fn forward_offsets(program: &Program, body: &mut Block) {
    Forward { stored: changed_buffers(program, body), values: BTreeMap::new() }.block(body);
}

#[derive(Clone)]
struct Forward {
    stored: BTreeSet<BufferId>,
    values: BTreeMap<VarId, Expr>,
}

impl Forward {
    fn forget(&mut self, vars: &Vars) {
        self.values.retain(|var, value| !vars.contains(var) && !value.uses_any(vars));
    }

    fn in_full(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| part.as_var().and_then(|var| self.values.get(&var).cloned()))
    }

    fn in_offsets(&self, expr: &Expr) -> Expr {
        match expr.scalar() {
            Scalar::Index => canonical(&self.in_full(expr)),
            _ => expr.map_operands(&mut |operand| self.in_offsets(operand)),
        }
    }

    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            let assigned = assigned_vars(std::slice::from_ref(stmt));
            stmt.exprs_mut().into_iter().for_each(|expr| *expr = self.in_offsets(expr));
            let defined = match &stmt.kind {
                StmtKind::Assign(var, value) if value.scalar().is_integer() => {
                    Some((*var, self.in_full(value)))
                }
                _ => None,
            };
            self.forget(&assigned);
            stmt.blocks_mut().into_iter().for_each(|inner| self.clone().block(inner));
            if let Some((var, value)) = defined {
                // What comes from floats is cheaper worked out in lanes and taken from there.
                let stays = |part: &Expr| {
                    part.scalar().is_float()
                        || matches!(part.kind(), ExprKind::Load(from, _) if self.stored.contains(from))
                };
                let is_small = value.size() <= MOST_FORWARDED_NODES;
                if is_small && !value.uses(var) && !value.contains(&mut |part| stays(part)) {
                    self.values.insert(var, value);
                }
            }
        }
    }
}
