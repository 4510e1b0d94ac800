//! Chooses the size of a loop's lanes: the narrowest that hold its values.

use super::demote::demote;
use super::large::Setting;
use super::plan::Plan;
use super::stages::{Vectorised, build};
use super::{Obstacle, modest};
use crate::analysis::stride::Stride;
use crate::ir::{Access, For, Program, accesses};
use crate::rewrite::versions;

/// Pairs of registers make more code, so they must take at most this share of the time.
const WORTH_PAIRS: f64 = 0.9;

pub fn vector_loop(
    program: &mut Program,
    counted: &For,
    plan: Plan,
    setting: &Setting,
) -> Result<Vectorised, Obstacle> {
    let narrow = |program: &mut Program, plan: &Plan, bytes: u32| {
        demote(program, plan, bytes).and_then(|narrow| build(program, counted, &narrow, setting).ok())
    };
    let demoted = [1, 2].into_iter().find_map(|bytes| Some((bytes, narrow(program, &plan, bytes)?)));
    let (widest, any) = match demoted {
        Some((bytes, done)) => (bytes, Ok(done)),
        None => (4, wide(program, counted, &plan, setting)),
    };
    let is_narrow = |bytes: u32| moving(&plan).all(|access| access.ty.bytes() <= bytes);
    let modest = [1, 2].into_iter().filter(|bytes| *bytes < widest && is_narrow(*bytes)).find_map(|bytes| {
        let mut assumed =
            modest::ranges_for(bytes).iter().filter_map(|range| modest::assuming(&plan, bytes, *range));
        assumed.find_map(|(plan, holds)| Some((narrow(program, &plan, bytes)?, holds)))
    });
    let Some((mut done, holds)) = modest else { return any };
    let mut general = vec![counted.clone().at(plan.loc)];
    if let Ok(any) = any {
        general = any.block;
        done.open_sums.extend(any.open_sums);
    }
    let runs = counted.start.clone().less(counted.end.clone());
    let holds = if holds.reads_memory() { runs & holds } else { holds };
    done.shape += " where its offsets, limits and shifts are small";
    done.block =
        versions("the offsets, limits and shifts are small", vec![(holds, done.block)], general, plan.loc);
    Ok(done)
}

fn moving(plan: &Plan) -> impl Iterator<Item = Access> {
    let moves = |access: &Access| Stride::of(&access.offset, plan.var, &plan.varying) != Stride::Zero;
    accesses(&plan.body).into_iter().filter(moves)
}

/// Lanes of 32 bits. Values of 64 either halve their number, or take two registers each.
fn wide(
    program: &mut Program,
    counted: &For,
    plan: &Plan,
    setting: &Setting,
) -> Result<Vectorised, Obstacle> {
    match build(program, counted, plan, setting) {
        Err(Obstacle::TooWide) => {}
        outcome => return outcome,
    }
    let halved = build(program, counted, &Plan { widest: 8, ..plan.clone() }, setting);
    let is_mixed = plan.isa.table().has_long_lanes && moving(plan).any(|access| access.ty.bytes() < 8);
    let paired =
        is_mixed.then(|| build(program, counted, &Plan { has_pairs: true, ..plan.clone() }, setting));
    match (halved, paired) {
        (Ok(halved), Some(Ok(paired))) if paired.cost <= WORTH_PAIRS * halved.cost => Ok(paired),
        (Err(_), Some(Ok(paired))) => Ok(paired),
        (halved, _) => halved,
    }
}
