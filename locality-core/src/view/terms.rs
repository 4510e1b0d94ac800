//! A length as text that a user can compute: over the parameters alone, with names for its long parts.
//!
//! ```text
//! (n * s + 3) / w * pitch + (n * s + 3) % w   =>   k / w * pitch + k % w, where k = n * s + 3
//! ```

use std::collections::BTreeMap;

use crate::ir::{BinaryOp, Expr, ExprKind, Program, StmtKind, VarId};
use crate::mapping::Views;
use crate::mapping::code::LIMIT;

/// A shorter formula is written out.
const LONG: usize = 60;
/// A shorter part gains nothing from a name.
const LEAST_NAMED: usize = 7;
const MOST_NAMES: usize = 12;

#[derive(Clone)]
pub struct Terms {
    program: Program,
    /// What the variables of the prologue and of the views' setup stand for.
    meanings: BTreeMap<VarId, Expr>,
    named: BTreeMap<VarId, Expr>,
}

impl Terms {
    pub fn new(program: &Program, views: &Views) -> Terms {
        let assignments = program.prologue.iter().chain(&views.setup).filter_map(|stmt| match &stmt.kind {
            StmtKind::Assign(var, value) => Some((*var, plain(value))),
            _ => None,
        });
        let mut terms =
            Terms { program: program.clone(), meanings: assignments.collect(), named: BTreeMap::new() };
        if !views.viewed.is_empty() {
            terms.program.params = views.params.clone();
        }
        terms
    }

    /// A variable that stands for `value`.
    pub fn name(&mut self, value: &Expr) -> Expr {
        let known = self.named.iter().find(|(_, other)| *other == value).map(|(var, _)| *var);
        let var = known.unwrap_or_else(|| self.program.new_var("", value.ty()));
        self.named.insert(var, value.clone());
        self.program.read(var)
    }

    pub fn formula(&self, length: &Expr) -> String {
        let mut terms = self.clone();
        let mut length = self.in_parameters(length);
        terms.named.values_mut().for_each(|value| *value = self.in_parameters(value));
        for _ in 0..MOST_NAMES {
            let Some(part) = repeated_part(&length).filter(|_| length.size() > LONG) else { break };
            let name = terms.name(&part);
            length = length.rewrite(&mut |other| (*other == part).then(|| name.clone()));
        }
        let mut used: Vec<(VarId, Expr)> = Vec::new();
        terms.find_names(&length, &mut used);
        let is_free = |name: &String| self.program.params.iter().all(|(param, _)| param.name != *name);
        for ((var, _), name) in used.iter().zip((1..).map(|number| format!("k{number}")).filter(is_free)) {
            terms.program[*var].name = name;
        }
        let program = &terms.program;
        let definitions =
            used.iter().map(|(var, value)| format!("{} = {}", program[*var].name, program.describe(value)));
        let definitions = definitions.collect::<Vec<_>>().join("; ");
        program.describe(&length) + if used.is_empty() { "" } else { ", where " } + &definitions
    }

    /// Adds the names in `expr`, each after those that its own value needs.
    fn find_names(&self, expr: &Expr, used: &mut Vec<(VarId, Expr)>) {
        expr.walk(&mut |part| {
            if let Some((var, value)) = part.as_var().and_then(|var| self.named.get_key_value(&var))
                && used.iter().all(|(known, _)| known != var)
            {
                self.find_names(value, used);
                used.push((*var, value.clone()));
            }
        });
    }

    fn in_parameters(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| Some(self.in_parameters(self.meanings.get(&part.as_var()?)?)))
    }
}

/// The part whose name would shorten `expr` the most.
fn repeated_part(expr: &Expr) -> Option<Expr> {
    let mut counts: BTreeMap<&Expr, usize> = BTreeMap::new();
    expr.walk(&mut |part| *counts.entry(part).or_default() += usize::from(part.is_larger_than(LEAST_NAMED)));
    let repeated = counts.into_iter().filter(|(_, count)| *count > 1);
    repeated.max_by_key(|(part, count)| part.size() * (count - 1)).map(|(part, _)| part.clone())
}

/// `expr` without its saturation, and without the test that an element is there to be read.
fn plain(expr: &Expr) -> Expr {
    let is_limit = |operand: &Expr| operand.as_int().is_some_and(|value| value.abs() >= LIMIT.into());
    expr.rewrite(&mut |part| match part.kind() {
        ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, value, limit) if is_limit(limit) => {
            Some(value.clone())
        }
        ExprKind::Select(test, then, otherwise) => match (test.kind(), then.kind()) {
            (ExprKind::Binary(BinaryOp::MulOverflows, ..), _) => Some(otherwise.clone()),
            (ExprKind::Binary(BinaryOp::Le, _, end), ExprKind::Load(buffer, _))
                if *end == Expr::end(*buffer) =>
            {
                Some(then.clone())
            }
            _ => None,
        },
        _ => None,
    })
}
