//! Defines the valid offsets of each viewed buffer, which `bound`'s checks compare with.

use super::range::{Range, is_exact, preimage};
use super::{forward, probe, scan, shape};
use crate::analysis::facts::Facts;
use crate::context::Context;
use crate::ir::{Block, BufferId, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind, any_stmt};
use crate::mapping::code::{Code, LIMIT, ceil_div, clamp};
use crate::mapping::{View, Viewed};

/// Appends code that finds the range of each view of the stack, from memory inward.
///
/// The fast version makes do with a part of the range, since a call that it refuses goes on to the
/// general one. But a check that is left in it fails for good, so it then needs all.
pub fn ranges(
    viewed: &Viewed,
    need: Option<&Expr>,
    program: &mut Program,
    context: &Context,
    out: &mut Block,
) -> Vec<(BufferId, Range)> {
    let is_fast = context.isa.is_some();
    let needs_all = !is_fast || viewed.is_checked() || has_checks(program, viewed.buffer);
    // Where two names share memory, `place` may rely on no two indices reaching one element.
    let are_all_distinct = !needs_all && viewed.partner.is_some();
    let name = program[viewed.buffer].name.clone();
    let group = i64::from(program[viewed.buffer].group);
    let mut code = Code::new(program);
    let mut of_view = |view: &View| {
        let short_way = need.filter(|_| !needs_all && viewed.starts_at_zero());
        let mut range = short_way
            .and_then(|need| up_to_need(view, need, are_all_distinct, &mut code))
            .unwrap_or_else(|| closed_form(view, are_all_distinct, &mut code))
            .defined(&name, &mut code);
        if needs_all && !view.reaches_by_role().all(|(reach, is_target)| is_exact(&reach.path, is_target)) {
            range = scan::extend(view, range, context.variant.strategy.value, &mut code);
        }
        if is_fast && viewed.starts_at_zero() {
            let is_whole = Expr::index(0).at_most(std::mem::replace(&mut range.begin, Expr::index(0)));
            if needs_all && is_whole != Expr::bool(true) {
                code.block.push(
                    StmtKind::Require(is_whole, "the valid indices of each view are one plain range")
                        .at(Loc::NONE),
                );
            }
        }
        if group > 1 {
            range = range.map(|edge| clamp(edge, LIMIT / group) * Expr::index(group));
        }
        let range = shape::confined(range, viewed);
        (
            view.logical,
            Range { end: range.end.greater(range.begin.clone()), ..range }.defined(&name, &mut code),
        )
    };
    let ranges = viewed.stack.iter().rev().map(&mut of_view).collect();
    out.append(&mut code.block);
    ranges
}

/// The range from 0 as far as the kernel goes, if that is plainly valid, and else the closed form's.
fn up_to_need(view: &View, need: &Expr, are_all_distinct: bool, code: &mut Code) -> Option<Range> {
    let mut is_limit = |part: &Expr| matches!(part.kind(), ExprKind::Begin(_) | ExprKind::End(_));
    let is_direct = view.reaches().all(|reach| reach.path.steps.is_empty());
    if is_direct || need.contains(&mut is_limit) || !code.program.is_known_at_entry(need) {
        return None;
    }
    let group = Expr::index(code.program[view.logical].group.into());
    let count = Facts::at_entry(code.program).simplify(&ceil_div(need.clone(), group));
    let is_valid = forward::are_valid(view, &count, code)?;
    let end = code.program.new_var("end", Scalar::I64);
    let set = |value: Expr| Stmt::assign(end, value.cast(Scalar::I64), Loc::NONE);
    let mut long_way = Code::new(code.program);
    let found = closed_form(view, are_all_distinct, &mut long_way);
    long_way.block.push(set(found.end));
    let long_way = long_way.block;
    code.block.push(Stmt::branch(is_valid, vec![set(count)], long_way, Loc::NONE));
    Some(Range::up_to(code.program.read(end).cast(Scalar::Index)))
}

fn closed_form(view: &View, are_all_distinct: bool, code: &mut Code) -> Range {
    let mut range = Range::everything();
    let mut seen = Vec::new();
    // Stores come first, since a read of the same element then adds nothing.
    for (reach, is_target) in view.reaches_by_role().collect::<Vec<_>>().into_iter().rev() {
        if is_target || !seen.contains(&(reach.buffer, &reach.path)) {
            seen.push((reach.buffer, &reach.path));
            let target = reach
                .buffer
                .map_or(Range::everything(), |buffer| probe::elements(code.program, buffer, view));
            range = range.intersect(preimage(&reach.path, target, is_target || are_all_distinct, code));
        }
    }
    range
}

fn has_checks(program: &Program, buffer: BufferId) -> bool {
    let mut is_check =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Check(_, fault) if fault.buffer == Some(buffer));
    program.blocks().any(|block| any_stmt(block, &mut is_check))
}
