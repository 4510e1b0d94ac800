//! Whether a polynomial is at least zero wherever an access runs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::{Guard, Reference, Region};
use crate::analysis::facts::Facts;
use crate::analysis::isl::{Isl, Map, Names};
use crate::analysis::poly::Poly;
use crate::ir::{BinaryOp, Expr, ExprKind, StmtKind};

/// What isl leaves over is mostly false, and a proof that fails uses up all its steps.
const MOST_STEPS_BESIDE_ISL: u32 = 48;

/// Accesses with the same guards share what is known of them.
type Scope = *const Vec<Guard>;

/// Asks isl what is affine, which is exact and in an unoptimised build far quicker, and the facts
/// the rest.
pub(super) struct Signs<'a> {
    isl: Option<&'a Isl>,
    region: &'a Region<'a>,
    /// What the prologue requires of the sizes, apart from the lengths of buffers.
    required: Vec<Guard>,
    names: RefCell<Names<'a>>,
    domains: RefCell<BTreeMap<Scope, Map<'a>>>,
    facts: RefCell<BTreeMap<Scope, Rc<Facts>>>,
    answers: RefCell<BTreeMap<(Scope, Poly), bool>>,
}

impl<'a> Signs<'a> {
    pub fn new(isl: Option<&'a Isl>, region: &'a Region<'a>) -> Self {
        let conditions = region.program.prologue.iter().flat_map(|stmt| match &stmt.kind {
            StmtKind::Require(condition, _) => condition.conjuncts(),
            _ => Vec::new(),
        });
        let required = conditions.filter(is_about_sizes).map(Guard::When).collect();
        let names = RefCell::new(Names::new(|expr| region.is_fixed(expr)));
        let (domains, facts, answers) = Default::default();
        Signs { isl, region, required, names, domains, facts, answers }
    }

    pub fn proves(&self, access: &Reference, goal: &Poly) -> bool {
        let key = (Arc::as_ptr(&access.guards), goal.clone());
        *self.answers.borrow_mut().entry(key).or_insert_with(|| {
            let plain = goal.as_constant().map(|value| value >= 0);
            plain.or_else(|| self.exactly(access, goal)).unwrap_or_else(|| self.facts(access).proves(goal))
        })
    }

    /// A condition on the arguments under which `goal` is at least zero.
    pub fn sufficient(&self, access: &Reference, goal: &Poly) -> Option<Expr> {
        if self.proves(access, goal) { Some(Expr::bool(true)) } else { self.facts(access).sufficient(goal) }
    }

    fn exactly(&self, access: &Reference, goal: &Poly) -> Option<bool> {
        let (isl, names) = (self.isl?, &mut *self.names.borrow_mut());
        let set = |names: &Names, condition: String| {
            isl.map(&names.with_params(&format!("{} -> [] : {condition}", Names::tuple(&access.loops))))
        };
        let fails = names.condition(&goal.to_expr().less(Expr::index(0)), &access.loops)?;
        let mut domains = self.domains.borrow_mut();
        let domain = domains.entry(Arc::as_ptr(&access.guards)).or_insert_with(|| {
            let guards = [&self.required[..], &self.region.outer, &access.guards].concat();
            let condition = Guard::affine_part(&guards, names, &access.loops);
            set(names, condition)
        });
        let is_proved = domain.intersect(&set(names, fails)).is_empty().ok()?;
        // isl knows nothing of a product but that it is some number.
        (is_proved || goal.degree() <= 1).then_some(is_proved)
    }

    fn facts(&self, access: &Reference) -> Rc<Facts> {
        let mut all = self.facts.borrow_mut();
        let facts = all.entry(Arc::as_ptr(&access.guards)).or_insert_with(|| {
            let mut facts = self.region.facts.clone();
            access.guards.iter().for_each(|guard| guard.add_to(&mut facts));
            Rc::new(if self.isl.is_some() { facts.within_steps(MOST_STEPS_BESIDE_ISL) } else { facts })
        });
        facts.clone()
    }
}

/// Whether a condition compares sizes with each other or with small numbers.
fn is_about_sizes(condition: &Expr) -> bool {
    const LARGEST_SIZE: i128 = 1 << 30;
    !condition.contains(&mut |part| match part.kind() {
        ExprKind::Int(value) => value.abs() > LARGEST_SIZE,
        ExprKind::Begin(_) | ExprKind::End(_) | ExprKind::Binary(BinaryOp::Or, ..) => true,
        _ => false,
    })
}
