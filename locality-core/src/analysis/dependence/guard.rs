//! The loops and conditions around a statement.

use crate::analysis::facts::Facts;
use crate::analysis::isl::Names;
use crate::analysis::poly::Poly;
use crate::ir::UnaryOp;
use crate::ir::{BinaryOp, Expr, ExprKind, For, Program, Site, Stmt, StmtKind, VarId};

/// In nodes.
const LONGEST_BOUNDS: usize = 32;

/// isl's work on a pair of accesses grows with the square of the convex cases of their conditions.
const MOST_CASES: usize = 4;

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
        let (mut text, mut cases) = ("0 = 0".to_owned(), 1);
        for guard in guards {
            for condition in guard.conditions().iter().filter(|condition| !is_intricate(condition)) {
                let own = if guard.counter().is_some() { 1 } else { cases_of(condition, true) };
                let is_cheap = own.saturating_mul(cases) <= MOST_CASES;
                if let Some(known) = is_cheap.then(|| names.condition(condition, loops)).flatten() {
                    (text, cases) = (text + " and " + &known, cases * own);
                }
            }
        }
        text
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

/// About how many convex sets make up the points where `condition` has the value `holds`.
fn cases_of(condition: &Expr, holds: bool) -> usize {
    match (condition.kind(), holds) {
        (ExprKind::Unary(UnaryOp::Not, inner), _) => cases_of(inner, !holds),
        (ExprKind::Binary(BinaryOp::And, a, b), true) | (ExprKind::Binary(BinaryOp::Or, a, b), false) => {
            cases_of(a, holds).saturating_mul(cases_of(b, holds))
        }
        (ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b), _) => {
            cases_of(a, holds).saturating_add(cases_of(b, holds))
        }
        (ExprKind::Binary(BinaryOp::Ne, ..), true) | (ExprKind::Binary(BinaryOp::Eq, ..), false) => 2,
        _ => 1,
    }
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
