//! Splits loops at block edges, so that no division is left inside them.
//!
//! ```text
//! for i in 0..n                             =>   for each block b
//!     f(x[i / block * pitch + i % block])            for i in that block  f(x[b * pitch + i - b * block])
//! ```

use std::collections::BTreeSet;

use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Scalar, Stmt, StmtKind, UnaryOp, VarId,
    any_stmt, assigned_vars, rewrite_exprs, rewrite_stmts, walk_exprs,
};
use crate::mapping::code::ceil_div;
use crate::rewrite::{copies, copy, fold, versions};

/// A 5x5 stencil has 25.
const MOST_DIVISIONS: usize = 32;
/// A loop this short is unrolled, so that the loop around it can be split.
const MOST_UNROLLED: i128 = 7;
/// Blocks shorter than this cost less to divide by, as constants, than to loop over.
const SHORTEST_BLOCK: i128 = 4;
/// A piece costs about as much as so many divisions.
const SHORTEST_PIECE: i64 = 4;
/// Dividends this close are mostly in one block.
const NEAR: i128 = 32;

/// `widths` are the divisors to remove, all positive.
pub fn split_at_block_edges(program: &mut Program, widths: &[Expr]) {
    if widths.is_empty() {
        return;
    }
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |stmt, out| match stmt.kind {
            StmtKind::For(counted) => Splitter { program, widths, loc: stmt.loc }.split(counted, out),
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
    row: Expr,
    column: Expr,
}

impl Division {
    /// How far the loop variable can move before the dividend leaves its block.
    fn room(&self) -> Expr {
        let slope = self.slope.to_expr();
        let size = Expr::unary(UnaryOp::Abs, slope.clone()).greater(Expr::index(1));
        let (behind, ahead) =
            (self.column.clone() + Expr::index(1), self.width.clone() - self.column.clone());
        ceil_div(Expr::select(slope.less(Expr::index(0)), behind, ahead), size)
    }

    /// This division as it is while it shares the block of a near one.
    fn beside(&self, other: &Division) -> Option<Division> {
        let distance = (Poly::of(&self.dividend) - Poly::of(&other.dividend)).as_constant()?;
        (self.width == other.width && distance.abs() <= NEAR).then(|| Division {
            dividend: self.dividend.clone(),
            width: self.width.clone(),
            slope: self.slope.clone(),
            row: other.row.clone(),
            column: (Poly::of(&other.column) + distance).to_expr(),
        })
    }
}

struct Splitter<'a> {
    program: &'a mut Program,
    widths: &'a [Expr],
    loc: Loc,
}

impl Splitter<'_> {
    fn assign(&self, var: VarId, value: Expr) -> Stmt {
        Stmt::assign(var, value.cast(self.program[var].ty.scalar), self.loc)
    }

    fn define(&mut self, name: &str, value: Expr, out: &mut Block) -> Expr {
        self.program.define(name, value.cast(Scalar::Index), self.loc, out)
    }

    /// Each dividend that is linear in the loop variable, with its divisor and slope.
    fn linear_divisions(&self, counted: &For) -> Vec<(Expr, Expr, Poly)> {
        let assigned = assigned_vars(&counted.body);
        let mut found = BTreeSet::new();
        walk_exprs(&counted.body, &mut |expr| {
            if let Some((dividend, width)) = expr.as_division()
                && self.widths.contains(width)
                && width.as_int().is_none_or(|block| block >= SHORTEST_BLOCK)
                && !dividend.reads_memory()
                && !dividend.uses_any(&assigned)
            {
                found.insert((dividend.clone(), width.clone()));
            }
        });
        let linear = found.into_iter().filter_map(|(dividend, width)| {
            let (slope, _) = Poly::of(&dividend).linear_in(counted.var)?;
            (!slope.is_zero()).then_some((dividend, width, slope))
        });
        linear.take(MOST_DIVISIONS).collect()
    }

    fn split(&mut self, counted: For, out: &mut Block) {
        let is_split_within = any_stmt(&counted.body, &mut |stmt| matches!(stmt.kind, StmtKind::Loop(_)));
        let is_wanted = !is_split_within && counted.mode != LoopMode::Parallel;
        let divisions = if is_wanted { self.linear_divisions(&counted) } else { Vec::new() };
        let span = (Poly::of(&counted.end) - Poly::of(&counted.start)).as_constant();
        match span.filter(|span| span * divisions.len() as i128 <= MOST_DIVISIONS as i128) {
            _ if divisions.is_empty() => out.push(counted.at(self.loc)),
            Some(span @ ..=MOST_UNROLLED) => {
                let count = counted.constant_trips().unwrap_or(span) as i64;
                copies(&counted, &counted.start, count)
                    .iter()
                    .for_each(|body| out.extend(fold(copy(self.program, body))));
            }
            _ => {
                // A step that is known only at run time may leave a block in each iteration.
                let stay = divisions.iter().filter(|(.., slope)| slope.as_constant().is_none()).map(
                    |(_, width, slope)| {
                        Expr::unary(UnaryOp::Abs, slope.to_expr())
                            .at_most(width.clone().floor_div(Expr::index(SHORTEST_PIECE)))
                    },
                );
                let (stays, mut pieces) = (Expr::all(stay), Block::new());
                let whole = [For { mode: LoopMode::Few, ..counted.clone() }.at(self.loc)];
                self.in_pieces(counted, divisions, &mut pieces);
                let whole = if stays.as_int() == Some(1) { Block::new() } else { copy(self.program, &whole) };
                out.extend(versions(
                    "a block holds several iterations",
                    vec![(stays, pieces)],
                    whole,
                    self.loc,
                ));
            }
        }
    }

    /// Runs the loop in pieces, in each of which every division has one quotient.
    fn in_pieces(&mut self, counted: For, divisions: Vec<(Expr, Expr, Poly)>, out: &mut Block) {
        let (name, loc) = (self.program[counted.var].name.clone(), self.loc);
        let (next, done) =
            (self.program.new_var(format!("{name}_next"), Scalar::I64), self.program.new_label());
        out.push(self.assign(next, counted.start.clone()));
        let mut piece = Block::new();
        let from = self.define(&format!("{name}_from"), self.program.read(next), &mut piece);
        let is_done = counted.end.clone().at_most(from.clone());
        piece.push(Stmt::branch(is_done, vec![Stmt::exit(done, loc)], Vec::new(), loc));

        let locate = |division| self.locate(division, &counted, &from, out, &mut piece);
        let divisions: Vec<Division> = divisions.into_iter().map(locate).collect();
        let length =
            divisions.iter().map(Division::room).fold(counted.end.clone() - from.clone(), Expr::lesser);
        let step = Expr::index(counted.step);
        let to = self.define(
            &format!("{name}_to"),
            from.clone() + ceil_div(length, step.clone()) * step,
            &mut piece,
        );
        piece.push(self.assign(next, to.clone()));

        // Where neighbours share a block, a vector stays packed and the compiler sees what they share.
        let shared =
            divisions.iter().filter_map(|division| divisions.iter().find_map(|first| division.beside(first)));
        let shared: Vec<Division> = shared.collect();
        let differing = divisions.iter().zip(&shared).filter(|(own, shared)| own.row != shared.row);
        let are_together =
            Expr::all(differing.map(|(own, shared)| own.row.clone().equals(shared.row.clone())));
        let whole = For { start: from, end: to, ..counted };
        let together = self.without_divisions(&whole, &shared);
        if are_together == Expr::bool(true) {
            piece.extend(together);
        } else {
            let apart = self.without_divisions(&For { mode: LoopMode::Few, ..whole }, &divisions);
            piece.extend(versions("neighbours share a block", vec![(are_together, together)], apart, loc));
        }
        out.push(StmtKind::Labelled(done, vec![StmtKind::Loop(piece).at(loc)]).at(loc));
    }

    /// Finds the quotient and remainder at the start of a piece. That is nearly always in the block of
    /// the last piece or the one after it, which takes no division.
    fn locate(
        &mut self,
        (dividend, width, slope): (Expr, Expr, Poly),
        counted: &For,
        from: &Expr,
        before: &mut Block,
        piece: &mut Block,
    ) -> Division {
        let at = |value: &Expr| canonical(&dividend.substitute(counted.var, value));
        let last = self.program.new_var("last_row", Scalar::I64);
        before.push(self.assign(last, at(&counted.start).floor_div(width.clone())));
        let last_row = self.program.read(last).cast(Scalar::Index);
        let past = self.define("past", at(from) - last_row.clone() * width.clone(), piece);
        let mut row = last_row + width.clone().at_most(past.clone()).cast(Scalar::Index);
        if slope.as_constant() != Some(1) || counted.step != 1 {
            let is_near = Expr::index(0).at_most(past.clone()) & (past - width.clone()).less(width.clone());
            row = Expr::select(is_near, row, at(from).floor_div(width.clone()));
        }
        let row = self.define("row", row, piece);
        piece.push(self.assign(last, row.clone()));
        let column = self.define("column", at(from) - row.clone() * width.clone(), piece);
        Division { dividend, width, slope, row, column }
    }

    /// A copy of one piece, with these divisions and the tests for a block's end worked out.
    fn without_divisions(&mut self, piece: &For, divisions: &[Division]) -> Block {
        let moved = Poly::var(piece.var) - Poly::of(&piece.start);
        let column =
            |division: &Division| Poly::of(&division.column) + division.slope.clone() * moved.clone();
        let mut body = piece.body.clone();
        rewrite_exprs(&mut body, &mut |expr| match expr.kind() {
            ExprKind::Binary(op @ (BinaryOp::FloorDiv | BinaryOp::FloorMod), dividend, width) => {
                let division =
                    divisions.iter().find(|found| found.dividend == *dividend && found.width == *width)?;
                Some(if *op == BinaryOp::FloorDiv {
                    division.row.clone()
                } else {
                    column(division).to_expr()
                })
            }
            ExprKind::Binary(BinaryOp::Lt, last, width) if last.ty() == Scalar::Index.into() => {
                let is_column =
                    |division: &Division| division.width == *width && column(division) == Poly::of(last);
                divisions.iter().any(is_column).then(|| Expr::bool(true))
            }
            _ => None,
        });
        let body = fold(body);
        let mut out = Block::new();
        for stmt in copy(self.program, &[For { body, ..piece.clone() }.at(self.loc)]) {
            // A division of a division has just become linear.
            if let StmtKind::For(counted) = stmt.kind {
                self.split(counted, &mut out);
            }
        }
        out
    }
}
