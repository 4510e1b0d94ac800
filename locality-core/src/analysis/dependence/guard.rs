//! The loops and conditions around a statement.

use crate::analysis::facts::Facts;
use crate::analysis::isl::Names;
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Program, Site, Stmt, StmtKind, VarId};

/// In nodes.
const LONGEST_BOUNDS: usize = 32;

/// What must hold for a statement to run.
#[derive(Clone, Debug)]
pub enum Guard {
    /// A loop without its body.
    Loop(For),
    When(Expr),
}

impl Guard {
    /// What holds in one block of a statement, if it can be said.
    pub fn of(stmt: &Stmt, block: usize) -> Option<Guard> {
        match &stmt.kind {
            StmtKind::For(counted) => {
                let header = For::new(counted.var, counted.start.clone(), counted.end.clone(), Vec::new());
                Some(Guard::Loop(For { step: counted.step, ..header }))
            }
            StmtKind::If { condition, .. } if block == 0 => Some(Guard::When(condition.clone())),
            StmtKind::If { condition, .. } => Some(Guard::When(!condition.clone())),
            _ => None,
        }
    }

    /// Everything around a site, outermost first.
    pub fn around(program: &Program, site: &Site) -> Vec<Guard> {
        site.ancestors().filter_map(|(outer, block)| Guard::of(outer.stmt(program), block)).collect()
    }

    pub fn counter(&self) -> Option<VarId> {
        if let Guard::Loop(counted) = self { Some(counted.var) } else { None }
    }

    /// Conditions that together say the same.
    pub fn conditions(&self) -> Vec<Expr> {
        let counted = match self {
            Guard::When(condition) => return vec![condition.clone()],
            Guard::Loop(counted) => counted,
        };
        let var = Poly::var(counted.var).to_expr();
        let mut conditions =
            vec![counted.start.clone().at_most(var.clone()), var.clone().less(counted.end.clone())];
        if counted.step > 1 {
            conditions.push(
                (var - counted.start.clone()).floor_mod(Expr::index(counted.step)).equals(Expr::index(0)),
            );
        }
        conditions
    }

    /// As much of what these guards say as isl can be told.
    pub fn affine_part(guards: &[Guard], names: &mut Names, loops: &[VarId]) -> String {
        let conditions =
            guards.iter().flat_map(Guard::conditions).filter(|condition| !is_intricate(condition));
        let known = conditions.filter_map(|condition| names.condition(&condition, loops));
        known.fold("0 = 0".to_owned(), |all, next| all + " and " + &next)
    }

    pub fn add_to(&self, facts: &mut Facts) {
        match self {
            Guard::Loop(counted) => facts.enter(counted),
            Guard::When(condition) => facts.assume(condition),
        }
    }
}

/// Whether the bounds are longer than a person would write, as they are in slanted tiles.
pub(super) fn has_long_bounds(counted: &For) -> bool {
    counted.start.size() + counted.end.size() > LONGEST_BOUNDS
}

/// Whether it divides a long minimum or maximum, which isl would take apart into many cases.
fn is_intricate(condition: &Expr) -> bool {
    condition.contains(&mut |part| match part.kind() {
        ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, dividend, _) => {
            dividend.is_larger_than(2 * LONGEST_BOUNDS)
        }
        _ => false,
    })
}

/// What is known where `site` stands.
pub fn facts_at(program: &Program, site: &Site) -> Facts {
    let mut facts = Facts::at_entry(program);
    Guard::around(program, site).iter().for_each(|guard| guard.add_to(&mut facts));
    facts
}
