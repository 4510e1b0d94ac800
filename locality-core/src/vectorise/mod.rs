//! Turns loops into explicit vector code with the same results.
//!
//! Consecutive iterations go into the lanes of a vector, and any inner loops run in lockstep. The
//! widest value of a loop fills one register; narrow integers are held extended to 32 bits, unless
//! `demote` finds that fewer will do, and conditions as masks. A loop that gains nothing is left for the C compiler.

mod apart;
mod borders;
mod checks;
mod cost;
mod delay;
mod demote;
mod early_stages;
mod groups;
mod large;
mod memory;
mod narrow;
mod neighbours;
mod plan;
mod prepare;
mod promote;
mod recast;
mod reduction;
mod reroll;
mod search;
mod shuffle;
mod stages;
mod strided;
mod sums;
mod totals;
mod values;
mod variables;
mod widen;

use crate::analysis::dependence::mark_independent;
use crate::context::{Context, Topic};
use crate::ir::{
    Access, BinaryOp, Block, Expr, ExprKind, For, Loc, LoopMode, Program, Stmt, StmtKind, accesses, any_expr,
    any_stmt, stored_buffers,
};
use crate::request::{IslUse, Math};
use large::Traffic;
use memory::{Stride, stride};
use plan::Plan;
use variables::{Vars, exposed};

const FEWEST_WINDOWS: i64 = 16;
/// The cache line of every CPU whose vectors are that long.
const LINE_BYTES: u32 = 64;

/// Why a loop stays scalar.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    /// A value needs wider lanes than the plan has.
    TooWide,
    CompilerDoesBetter,

    /// The end of a sentence.
    Other(&'static str),
}

impl Obstacle {
    fn reason(self) -> &'static str {
        match self {
            Obstacle::TooWide => "a value does not fit its lanes",
            Obstacle::CompilerDoesBetter => "that packs such narrow values more tightly",

            Obstacle::Other(reason) => reason,
        }
    }
}

/// What vector code does for a piece of a program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gain {
    None,
    /// Some of the work still goes lane by lane, so an outer loop may do better.
    Partial,
    Full,
}

pub fn vectorise(program: &mut Program, context: &mut Context) {
    each_function(program, context, false);
}

/// Takes only the loops in which making C's results defined keeps the C compiler from vectorising
/// what it could in the source, so that a safe original is no slower for it.
pub fn vectorise_original(program: &mut Program, context: &mut Context) {
    if program.functions.iter().any(|function| hinders_compiler(&function.body) || clamps(&function.body)) {
        mark_independent(program, IslUse::Never);
        each_function(program, context, true);
    }
}

fn hinders_compiler(block: &[Stmt]) -> bool {
    any_expr(block, &mut |part| match part.kind() {
        ExprKind::Cast(from) => from.scalar().is_float() && part.scalar().is_integer(),
        // In 64 bits, where the source had 32.
        ExprKind::Load(_, offset) => offset.contains(&mut |part| {
            matches!(part.kind(), ExprKind::Binary(BinaryOp::FloorDiv | BinaryOp::FloorMod, ..))
        }),
        _ => values::is_nan_test(part),
    })
}

/// The C compiler peels the borders off a `?:` in a subscript, but not off the extreme made of it.
fn clamps(block: &[Stmt]) -> bool {
    let mut is_extreme =
        |part: &Expr| matches!(part.kind(), ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, ..));
    accesses(block).iter().any(|access| !access.is_store && access.offset.contains(&mut is_extreme))
}

fn each_function(program: &mut Program, context: &mut Context, is_original: bool) {
    let traffic = Traffic::new(program, context.target.machine);

    program.edit_bodies(|program, body| {
        if !has_loop(&body) {
            return body;
        }
        let body = if is_original && !clamps(&body) { body } else { borders::split_borders(program, body) };
        Walk { program, context, traffic: traffic.clone(), is_original }
            .block(body, &Vars::new(), &Vars::new())
            .0
    });
}

struct Walk<'a, 'c> {
    program: &'a mut Program,
    context: &'a mut Context<'c>,

    traffic: Traffic,
    is_original: bool,
}

fn has_loop(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::For(_)))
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

fn has_checks(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| matches!(stmt.kind, StmtKind::Check(..)))
}

impl Walk<'_, '_> {
    /// Goes backward, so as to know which variables are read later: `after` the block, or
    /// `after_exit` from it.
    fn block(&mut self, block: Block, after: &Vars, after_exit: &Vars) -> (Block, Gain) {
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
                return (self.with_early_stages(counted, stmt.loc, after, block), gain);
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

    fn with_early_stages(&mut self, counted: &For, loc: Loc, after: &Vars, mut usual: Block) -> Block {
        if !self.traffic.is_in_stages || self.is_original || counted.mode != LoopMode::Plain {
            return usual;
        }
        for (holds, stage) in early_stages::early_stages(self.program, counted) {
            if let Some((block, _)) = self.attempt(&stage, loc, after, Gain::None) {
                usual = vec![Stmt::branch(holds, block, usual, loc)];
            }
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
        let plan = Plan::new(self.program, self.context, &recast, loc, &after);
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
