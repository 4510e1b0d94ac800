//! The rectangle of a plane that its first stage is sure to fill, and that need not be zeroed.

use crate::analysis::effects::Effects;
use crate::analysis::poly::Poly;
use crate::ir::{Expr, For, Stmt, StmtKind};
use crate::schedule::frames::{Plane, Stages};

/// The rows from `top` up to `bottom`, and the columns from `left` up to `right`.
#[derive(Clone)]
pub struct Cover {
    pub top: Poly,
    pub bottom: Poly,
    pub left: Poly,
    pub right: Poly,
    /// It is empty unless each of these holds.
    pub conditions: Vec<Expr>,
    /// How many store statements fill it.
    pub stores: usize,
}

impl Cover {
    pub fn of(stages: &Stages, plane: &Plane) -> Option<Cover> {
        let first = plane.cells[0].touch.stage;
        if plane.cells.iter().any(|cell| cell.touch.stage == first && !cell.touch.access.is_store) {
            return None;
        }
        let covers = Filler { plane, stage: first }.of_loop(&stages.list[first].rows);
        let is_fixed = |cover: &Cover| cover.exprs().all(|expr| stages.is_fixed(&expr));
        covers.into_iter().filter(is_fixed).max_by_key(|cover| cover.stores)
    }

    pub fn exprs(&self) -> impl Iterator<Item = Expr> {
        [&self.top, &self.bottom, &self.left, &self.right]
            .map(Poly::to_expr)
            .into_iter()
            .chain(self.conditions.clone())
    }

    fn has_rows_of(&self, other: &Cover) -> bool {
        (&self.top, &self.bottom) == (&other.top, &other.bottom)
    }

    fn has_columns_of(&self, other: &Cover) -> bool {
        (&self.left, &self.right) == (&other.left, &other.right)
    }

    /// Both as one, if `next` lies just below or to the right.
    fn followed_by(&self, next: &Cover) -> Option<Cover> {
        let adjoins = (self.has_rows_of(next) && self.right == next.left)
            || (self.has_columns_of(next) && self.bottom == next.top);
        adjoins.then(|| Cover {
            bottom: next.bottom.clone(),
            right: next.right.clone(),
            conditions: [&self.conditions[..], &next.conditions].concat(),
            stores: self.stores + next.stores,
            ..self.clone()
        })
    }

    /// What all iterations of a loop fill, if each goes on where the one before ended.
    fn swept(mut self, counted: &For) -> Option<Cover> {
        let (var, start, end) = (counted.var, Poly::of(&counted.start), Poly::of(&counted.end));
        let (low, high) = if self.top.uses(var) {
            (&mut self.top, &mut self.bottom)
        } else {
            (&mut self.left, &mut self.right)
        };
        if counted.step != 1 || low.linear_in(var)?.0 != high.clone() - low.clone() {
            return None;
        }
        (*low, *high) = (low.substitute(var, &start), low.substitute(var, &end));
        self.conditions.push(counted.start.clone().less(counted.end.clone()));
        let is_steady = self.exprs().all(|expr| !expr.uses(var));
        is_steady.then_some(self)
    }
}

struct Filler<'a> {
    plane: &'a Plane<'a>,
    stage: usize,
}

impl Filler<'_> {
    fn of_loop(&self, counted: &For) -> Vec<Cover> {
        let covers =
            if Effects::of(&counted.body).escapes { Vec::new() } else { self.of_block(&counted.body) };
        covers.into_iter().filter_map(|cover| cover.swept(counted)).collect()
    }

    fn of_block(&self, block: &[Stmt]) -> Vec<Cover> {
        let reached = block.iter().take_while(|stmt| !Effects::of(std::slice::from_ref(stmt)).escapes);
        let mut covers: Vec<Cover> = Vec::new();
        for mut new in reached.flat_map(|stmt| self.of_stmt(stmt)) {
            let joined = |old: &Cover, new: &Cover| old.followed_by(new).or_else(|| new.followed_by(old));
            while let Some((at, both)) =
                covers.iter().enumerate().find_map(|(at, old)| Some((at, joined(old, &new)?)))
            {
                covers.remove(at);
                new = both;
            }
            covers.push(new);
        }
        covers
    }

    fn of_stmt(&self, stmt: &Stmt) -> Vec<Cover> {
        match &stmt.kind {
            StmtKind::Store { buffer, offset, .. } if *buffer == self.plane.buffer => {
                let mut cells = self.plane.cells.iter().filter(|cell| cell.touch.stage == self.stage);
                let cover = cells.find(|cell| cell.touch.access.offset == *offset).map(|cell| Cover {
                    top: cell.row.clone(),
                    bottom: cell.row.clone() + 1,
                    left: cell.column.clone(),
                    right: cell.column.clone() + 1,
                    conditions: Vec::new(),
                    stores: 1,
                });
                cover.into_iter().collect()
            }
            StmtKind::For(counted) => self.of_loop(counted),
            StmtKind::If { then, otherwise, .. } => {
                let others = self.of_block(otherwise);
                let in_both = |own: Cover| {
                    let other = others.iter().find(|it| it.has_rows_of(&own) && it.has_columns_of(&own))?;
                    let conditions = [&own.conditions[..], &other.conditions].concat();
                    Some(Cover { conditions, stores: own.stores + other.stores, ..own })
                };
                self.of_block(then).into_iter().filter_map(in_both).collect()
            }
            _ => Vec::new(),
        }
    }
}
