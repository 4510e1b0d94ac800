//! Chooses which loop of each nest takes the lanes.

use super::large::{self, Traffic};
use super::memory::{Stride, stride};
use super::plan::Plan;
use super::variables::Vars;
use super::{Gain, Obstacle, has_loop, hinders_compiler, recast, small_blocks, stages, sums};
use crate::context::{Context, Topic};
use crate::ir::{
    Access, Block, Expr, For, Loc, LoopMode, Program, Stmt, StmtKind, accesses, any_stmt, exposed,
    stored_buffers,
};
use crate::request::Math;

const FEWEST_WINDOWS: i64 = 16;

pub struct Walk<'a, 'c> {
    pub program: &'a mut Program,
    pub context: &'a mut Context<'c>,
    pub traffic: Traffic,
    pub is_original: bool,
}

/// Whether an inner loop only reads, from a window that moves by one element with this loop.
fn slides_a_window(counted: &For) -> bool {
    any_stmt(&counted.body, &mut |stmt| {
        let StmtKind::For(inner) = &stmt.kind else { return false };
        let slides = |access: &Access| {
            let first = access.offset.substitute(inner.var, &inner.start);
            let stride = stride(&first, counted.var, &Vars::from([counted.var]));
            access.offset.uses(inner.var) && matches!(stride, Stride::Near(1))
        };
        stored_buffers(&inner.body).is_empty() && accesses(&inner.body).iter().any(slides)
    })
}

impl Walk<'_, '_> {
    /// Goes backward, so as to know which variables are read later: `after` the block, or
    /// `after_exit` from it.
    pub fn block(&mut self, block: Block, after: &Vars, after_exit: &Vars) -> (Block, Gain) {
        if !has_loop(&block) {
            return (block, Gain::None);
        }
        let (mut live, mut reversed, mut gain) = (after.clone(), Block::new(), Gain::None);
        for stmt in block.into_iter().rev() {
            let (read, assigned) = (exposed(std::slice::from_ref(&stmt)), stmt.defined_vars().to_vec());
            let may_exit = matches!(stmt.kind, StmtKind::Exit(_)) || !stmt.blocks().is_empty();
            let (replacement, own) = self.stmt(stmt, &live, after_exit);
            reversed.extend(replacement.into_iter().rev());
            gain = gain.max(own);
            assigned.iter().for_each(|var| _ = live.remove(var));
            live.extend(read);
            if may_exit {
                live.extend(after_exit);
            }
        }
        reversed.reverse();
        (reversed, gain)
    }

    fn stmt(&mut self, mut stmt: Stmt, after: &Vars, after_exit: &Vars) -> (Block, Gain) {
        let (mut inside, mut inside_exit) = (None, None);
        match &stmt.kind {
            StmtKind::For(counted) if counted.mode == LoopMode::Few => {
                return (vec![stmt], Gain::None);
            }
            StmtKind::For(counted) => {
                let (block, gain) = self.counted_loop(counted, stmt.loc, after, after_exit);
                return (self.with_small_blocks(counted, stmt.loc, after, block), gain);
            }
            StmtKind::Loop(body) => inside = Some(&(after | after_exit) | &exposed(body)),
            StmtKind::Labelled(..) => inside_exit = Some(after | after_exit),
            _ => {}
        }
        let (after, after_exit) =
            (inside.as_ref().unwrap_or(after), inside_exit.as_ref().unwrap_or(after_exit));
        let (mut gain, was_in_stages) = (Gain::None, self.traffic.is_in_stages);
        self.traffic.is_in_stages |= inside.is_some();
        for inner in stmt.blocks_mut() {
            let (block, own) = self.block(std::mem::take(inner), after, after_exit);
            (*inner, gain) = (block, gain.max(own));
        }
        self.traffic.is_in_stages = was_in_stages;
        (vec![stmt], gain)
    }

    fn with_small_blocks(&mut self, counted: &For, loc: Loc, after: &Vars, mut usual: Block) -> Block {
        if self.is_original || counted.mode != LoopMode::Plain {
            return usual;
        }
        let (versions, remarks) =
            (small_blocks::versions(counted, self.traffic.is_in_stages), self.context.remarks.len());
        for (holds, unrolled) in &versions {
            let lanes = self.attempt(unrolled, loc, after, Gain::None);
            let block = lanes.map_or_else(|| vec![unrolled.clone().at(loc)], |(block, _)| block);
            usual = vec![Stmt::branch(holds.clone(), block, usual, loc)];
        }
        self.context.remarks.truncate(remarks);
        if !versions.is_empty() {
            let text = format!("{} versions for a short inner loop, and one for any", versions.len());
            self.context.remark(Topic::Version, self.program.location(loc), text);
        }
        usual
    }

    /// A loop that asks for lanes gets them if it can. Otherwise inner loops come first.
    fn counted_loop(&mut self, counted: &For, loc: Loc, after: &Vars, after_exit: &Vars) -> (Block, Gain) {
        let is_asked = matches!(counted.mode, LoopMode::Vector { .. });
        if is_asked && let Some((block, _)) = self.attempt(counted, loc, after, Gain::None) {
            return (block, Gain::Full);
        }
        if self.context.variant.math == Math::Exact
            && !self.is_original
            && let Some(block) = sums::side_by_side(self.program, counted, self.context.isa(), loc)
        {
            let text = format!("loop `{}` has one of its sums in each lane", self.program[counted.var].name);
            self.context.remark(Topic::Vector, self.program.location(loc), text);
            return (block, Gain::Partial);
        }
        let first_remark = self.context.remarks.len();
        let inside = after | &exposed(&counted.body);

        let trips = (counted.end.clone() - counted.start.clone()).floor_div(Expr::index(counted.step));
        let outside = self.traffic.loops.clone();
        if large::slants_back(counted) {
            self.traffic.loops.clear();
        } else {
            self.traffic.loops.push((counted.var, counted.step, trips.clone()));
        }
        let (body, gain) = self.block(counted.body.clone(), &inside, after_exit);
        self.traffic.loops = outside;
        let inner_remarks = first_remark..self.context.remarks.len();
        if gain == Gain::Full
            && counted.mode == LoopMode::Plain
            && slides_a_window(counted)
            && let Some((outer, _)) = self.attempt(counted, loc, after, Gain::None)
        {
            // Each window is short or long, but the lanes are full wherever there are many.
            let are_many = Expr::index(FEWEST_WINDOWS).at_most(trips);
            return (
                vec![Stmt::branch(are_many, outer, vec![For { body, ..counted.clone() }.at(loc)], loc)],
                gain,
            );
        }
        if counted.mode == LoopMode::Plain
            && gain < Gain::Full
            && (!self.is_original || hinders_compiler(&counted.body))
            && let Some(vectorised) = self.attempt(counted, loc, after, gain)
        {
            self.context.remarks.drain(inner_remarks);
            return vectorised;
        }
        (vec![For { body, ..counted.clone() }.at(loc)], gain)
    }

    /// Vector code for the loop, if that does better than `rival`.
    fn attempt(&mut self, counted: &For, loc: Loc, after: &Vars, rival: Gain) -> Option<(Block, Gain)> {
        let (known_vars, name) = (self.program.vars.len(), self.program[counted.var].name.clone());
        let location = self.program.location(loc);
        let (recast, frames, after) = recast::recast(self.program, counted, after, loc);
        let plan = Plan::new(self.program, self.context, &recast, loc, &after, &self.traffic.written);
        match plan.and_then(|plan| stages::vector_loop(self.program, &recast, plan, &self.traffic)) {
            Ok(done) if done.gain > rival => {
                self.context.remark(Topic::Vector, location, format!("loop `{name}` runs {}", done.shape));
                return Some((
                    frames.into_iter().rfold(done.block, |inside, frame| frame.around(inside, loc)),
                    done.gain,
                ));
            }
            Err(obstacle)
                if counted.mode != LoopMode::Plain
                    || !has_loop(&counted.body)
                    || obstacle == Obstacle::CompilerDoesBetter =>
            {
                let text = format!("loop `{name}` is left to the C compiler, since {}", obstacle.reason());
                self.context.remark(Topic::Vector, location, text);

                if obstacle == Obstacle::CompilerDoesBetter {
                    self.program.vars.truncate(known_vars);
                    return Some((vec![counted.clone().at(loc)], Gain::Full));
                }
            }
            _ => {}
        }
        self.program.vars.truncate(known_vars);
        None
    }
}
