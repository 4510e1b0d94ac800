//! A new order for the statement instances of a region.

use std::collections::BTreeSet;

use super::Guard;
use crate::analysis::isl::Names;
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Expr, ExprKind, Loc, Program, Site, Stmt, StmtKind, VarId, assigned_vars};

/// Each instance has a list of keys, and they run in the lexicographic order of those. Missing
/// keys are zero, and ties keep their present order.
#[derive(Clone, Debug)]
pub struct Order {
    pub site: Site,
    placed: Vec<(Site, Vec<Expr>)>,
}

/// Consecutive statements that move as one, with all that is inside them.
#[derive(Clone, Debug)]
pub struct Piece {
    pub site: Site,
    /// The loops and branches around it that the new order dissolves.
    pub guards: Vec<Guard>,
    /// The variables of those loops.
    pub loops: Vec<VarId>,
    pub keys: Vec<Expr>,
    /// The keys and then what breaks their ties.
    pub time: Vec<Expr>,
}

impl Order {
    /// The present order of these statements.
    pub fn new(site: Site) -> Order {
        Order { site, placed: Vec::new() }
    }

    /// Gives the statements at `site` keys that are quasi-affine in their loop variables: sums,
    /// division by constants, minima, maxima and selects. A later call overrides an earlier one.
    pub fn place(&mut self, site: Site, keys: Vec<Expr>) {
        self.placed.push((site, keys.iter().map(canonical).collect()));
    }

    /// The order in which everything at `inner` has these keys.
    pub fn of(site: Site, inner: Site, keys: Vec<Expr>) -> Order {
        let mut order = Order::new(site);
        order.place(inner, keys);
        order
    }

    /// The pieces in program order, or the line of a loop or jump target that is in the way.
    pub fn pieces(&self, program: &Program) -> Result<Vec<Piece>, Loc> {
        let mut pieces = Vec::new();
        self.cut(program, &self.site, &[], &[], &mut pieces)?;
        let length = pieces.iter().map(|piece| piece.keys.len()).max().unwrap_or(0);
        pieces.iter_mut().for_each(|piece| piece.keys.resize(length, Expr::index(0)));
        let may_tie = pieces.iter().enumerate().any(|(at, piece)| {
            !piece.is_fixed_by(&piece.keys) || pieces[..at].iter().any(|other| !piece.is_apart_from(other))
        });
        let tail = if may_tie { pieces.iter().map(|piece| piece.time.len()).max().unwrap_or(0) } else { 0 };
        for piece in &mut pieces {
            piece.time.resize(tail, Expr::index(0));
            piece.time.splice(0..0, piece.keys.clone());
        }
        Ok(pieces)
    }

    fn cut(
        &self,
        program: &Program,
        block: &Site,
        guards: &[Guard],
        present: &[Expr],
        pieces: &mut Vec<Piece>,
    ) -> Result<(), Loc> {
        let mut previous = None;
        for site in block.each() {
            let stmt = site.stmt(program);
            let chosen = self.placed.iter().rposition(|(placed, _)| placed.holds(&site));
            let keys = chosen.map_or(&[][..], |at| &self.placed[at].1);
            let time = [present, &[Expr::index(site.range().start as i64)]].concat();
            let later = &self.placed[chosen.map_or(0, |at| at + 1)..];
            let own = assigned_vars(site.stmts(program));
            let uses_own = keys.iter().any(|key| key.uses_any(&own));
            if !stmt.blocks().is_empty() && (uses_own || later.iter().any(|(placed, _)| site.holds(placed))) {
                for inner in 0..stmt.blocks().len() {
                    let guard = Guard::of(stmt, inner).ok_or(stmt.loc)?;
                    let step = guard.counter().map_or(Expr::index(inner as i64), |var| program.read(var));
                    let (guards, time) = ([guards, &[guard]].concat(), [&time[..], &[step]].concat());
                    self.cut(program, &site.block(program, inner), &guards, &time, pieces)?;
                }
                previous = None;
            } else if let Some(last) = pieces.last_mut().filter(|_| previous == Some(chosen)) {
                last.site = last.site.span(&site);
            } else if !is_empty_branch(stmt) {
                let loops = guards.iter().filter_map(Guard::counter).collect();
                pieces.push(Piece { site, guards: guards.to_vec(), loops, keys: keys.to_vec(), time });
                previous = Some(chosen);
            }
        }
        Ok(())
    }
}

fn is_empty_branch(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::If { then, otherwise, .. } if then.is_empty() && otherwise.is_empty())
}

impl Piece {
    /// The last position of its time that is a loop.
    pub fn innermost(&self) -> Option<usize> {
        (0..=self.time.len()).find(|length| self.is_fixed_by(&self.time[..*length]))?.checked_sub(1)
    }

    /// Whether no two instances agree in all these keys.
    fn is_fixed_by(&self, keys: &[Expr]) -> bool {
        let mut open: BTreeSet<VarId> = self.loops.iter().copied().collect();
        let fixed_by = |key: &Expr, open: &BTreeSet<VarId>| {
            let mut used = open.iter().copied().filter(|var| key.uses(*var));
            used.next().filter(|var| used.next().is_none() && Poly::of(key).linear_in(*var).is_some())
        };
        while let Some(var) = keys.iter().find_map(|key| fixed_by(key, &open)) {
            open.remove(&var);
        }
        open.is_empty()
    }

    fn is_apart_from(&self, other: &Piece) -> bool {
        self.keys
            .iter()
            .zip(&other.keys)
            .any(|(a, b)| a.as_int().zip(b.as_int()).is_some_and(|(a, b)| a != b))
    }

    /// The instances, as a condition; `None` if a bound or a branch is not affine.
    pub fn domain(&self, names: &mut Names) -> Option<String> {
        let conditions = self.guards.iter().flat_map(Guard::conditions);
        names.condition(&Expr::all(conditions), &self.loops)
    }

    /// The body of a relation from `tuple` to `keys` where `condition` holds.
    pub fn mapping(&self, names: &mut Names, tuple: &str, keys: &[Expr], condition: &str) -> Option<String> {
        let mut test = None;
        for key in keys {
            key.walk(&mut |part| {
                if let ExprKind::Select(own, ..) = part.kind() {
                    test = Some(own.clone());
                }
            });
        }
        let Some(test) = test else {
            let outputs: Vec<String> = (0..keys.len()).map(|at| format!("o{at}")).collect();
            let mut text = format!("{tuple} -> [{}] : {condition}", outputs.join(", "));
            for (output, key) in outputs.iter().zip(keys) {
                text += &format!(" and {output} = {}", names.affine(key, &self.loops)?);
            }
            return Some(text);
        };
        let mut case = |holds: bool| {
            let mut decide = |part: &Expr| match part.kind() {
                ExprKind::Select(own, then, otherwise) if *own == test => {
                    Some(if holds { then } else { otherwise }.clone())
                }
                _ => None,
            };
            let keys: Vec<Expr> = keys.iter().map(|key| key.rewrite(&mut decide)).collect();
            let own = names.condition(&if holds { test.clone() } else { !test.clone() }, &self.loops)?;
            self.mapping(names, tuple, &keys, &format!("{condition} and {own}"))
        };
        Some(format!("{}; {}", case(true)?, case(false)?))
    }
}
