//! What the walk knows at one point of the program.

use crate::analysis::reduction::unextended;
use crate::bound::symbolic::ramps::Ramp;
use crate::ir::BinaryOp;
use crate::ir::ExprKind;
use crate::ir::Vars;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::analysis::effects::Effects;
use crate::analysis::facts::Facts;
use crate::analysis::poly::Poly;
use crate::bound::guards::Purpose;
use crate::ir::{BufferId, Expr, Program, VarId};

/// How much of each list is remembered, which keeps long straight-line code linear.
const MOST_SNAPSHOTS: usize = 32;
const MOST_PROOFS: usize = 96;
const MOST_VALUES: usize = 256;

/// One decision on the way from the entry.
#[derive(Clone)]
pub enum Turn {
    Test(Expr),
    Loop { var: VarId, first: Poly, last: Poly },
}

#[derive(Clone)]
pub struct Scope {
    pub facts: Facts,
    /// The values of integer variables, modulo their widths.
    pub values: BTreeMap<VarId, Rc<Poly>>,
    /// The values of `Bool` variables.
    pub tests: BTreeMap<VarId, Expr>,
    /// The variables that a branch has found not to be zero.
    pub nonzero: Vars,
    /// The float variables that move one way with a loop.
    pub ramps: BTreeMap<VarId, Ramp>,
    /// The counted loops around this point, each with its first and its last value.
    pub loops: Vec<(VarId, Poly, Poly)>,
    /// The lengths of buffers other than slices.
    pub ends: BTreeMap<BufferId, Poly>,
    /// Expressions that are no polynomials, with the `Index` variables that hold their values.
    snapshots: Vec<(Expr, VarId)>,
    /// Polynomials that a guard or a check has shown to be at least zero. They are no facts, as
    /// a bound such as `i <= INT_MAX` would lead later proofs to hopeless guards.
    proofs: Vec<Rc<(Purpose, Poly)>>,
    /// Conditions on the arguments without which this point is not reached.
    pub premises: Vec<Expr>,
    /// All that decides whether this point is reached, where that is known.
    pub path: Option<Vec<Turn>>,
    pub is_reachable: bool,
}

impl Scope {
    pub fn new(facts: Facts, is_entry: bool) -> Scope {
        Scope {
            facts,
            values: BTreeMap::new(),
            tests: BTreeMap::new(),
            nonzero: Vars::new(),
            ramps: BTreeMap::new(),
            loops: Vec::new(),
            ends: BTreeMap::new(),
            snapshots: Vec::new(),
            proofs: Vec::new(),
            premises: Vec::new(),
            path: is_entry.then(Vec::new),
            is_reachable: true,
        }
    }

    /// Goes on where `condition` holds.
    pub fn assume(&mut self, condition: &Expr) {
        self.facts.assume(condition);
        self.learn_from_loop_ends(condition);
        self.nonzero
            .extend(condition.literals(true).into_iter().filter_map(|(test, holds)| nonzero_in(test, holds)));
        let is_premise = |test: &Expr| self.facts.is_known_at_entry(test) && test.as_int().is_none();
        self.premises.extend(condition.conjuncts().into_iter().filter(is_premise));
        match &mut self.path {
            Some(path) if self.facts.is_stable(condition) => path.push(Turn::Test(condition.clone())),
            path => *path = None,
        }
    }

    /// In `for v in 0..(c ? 2 : 1)`, an iteration in which `v` is not 0 shows that `c` holds.
    fn learn_from_loop_ends(&mut self, condition: &Expr) {
        for (var, _, last) in self.loops.iter().filter(|(var, ..)| condition.uses(*var)) {
            for atom in last.atoms() {
                let ExprKind::Select(test, then, otherwise) = atom.kind() else { continue };
                for (arm, other_way) in [(then, !test.clone()), (otherwise, test.clone())] {
                    if self.facts.proves(&(Poly::var(*var) - last.replace_atom(atom, &Poly::of(arm)) - 1)) {
                        self.facts.assume(&other_way);
                    }
                }
            }
        }
    }

    /// Takes the arm of each select in the values that `condition` decides. A pointer that was chosen
    /// by the same test then has the offset that goes with its buffer.
    pub fn choose_by(&mut self, condition: &Expr) {
        let known = condition.literals(true);
        let is_known =
            |test: &Expr, holds: bool| test.literals(holds).iter().all(|literal| known.contains(literal));
        let mut choose = |part: &Expr| {
            let ExprKind::Select(test, then, otherwise) = part.kind() else { return None };
            let holds = [true, false].into_iter().find(|holds| is_known(test, *holds));
            Some(
                if holds.or_else(|| self.facts.clone().shallow().decide(test))? { then } else { otherwise }
                    .clone(),
            )
        };
        let has_select = |atom: &Expr| atom.contains(&mut |part| matches!(part.kind(), ExprKind::Select(..)));
        for value in self.values.values_mut().filter(|value| value.atoms().any(has_select)) {
            *value = Rc::new(value.map_atoms(&mut |atom| Some(Poly::of(&atom.rewrite(&mut choose)))));
        }
    }

    pub fn set(&mut self, var: VarId, value: Poly) {
        if self.values.len() >= MOST_VALUES {
            self.values.pop_last();
        }
        self.values.insert(var, Rc::new(value));
    }

    pub fn value(&self, var: VarId) -> Option<Poly> {
        self.values.get(&var).map(|value| Poly::clone(value))
    }

    /// Drops what code with these effects may have changed.
    pub fn forget(&mut self, program: &Program, effects: &Effects) {
        for var in &effects.assigned {
            self.values.remove(var);
            self.tests.remove(var);
            self.ramps.remove(var);
            self.nonzero.remove(var);
        }
        self.ends.retain(|buffer, _| !effects.resize(program, *buffer));
        self.snapshots.retain(|(expr, _)| !effects.change(program, expr));
    }

    pub fn snapshot_of(&self, expr: &Expr) -> Option<VarId> {
        self.snapshots.iter().rev().find(|(held, _)| held == expr).map(|(_, var)| *var)
    }

    pub fn add_snapshot(&mut self, expr: Expr, var: VarId) {
        push_bounded(&mut self.snapshots, (expr, var), MOST_SNAPSHOTS);
    }

    pub fn has_proof(&self, purpose: Purpose, goal: &Poly) -> bool {
        self.proofs
            .iter()
            .rev()
            .any(|proof| proof.0 == purpose && goal.exceeds(&proof.1).is_some_and(|by| by >= 0))
    }

    pub fn add_proof(&mut self, purpose: Purpose, goal: Poly) {
        if !self.has_proof(purpose, &goal) {
            push_bounded(&mut self.proofs, Rc::new((purpose, goal)), MOST_PROOFS);
        }
    }
}

/// The integer variable that is not zero where `test` has this value.
pub fn nonzero_in(test: &Expr, holds: bool) -> Option<VarId> {
    let value = match (test.kind(), holds) {
        (ExprKind::Cast(value), true) => value,
        (ExprKind::Binary(BinaryOp::Ne, value, zero) | ExprKind::Binary(BinaryOp::Lt, zero, value), true)
        | (ExprKind::Binary(BinaryOp::Eq, value, zero), false)
            if zero.as_int() == Some(0) =>
        {
            value
        }
        _ => return None,
    };
    unextended(value).as_var().filter(|_| value.scalar().is_integer())
}

fn push_bounded<T>(list: &mut Vec<T>, item: T, most: usize) {
    if list.len() >= most {
        list.remove(0);
    }
    list.push(item);
}
