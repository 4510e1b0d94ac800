//! Has isl write the loops for a new order, and brings them back as IR.

use std::collections::BTreeSet;

use super::names::new_counter;
use crate::analysis::dependence::{Exact, Piece, Region, Subscripts};
use crate::analysis::isl::{Answer, Failure, Isl, Names, Node, Term};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, For, Loc, Program, Scalar, Site, Stmt, VarId, rewrite_exprs,
};

/// The statements that run the instances of `pieces` in the order of their times.
pub(super) fn generate(
    isl: &Isl,
    program: &mut Program,
    site: &Site,
    pieces: &[Piece],
    names: &[String],
) -> Answer<Block> {
    let (tree, params) = {
        let (region, subscripts) = (Region::of(program, site), Subscripts::default());
        let Exact { mut names, context, .. } = Exact::new(isl, &region, &subscripts);
        let schedules = pieces.iter().enumerate().map(|(at, piece)| {
            let domain = piece.domain(&mut names)?;
            piece.mapping(&mut names, &format!("S{at}{}", Names::tuple(&piece.loops)), &piece.time, &domain)
        });
        let schedule = schedules.collect::<Option<Vec<_>>>().ok_or(Failure::Unsupported)?.join("; ");
        let context = names.with_params(&format!(": {context}"));
        (
            isl.generate(&names.with_params(&schedule), &context, &options(program, pieces))?,
            names.into_params(),
        )
    };
    let loop_names = pieces.iter().map(|piece| loop_names(program, piece, names)).collect();
    let loc = site.stmt(program).loc;
    Generator { program, pieces, loop_names, scope: params, loc }.block(&tree)
}

/// Each loop stays whole, with branches inside where its pieces differ, unless it is innermost:
/// that one is cut into runs without branches, which can be vectorised.
fn options(program: &Program, pieces: &[Piece]) -> String {
    let length = pieces.first().map_or(0, |piece| piece.time.len());
    let innermost: BTreeSet<usize> = pieces
        .iter()
        .filter(|piece| piece.site.loops(program).is_empty())
        .filter_map(Piece::innermost)
        .collect();
    let tuple: Vec<String> = (0..length).map(|at| format!("t{at}")).collect();
    let rule = |at: usize| {
        let kind = if innermost.contains(&at) { "separate" } else { "atomic" };
        format!("[{}] -> {kind}[{at}]", tuple.join(", "))
    };
    format!("{{ {} }}", (0..length).map(rule).collect::<Vec<_>>().join("; "))
}

/// For each position of a piece's time, the name of the loop over it: that of a variable that
/// stands alone there, else of the innermost one left, with `.tile` after a division.
fn loop_names(program: &Program, piece: &Piece, given: &[String]) -> Vec<Option<String>> {
    let mut taken: BTreeSet<VarId> = piece.keys.iter().filter_map(Expr::as_var).collect();
    let mut name = |at: usize, key: &Expr| {
        let used: Vec<VarId> = piece.loops.iter().copied().filter(|var| key.uses(*var)).collect();
        let innermost = *used.last()?;
        if let Some(name) = given.get(at).filter(|name| !name.is_empty()) {
            return Some(name.clone());
        }
        if key.contains(&mut |part| matches!(part.kind(), ExprKind::Binary(BinaryOp::FloorDiv, ..))) {
            return Some(format!("{}.tile", program[innermost].name));
        }
        let var = used.into_iter().rfind(|var| !taken.contains(var)).unwrap_or(innermost);
        taken.insert(var);
        Some(program[var].name.clone())
    };
    piece.time.iter().enumerate().map(|(at, key)| name(at, key)).collect()
}

struct Generator<'a> {
    program: &'a mut Program,
    pieces: &'a [Piece],
    loop_names: Vec<Vec<Option<String>>>,
    /// The parameters and the loop variables that are in scope, by their names in isl.
    scope: Vec<(String, Expr)>,
    loc: Loc,
}

impl Generator<'_> {
    fn value_of(&self, name: &str) -> Option<Expr> {
        self.scope.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone())
    }

    fn expr(&self, term: &Term) -> Answer<Expr> {
        Ok(canonical(&term.to_expr(&|name| self.value_of(name))?))
    }

    fn block(&mut self, node: &Node) -> Answer<Block> {
        match node {
            Node::Block(nodes) => {
                Ok(nodes.iter().map(|node| self.block(node)).collect::<Answer<Vec<_>>>()?.concat())
            }
            Node::If { condition, then, otherwise, .. } => {
                let condition = self.expr(condition)?.cast(Scalar::Bool);
                Ok(vec![Stmt::branch(condition, self.block(then)?, self.block(otherwise)?, self.loc)])
            }
            Node::Run { name, arguments } => {
                let piece = &self.pieces[number(name)?];
                let values = arguments.iter().map(|term| self.expr(term)).collect::<Answer<Vec<_>>>()?;
                let mut block = piece.site.stmts(self.program).to_vec();
                let position = |part: &Expr| piece.loops.iter().position(|var| part.as_var() == Some(*var));
                rewrite_exprs(&mut block, &mut |part| position(part).map(|at| values[at].clone()));
                Ok(block)
            }
            Node::For { var, start, condition, step, body } => {
                let (start, step) =
                    (self.expr(start)?, self.expr(step)?.as_int().ok_or(Failure::Unsupported)?);
                let counter = self.counter(number(var)?, body)?;
                self.scope.push((var.clone(), self.program.read(counter)));
                let end = end_of(&self.expr(condition)?, counter).ok_or(Failure::Unsupported)?;
                let body = self.block(body)?;
                self.scope.pop();
                Ok(vec![For { step: step as i64, ..For::new(counter, start, end, body) }.at(self.loc)])
            }
        }
    }

    /// A variable for the loop over one position of time, named after the first piece in it.
    fn counter(&mut self, position: usize, body: &Node) -> Answer<VarId> {
        let inside = body.statements().into_iter().map(number).collect::<Answer<BTreeSet<usize>>>()?;
        let name = inside.iter().find_map(|piece| self.loop_names[*piece].get(position)?.clone());
        let name = name.unwrap_or_else(|| "step".to_owned());
        let is_dissolved =
            self.pieces.iter().flat_map(|piece| &piece.loops).any(|var| self.program[*var].name == name);
        Ok(if is_dissolved {
            self.program.new_var(name, Scalar::Index)
        } else {
            new_counter(self.program, &name)
        })
    }
}

/// The number in a name such as `S2` or `c0`.
fn number(name: &str) -> Answer<usize> {
    name.get(1..).and_then(|digits| digits.parse().ok()).ok_or(Failure::Unsupported)
}

/// `end`, for a condition that says `counter < end`.
fn end_of(condition: &Expr, counter: VarId) -> Option<Expr> {
    match condition.kind() {
        ExprKind::Binary(BinaryOp::Lt, left, end) if left.as_var() == Some(counter) => Some(end.clone()),
        ExprKind::Binary(BinaryOp::Le, left, last) if left.as_var() == Some(counter) => Some(one_past(last)),
        _ => None,
    }
}

fn one_past(last: &Expr) -> Expr {
    match last.kind() {
        ExprKind::Binary(BinaryOp::Min, left, right) => one_past(left).lesser(one_past(right)),
        _ => (Poly::of(last) + 1).to_expr(),
    }
}
