//! Writes one view into the loads and stores of its buffer.
//!
//! ```text
//! x[i] = 2 * x[i]   =>   memory[stride * i] = 2 * memory[stride * i]
//! ```

use super::guard::{Guard, guard};
use crate::analysis::facts::{Facts, each_with_facts};
use crate::analysis::pack::{are_consecutive, pack};
use crate::analysis::poly::{Poly, canonical};
use crate::ir::{Block, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind};
use crate::mapping::code::Code;
use crate::mapping::divide::Divider;
use crate::mapping::{Side, Step, View};
use crate::rewrite::{Hoist, hoist};

/// With `keeps_packed`, a vector that may cross a block edge gets a second form for where it does not.
pub fn fuse(program: &mut Program, view: &View, keeps_packed: bool) {
    let at_entry = Facts::at_entry(program);
    let rewrite = |program: &mut Program, mut block: Block, facts: &Facts| {
        each_with_facts(&mut block, facts, &mut |stmt, facts, out| {
            Fuser::new(view, facts, keeps_packed).stmt(stmt, program, out)
        });
        block
    };
    let prologue = std::mem::take(&mut program.prologue);
    program.prologue = rewrite(program, prologue, &Facts::default());
    program.edit_bodies(|program, body| rewrite(program, body, &at_entry));
}

struct Fuser<'a> {
    view: &'a View,
    facts: &'a Facts,
    /// Whether an access needs statements before it: checks, or names for the results of nested
    /// divisions, each of which would otherwise double the expression.
    takes_statements: bool,
    keeps_packed: bool,
}

/// The value of one lane and, for a store, its offset in memory.
struct Lane {
    value: Expr,
    offset: Expr,
}

impl<'a> Fuser<'a> {
    fn new(view: &'a View, facts: &'a Facts, keeps_packed: bool) -> Self {
        const MOST_NESTED_DIVISIONS: usize = 2;
        let divides = |step: &&Step| matches!(step, Step::Grid(_) | Step::Permute { group: 2.., .. });
        let is_deep = view
            .reaches()
            .any(|reach| reach.path.steps.iter().filter(divides).count() > MOST_NESTED_DIVISIONS);
        Fuser { view, facts, keeps_packed, takes_statements: view.checked || is_deep }
    }

    fn stmt(&mut self, stmt: &mut Stmt, program: &mut Program, out: &mut Block) {
        for expr in stmt.exprs_mut() {
            *expr = match self.takes_statements {
                true => hoist(expr, self, program, out),
                false => self.expr(expr, program, out),
            };
        }
        match &stmt.kind {
            StmtKind::Store { buffer, offset, value, mask } if *buffer == self.view.logical => {
                self.store(offset, value, mask.as_ref(), stmt.loc, program, out);
            }
            StmtKind::Prefetch { buffer, offset, for_write } if *buffer == self.view.logical => {
                out.extend(self.prefetch(offset, *for_write, program).map(|hint| hint.at(stmt.loc)));
            }
            _ => return,
        }
        *stmt = Stmt::branch(Expr::bool(false), Vec::new(), Vec::new(), stmt.loc);
    }

    /// Rewrites the loads of `expr`, each with what the choices around it tell of its offset.
    fn expr(&mut self, expr: &Expr, program: &mut Program, out: &mut Block) -> Expr {
        if let ExprKind::Select(test, then, otherwise) = expr.kind()
            && !test.ty().is_vector()
            && expr.contains(&mut |part| self.wants(part))
        {
            let [then, otherwise] = [(test.clone(), then), (!test.clone(), otherwise)].map(|(test, arm)| {
                let mut facts = self.facts.clone();
                facts.assume(&test);
                Fuser { facts: &facts, ..*self }.expr(arm, program, out)
            });
            return Expr::select(self.expr(test, program, out), then, otherwise);
        }
        let node = expr.map_operands(&mut |operand| self.expr(operand, program, out));
        if self.wants(&node) { self.replace(node, program, out) } else { node }
    }

    /// A hint's offset may be invalid, so it survives only on a path that can neither load nor divide.
    fn prefetch(&self, offset: &Expr, for_write: bool, program: &mut Program) -> Option<StmtKind> {
        let reach = self.view.reaches().find(|reach| reach.buffer == Some(self.view.memory))?;
        (reach.path.is_affine() && program[self.view.logical].group == 1).then(|| {
            let offset = reach.path.apply(Poly::of(offset), &mut Divider::exact(self.facts, None)).to_expr();
            StmtKind::Prefetch { buffer: self.view.memory, offset, for_write }
        })
    }

    /// Instantiates a side for each lane of an access. `stored` holds the lanes of a store.
    fn lanes(
        &self,
        side: &Side,
        offsets: &[Poly],
        stored: &[Expr],
        divider: &mut Divider,
        group: u32,
    ) -> Vec<Lane> {
        let holes = self.view.holes;
        let lane = |(lane, offset): (usize, &Poly)| {
            let (element, field) = divider.divide(offset.clone(), &Poly::constant(group));
            let positions: Vec<Poly> =
                side.reaches.iter().map(|reach| reach.path.apply(element.clone(), divider)).collect();
            let value = side.value.rewrite(&mut |part| match *part.kind() {
                ExprKind::Var(var) if var == holes.field => Some(field.to_expr()),
                ExprKind::Var(var) if var == holes.stored => Some(stored[lane].clone()),
                ExprKind::Var(var) if var == holes.other_part => Some(stored[lane ^ 1].clone()),
                ExprKind::Var(var) => side
                    .reaches
                    .iter()
                    .position(|reach| reach.position == var)
                    .map(|at| positions[at].to_expr()),
                ExprKind::Load(buffer, ref at) => {
                    Some(Expr::load(buffer, canonical(at), part.ty(), part.loc()))
                }
                _ => None,
            });
            let position = positions.first().cloned().unwrap_or_default();
            Lane { value, offset: (position * i128::from(group) + field).to_expr() }
        };
        offsets.iter().enumerate().map(lane).collect()
    }

    /// The lanes of an access wherever they lie, after the statements that they need.
    fn exact(
        &self,
        side: &Side,
        offsets: &[Poly],
        stored: &[Expr],
        program: &mut Program,
        out: &mut Block,
    ) -> Vec<Lane> {
        let group = program[self.view.logical].group;
        let mut code = Code::new(program);
        let mut divider = Divider::exact(self.facts, self.takes_statements.then_some(&mut code));
        let mut lanes = self.lanes(side, offsets, stored, &mut divider, group);
        out.append(&mut code.block);
        for lane in lanes.iter_mut().filter(|_| self.view.checked) {
            lane.value = guard(&lane.value, Guard::Access, program, out);
        }
        lanes
    }

    /// A condition that no block ends inside a vector, and the lanes where it holds.
    fn unbroken(
        &self,
        side: &Side,
        offsets: &[Poly],
        stored: &[Expr],
        program: &Program,
    ) -> Option<(Expr, Vec<Lane>)> {
        if offsets.len() == 1 || self.takes_statements || !self.keeps_packed {
            return None;
        }
        let mut divider = Divider::within_one_block(self.facts);
        let lanes = self.lanes(side, offsets, stored, &mut divider, program[self.view.logical].group);
        (!divider.conditions.is_empty()).then(|| (Expr::all(divider.conditions), lanes))
    }

    fn store(
        &self,
        offset: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
        loc: Loc,
        program: &mut Program,
        out: &mut Block,
    ) {
        let Some(side) = &self.view.write else { return };
        let count = value.ty().lanes;
        let mut code = Code::new(program);
        // Every operand is evaluated before the first lane is stored.
        let mut once = |name: &str, expr: &Expr, is_reused: bool| {
            if is_reused { code.define(name, expr.clone()) } else { expr.clone() }
        };
        let offset = once("offset", offset, count > 1 && offset.reads_memory());
        let value = once("value", value, count > 1 || self.view.checked);
        let mask = mask.map(|mask| once("mask", mask, true));
        out.append(&mut code.block);
        let offsets = lane_offsets(&offset, count);
        let stored: Vec<Expr> = (0..count).map(|lane| value.clone().lane(lane)).collect();
        if let Some(mask) = mask {
            for lane in 0..count as usize {
                let mut then = Block::new();
                let lanes = self.exact(side, &offsets[lane..=lane], &stored[lane..=lane], program, &mut then);
                self.store_lanes(&lanes, loc, program, &mut then);
                out.push(Stmt::branch(
                    mask.clone().lane(lane as u32).cast(Scalar::Bool),
                    then,
                    Vec::new(),
                    loc,
                ));
            }
            return;
        }
        let mut anywhere = Block::new();
        let lanes = self.exact(side, &offsets, &stored, program, &mut anywhere);
        self.store_lanes(&lanes, loc, program, &mut anywhere);
        match self.unbroken(side, &offsets, &stored, program) {
            Some((condition, lanes)) => {
                let mut then = Block::new();
                self.store_lanes(&lanes, loc, program, &mut then);
                out.push(Stmt::branch(condition, then, anywhere, loc));
            }
            None => out.extend(anywhere),
        }
    }

    fn store_lanes(&self, lanes: &[Lane], loc: Loc, program: &mut Program, out: &mut Block) {
        let offsets: Vec<Expr> = lanes.iter().map(|lane| lane.offset.clone()).collect();
        let value = values(lanes);
        if are_consecutive(&offsets) {
            return out.push(Stmt::store(self.view.memory, offsets[0].clone(), value, loc));
        }
        let mut code = Code::new(program);
        let value = code.define("stored", value);
        out.append(&mut code.block);
        out.extend(
            (0..)
                .zip(offsets)
                .map(|(lane, at)| Stmt::store(self.view.memory, at, value.clone().lane(lane), loc)),
        );
    }
}

impl Hoist for Fuser<'_> {
    fn wants(&self, expr: &Expr) -> bool {
        matches!(expr.kind(), ExprKind::Load(buffer, _) if *buffer == self.view.logical)
    }

    fn replace(&mut self, load: Expr, program: &mut Program, out: &mut Block) -> Expr {
        let (ExprKind::Load(_, offset), Some(side)) = (load.kind(), &self.view.read) else {
            unreachable!("a buffer that is loaded has a read side");
        };
        let offsets = lane_offsets(offset, load.ty().lanes);
        let anywhere = values(&self.exact(side, &offsets, &[], program, out));
        match self.unbroken(side, &offsets, &[], program) {
            Some((condition, lanes)) => Expr::select(condition, values(&lanes), anywhere),
            None => anywhere,
        }
    }
}

fn values(lanes: &[Lane]) -> Expr {
    pack(&lanes.iter().map(|lane| lane.value.clone()).collect::<Vec<_>>())
}

fn lane_offsets(offset: &Expr, lanes: u32) -> Vec<Poly> {
    let of_lane = |lane: u32| match offset.ty().is_vector() {
        true => Poly::of(&offset.clone().lane(lane).cast(Scalar::Index)),
        false => Poly::of(offset) + i128::from(lane),
    };
    (0..lanes).map(of_lane).collect()
}
