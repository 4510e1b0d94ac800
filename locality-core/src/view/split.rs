//! Splits loops at block edges, so that no division is left inside them.

use std::collections::BTreeSet;

use super::code::ceil_div;
use super::divide::as_division;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, VarId,
    assigned_vars, rewrite_exprs, rewrite_stmts, walk_exprs, walk_stmts,
};

/// A 5x5 stencil has 25.
const MOST_DIVISIONS: usize = 32;

/// `widths` are the divisors to remove, all positive.
pub fn split_at_block_edges(program: &mut Program, widths: &[Expr]) {
    if widths.is_empty() {
        return;
    }
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
            StmtKind::For(counted) => split(counted, stmt.loc, widths, program, out),
            _ => out.push(stmt),
        })
    });
}

/// A division whose dividend moves by `slope` as the loop variable moves by 1.
struct Division {
    dividend: Expr,
    width: Expr,
    slope: Poly,
    /// Its quotient and remainder at the start of the current piece.
    row: VarId,
    column: VarId,
}

fn has_loops(block: &Block) -> bool {
    let mut found = false;
    walk_stmts(block, &mut |stmt| found |= matches!(stmt.kind, StmtKind::For(_) | StmtKind::Loop(_)));
    found
}

fn divisions(counted: &For, widths: &[Expr], program: &mut Program) -> Vec<Division> {
    // Blocks this short cost less to divide by, as constants, than to loop over.
    const SHORTEST_BLOCK: i128 = 4;
    let assigned = assigned_vars(&counted.body);
    let changes = |expr: &Expr| {
        expr.reads_memory()
            || expr.contains(&mut |part| part.as_var().is_some_and(|var| assigned.contains(&var)))
    };
    let mut found = BTreeSet::new();
    walk_exprs(&counted.body, &mut |expr| {
        if let Some((dividend, width)) = as_division(expr)
            && widths.contains(width)
            && width.as_int().is_none_or(|block| block >= SHORTEST_BLOCK)
            && !changes(dividend)
        {
            found.insert((dividend.clone(), width.clone()));
        }
    });
    let linear = found.into_iter().filter_map(|(dividend, width)| {
        let (slope, _) = Poly::of(&dividend).linear_in(counted.var).filter(|(slope, _)| !slope.is_zero())?;
        let [row, column] = ["row", "column"].map(|name| program.new_var(name, Scalar::Index));
        Some(Division { dividend, width, slope, row, column })
    });
    linear.take(MOST_DIVISIONS).collect()
}

impl Division {
    /// How far the loop variable can move before the dividend leaves its block.
    fn room(&self, program: &Program) -> Expr {
        let (column, slope) = (program.read(self.column), self.slope.to_expr());
        let size = Expr::unary(crate::ir::UnaryOp::Abs, slope.clone()).greater(Expr::index(1));
        let ahead = self.width.clone() - column.clone();
        ceil_div(Expr::select(slope.less(Expr::index(0)), column + Expr::index(1), ahead), size)
    }
}

/// Runs the loop in pieces, in each of which every division has one quotient.
fn split(mut counted: For, loc: Loc, widths: &[Expr], program: &mut Program, out: &mut Block) {
    let is_worthwhile = match counted.mode {
        LoopMode::Vector { .. } => true,
        LoopMode::Parallel => false,
        _ => !has_loops(&counted.body),
    };
    let divisions = if is_worthwhile { divisions(&counted, widths, program) } else { Vec::new() };
    if divisions.is_empty() {
        return out.push(counted.at(loc));
    }
    let name = program[counted.var].name.clone();
    let next = program.new_var(format!("{name}_next"), Scalar::I64);
    let [from, to] = ["from", "to"].map(|edge| program.new_var(format!("{name}_{edge}"), Scalar::Index));
    let done = program.new_label();
    let assign = |var: VarId, value: Expr| Stmt::assign(var, value, loc);
    out.push(assign(next, counted.start.clone().cast(Scalar::I64)));

    let mut piece = vec![assign(from, program.read(next).cast(Scalar::Index))];
    let is_done = counted.end.clone().at_most(program.read(from));
    piece.push(Stmt::branch(is_done, vec![StmtKind::Exit(done).at(loc)], Vec::new(), loc));
    let mut length = counted.end.clone() - program.read(from);
    for division in &divisions {
        locate(division, &counted, from, program, out, &mut piece);
        length = length.lesser(division.room(program));
    }
    let step = Expr::index(counted.step);
    piece.push(assign(to, program.read(from) + ceil_div(length, step.clone()) * step));
    piece.push(assign(next, program.read(to).cast(Scalar::I64)));

    let moved = Poly::var(counted.var) - Poly::var(from);
    rewrite_exprs(&mut counted.body, &mut |expr| match expr.kind() {
        ExprKind::Binary(op @ (BinaryOp::FloorDiv | BinaryOp::FloorMod), dividend, width) => {
            let division =
                divisions.iter().find(|found| found.dividend == *dividend && found.width == *width)?;
            Some(match op {
                BinaryOp::FloorDiv => program.read(division.row),
                _ => (Poly::var(division.column) + division.slope.clone() * moved.clone()).to_expr(),
            })
        }
        _ => None,
    });
    tidy(&mut counted.body);
    // A division of a division has just become linear.
    split(
        For { start: program.read(from), end: program.read(to), ..counted },
        loc,
        widths,
        program,
        &mut piece,
    );
    out.push(StmtKind::Labelled(done, vec![StmtKind::Loop(piece).at(loc)]).at(loc));
}

/// Sets the quotient and remainder at the start of a piece. A dividend that moves by 1 is never
/// more than a block past the last piece, so it is divided only once, before the loop.
fn locate(
    division: &Division,
    counted: &For,
    from: VarId,
    program: &mut Program,
    before: &mut Block,
    piece: &mut Block,
) {
    let assign = |var: VarId, value: Expr| Stmt::assign(var, value, Loc::NONE);
    let at = |value: &Expr| canonical(&division.dividend.substitute(counted.var, value));
    let (dividend, width) = (at(&program.read(from)), division.width.clone());
    if division.slope.as_constant() == Some(1) && counted.step == 1 {
        let last = program.new_var("last_row", Scalar::I64);
        before.push(assign(last, at(&counted.start).floor_div(width.clone()).cast(Scalar::I64)));
        let row = program.read(last).cast(Scalar::Index);
        let has_left = width.clone().at_most(dividend.clone() - row.clone() * width.clone());
        piece.push(assign(division.row, row + has_left.cast(Scalar::Index)));
        piece.push(assign(last, program.read(division.row).cast(Scalar::I64)));
    } else {
        piece.push(assign(division.row, dividend.clone().floor_div(width.clone())));
    }
    piece.push(assign(division.column, dividend - program.read(division.row) * width));
}

/// Puts the block's `Index` arithmetic back in canonical form.
pub fn tidy(block: &mut Block) {
    for stmt in block {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = canonical(expr));
        stmt.blocks_mut().into_iter().for_each(tidy);
    }
}
