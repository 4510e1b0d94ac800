//! `loops: sica`: the SIMD- and cache-specific tiling of Feld et al. A parallel loop with unit
//! strides goes innermost and is tiled to fill L1; the outermost loop is tiled by L2 / L1.

use super::perfect::{bands, separate};
use super::{Outcome, Refusal, Session};
use crate::context::Topic;
use crate::ir::{BufferId, Loc, LoopName, Program, Scalar, Stmt, VarId, distinct_accesses};
use crate::request::steps::{Interchange, Tile};
use crate::request::{Named, Syntax};
use crate::target::{Isa, Machine};

/// The share of L1 that a tile is to fill.
const RHO: f64 = 1.0;

pub(super) fn choose(session: &mut Session) {
    for name in session.outermost() {
        // Distribution is kept only where it lets something be tiled.
        let mut trial = session.clone();
        let names = separate(&mut trial, &name);
        let mut is_tiled = false;
        for band in bands(&trial).into_iter().filter(|band| band.len() > 1 && names.contains(&band[0])) {
            match tile_band(&mut trial, &band) {
                Ok(()) => is_tiled = true,
                Err(Refusal::NoIsl) => return,
                Err(refusal) => {
                    let text = format!("SICA on {}: {}", band.write(), refusal.describe());
                    let loc = trial.find(&band[0]).map_or(Loc::NONE, |site| site.stmt(&trial.program).loc);
                    [&mut trial, &mut *session]
                        .into_iter()
                        .for_each(|it| it.remark(Topic::Rejected, loc, &text));
                }
            }
        }
        if is_tiled {
            *session = trial;
        }
    }
}

fn tile_band(session: &mut Session, band: &[LoopName]) -> Outcome {
    let mut candidates = Vec::new();
    for name in band.iter().rev() {
        let counted = session.find(name)?.counted(&session.program).clone();
        let accesses = Accesses::along(counted.var, &counted.body);
        candidates.extend((!accesses.streams.is_empty()).then_some((accesses, name)));
    }
    candidates.sort_by_key(|(accesses, _)| accesses.strided);
    let mut refusal = Refusal::because("no loop has an access with a stride of 1");
    for (accesses, name) in candidates {
        let mut trial = session.clone();
        let size = accesses.tile_size(&session.program, &session.target.machine, session.isa(), RHO);
        match tile_along(&mut trial, band, name, size) {
            Ok(()) => {
                *session = trial;
                return Ok(());
            }
            Err(why) => refusal = why,
        }
    }
    Err(refusal)
}

fn tile_along(session: &mut Session, band: &[LoopName], vector: &LoopName, size: i64) -> Outcome {
    let order: Vec<LoopName> = band.iter().filter(|name| *name != vector).chain([vector]).cloned().collect();
    if order != band {
        session.apply(Interchange(order.clone()))?;
    }
    session.require_independent(&session.find(vector)?)?;
    let outer = (order[0].clone(), second_level(&session.target.machine));
    match session.apply(Tile(Named(vec![outer, (vector.clone(), size)]))) {
        // The interchange is worth having alone.
        Err(Refusal::Breaks(..)) if order != band => Ok(()),
        tiled => tiled.map(drop),
    }
}

/// The tile size of the outermost loop.
pub fn second_level(machine: &Machine) -> i64 {
    (machine.l2 / machine.l1).max(2) as i64
}

/// The distinct accesses of a group of statements that move with one loop.
pub struct Accesses {
    /// The buffer of each that moves by one element.
    streams: Vec<BufferId>,
    /// How many move in any other way.
    strided: usize,
}

impl Accesses {
    pub fn along(var: VarId, stmts: &[Stmt]) -> Accesses {
        let mut moving = distinct_accesses(stmts);
        moving.retain(|reference| reference.moves(var));
        moving.sort();
        moving.dedup_by(|a, b| a.is_at(b));
        let (streams, strided): (Vec<_>, Vec<_>) = moving.into_iter().partition(|own| own.is_along(var));
        Accesses { streams: streams.iter().map(|own| own.buffer).collect(), strided: strided.len() }
    }

    /// The iterations whose streams fill the share `rho` of L1, in whole registers.
    pub fn tile_size(&self, program: &Program, machine: &Machine, isa: Isa, rho: f64) -> i64 {
        let elements = self.streams.iter().map(|buffer| program[*buffer].element);
        let widest = elements.max_by_key(|element| element.bytes()).unwrap_or(Scalar::F32);
        let (capacity, lanes) = (machine.l1 / u64::from(widest.bytes()), isa.lanes(widest));
        let per_register = self.streams.len().max(1) as f64 * f64::from(lanes);
        ((rho * capacity as f64 / per_register) as i64).max(1) * i64::from(lanes)
    }
}
