//! When each stage runs each of its rows, or its columns.
//!
//! Time goes in ticks. In tick `t` a stage runs `rate` iterations from `rate * t + lead`. Its lead
//! is the least by which it has finished with every row before a later stage comes to that row.

use std::collections::BTreeMap;

use crate::analysis::facts::floor_div;
use crate::analysis::poly::{Poly, gcd};
use crate::schedule::frames::{Axis, Plane, Prover, Reach, Stages};
use crate::schedule::{Outcome, Refusal, Session};

/// The rate from which the others are found. It can be halved six times, and more.
const FIRST_RATE: i128 = 64 * 27 * 5;
const MOST_RATE: i128 = 64;

/// A window with more rows than this in an ordinary call is most of the frame.
const USUAL_MOST_ROWS: i128 = 400;

/// A call with a longer filter is left to the general version. That keeps all sums far from overflow.
const MOST_ROWS: i128 = 1 << 16;

const MOST_LEAD: i128 = 1 << 36;

#[derive(Clone, Default)]
pub struct Pace {
    pub rate: i128,
    pub lead: Poly,
    /// For how many ticks before a band or strip begins the stage must run.
    pub overlap: Poly,
}

/// In tick `t`, all accesses lie from `rate * t + low` to `rate * t + high`.
#[derive(Clone)]
pub struct Window {
    pub rate: i128,
    pub low: Poly,
    pub high: Poly,
}

/// The accesses of one stage to one plane that have the same reach.
#[derive(PartialEq)]
struct Link {
    stage: usize,
    plane: usize,
    is_store: bool,
    reach: Reach,
}

pub struct Timing {
    /// For each stage.
    pub paces: Vec<Pace>,
    /// For each plane.
    pub windows: Vec<Window>,
    links: Vec<Link>,
}

impl Window {
    pub fn length(&self) -> Poly {
        self.high.clone() - self.low.clone() + 1
    }
}

impl Timing {
    /// The slowest stage takes `unit` iterations in a tick.
    pub fn new(
        session: &Session,
        stages: &Stages,
        planes: &[Plane],
        axis: Axis,
        unit: i64,
        prover: &mut Prover,
    ) -> Outcome<Timing> {
        let links = links(session, stages, planes, axis, prover)?;
        if !links.iter().any(|a| links.iter().any(|b| a.plane == b.plane && a.stage != b.stage)) {
            return Err(Refusal::because("no stage uses what another writes"));
        }
        let rates = rates(stages.list.len(), &links)
            .ok_or_else(|| Refusal::because("the stages go through a frame at different speeds"))?;
        let paces = rates.into_iter().map(|rate| Pace { rate: rate * i128::from(unit), ..Pace::default() });
        let mut timing = Timing { paces: paces.collect(), windows: Vec::new(), links };
        timing.align(prover);
        for stage in (0..stages.list.len()).rev() {
            if let Some(lead) =
                prover.greatest(timing.conflicts(stage).map(|(own, later)| timing.lead(own, later)))
            {
                timing.paces[stage].lead = lead;
            }
        }
        for (at, plane) in planes.iter().enumerate() {
            let window = timing.joined(|link| link.plane == at, prover);
            let is_short =
                prover.usual_value(&window.length().to_expr()).is_some_and(|it| it <= USUAL_MOST_ROWS);
            if !is_short || !prover.assumes(&(-window.length() + MOST_ROWS)) {
                let name = &session.program[plane.buffer].name;
                return Err(Refusal::because(format!("too much of `{name}` is in use at once")));
            }
            timing.windows.push(window);
        }
        let mut is_bounded =
            |lead: &Poly| [1, -1].into_iter().all(|sign| prover.assumes(&(lead.clone() * sign + MOST_LEAD)));
        match timing.paces.iter().all(|pace| is_bounded(&pace.lead)) {
            true => Ok(timing),
            false => {
                Err(Refusal::because("how far one stage must run ahead does not follow from the arguments"))
            }
        }
    }

    /// Gives a lead to each stage that counts from far down a frame, as one for the last rows does.
    fn align(&mut self, prover: &Prover) {
        let mut placed = vec![false; self.paces.len()];
        while let Some(unplaced) = placed.iter().position(|is_placed| !is_placed) {
            let known =
                |own: &Link| self.links.iter().find(|other| other.plane == own.plane && placed[other.stage]);
            let mut open = self.links.iter().filter(|own| !placed[own.stage]);
            let next = open.find_map(|own| Some((own.stage, self.lead(own, known(own)?))));
            let (stage, lead) = next.unwrap_or((unplaced, Poly::default()));
            if prover.usual_value(&lead.to_expr()).is_some_and(|rows| rows.abs() > USUAL_MOST_ROWS / 4) {
                self.paces[stage].lead = lead;
            }
            placed[stage] = true;
        }
    }

    /// The links of a stage, each with those of later stages that it must come before.
    fn conflicts(&self, stage: usize) -> impl Iterator<Item = (&Link, &Link)> {
        let own = self.links.iter().filter(move |link| link.stage == stage);
        let pairs = own.flat_map(|own| self.links.iter().map(move |later| (own, later)));
        pairs.filter(|(a, b)| a.stage < b.stage && a.plane == b.plane && (a.is_store || b.is_store))
    }

    /// The lead at which `own` starts its next tick past all that `later` reaches in this one.
    fn lead(&self, own: &Link, later: &Link) -> Poly {
        let (Reach { times, over, low, .. }, reached) = (&own.reach, self.window(later));
        floor_div(&((reached.high - reached.rate) * *over - low.clone() + *times), &Poly::constant(*times))
    }

    fn window(&self, link: &Link) -> Window {
        let (Pace { rate, lead, .. }, Reach { times, over, low, high }) =
            (&self.paces[link.stage], &link.reach);
        let divided = |dividend: Poly| match over {
            1 => dividend,
            _ => floor_div(&dividend, &Poly::constant(*over)),
        };
        Window {
            rate: rate * times / over,
            low: divided(lead.clone() * *times + low.clone() + (over - 1)),
            high: divided((lead.clone() + (rate - 1)) * *times + high.clone()),
        }
    }

    /// One window around some links to one plane.
    fn joined(&self, is_chosen: impl Fn(&Link) -> bool, prover: &Prover) -> Window {
        let windows: Vec<Window> =
            self.links.iter().filter(|link| is_chosen(link)).map(|it| self.window(it)).collect();
        Window {
            rate: windows[0].rate,
            low: prover.least(windows.iter().map(|it| it.low.clone())).unwrap_or_default(),
            high: prover.greatest(windows.iter().map(|it| it.high.clone())).unwrap_or_default(),
        }
    }

    /// Finds how early each stage must start for a run of ticks to stand alone. Only stages that
    /// write nothing but rings may run a tick twice.
    pub fn with_overlap(
        mut self,
        session: &Session,
        planes: &[Plane],
        is_folded: &[bool],
        prover: &mut Prover,
    ) -> Outcome<Timing> {
        for stage in (0..self.paces.len()).rev() {
            let flows = self.conflicts(stage).filter(|(own, later)| own.is_store && !later.is_store);
            let early = |(own, later): (&Link, &Link)| {
                let (written, read) = (self.window(own), self.window(later));
                floor_div(&(written.high - read.low), &Poly::constant(read.rate))
                    + self.paces[later.stage].overlap.clone()
            };
            let overlap = prover.greatest(flows.map(early).chain([Poly::default()]));
            self.paces[stage].overlap = overlap.unwrap_or_default();
        }
        let is_one_tick =
            |window: Window| window.length().as_constant().is_some_and(|rows| rows <= window.rate);
        let stands_alone = |link: &&Link| match is_folded[link.plane] {
            true => {
                let is_own = |other: &Link| (other.stage, other.plane) == (link.stage, link.plane);
                let is_updated =
                    self.links.iter().any(|other| is_own(other) && other.is_store != link.is_store);
                !is_updated || is_one_tick(self.joined(is_own, prover))
            }
            false => {
                self.paces[link.stage].overlap.is_zero() && is_one_tick(self.windows[link.plane].clone())
            }
        };
        if let Some(link) = self.links.iter().find(|link| !stands_alone(link)) {
            let name = &session.program[planes[link.plane].buffer].name;
            return Err(Refusal::because(format!("neighbouring bands or strips would meet in `{name}`")));
        }
        Ok(self)
    }
}

fn links(
    session: &Session,
    stages: &Stages,
    planes: &[Plane],
    axis: Axis,
    prover: &mut Prover,
) -> Outcome<Vec<Link>> {
    let mut links = Vec::new();
    for (plane, cell) in
        planes.iter().enumerate().flat_map(|(at, it)| it.cells.iter().map(move |cell| (at, cell)))
    {
        let (touch, program) = (cell.touch, &session.program);
        let reach = Reach::of(stages, cell, axis, prover).ok_or_else(|| {
            let (name, offset) = (&program[touch.access.buffer].name, program.show(&touch.access.offset));
            let kind = if axis == Axis::Rows { "row" } else { "column" };
            session.refuse(
                format!("`{name}[{offset}]` does not stay near the {kind} that its loop is at"),
                touch.loc,
                "here",
            )
        })?;
        let link = Link { stage: touch.stage, plane, is_store: touch.access.is_store, reach };
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(links)
}

/// The least whole rates at which all stages move through each plane together.
fn rates(stages: usize, links: &[Link]) -> Option<Vec<i128>> {
    let (mut of_stage, mut of_plane) = (BTreeMap::<usize, i128>::new(), BTreeMap::<usize, i128>::new());
    for stage in 0..stages {
        of_stage.entry(stage).or_insert(FIRST_RATE);
        let mut known = 0;
        while std::mem::replace(&mut known, of_stage.len() + of_plane.len()) < known {
            for Link { stage, plane, reach, .. } in links {
                if let Some(rate) = of_stage.get(stage).filter(|rate| **rate <= FIRST_RATE * MOST_RATE) {
                    of_plane.entry(*plane).or_insert(rate * reach.times / reach.over);
                } else if let Some(rate) = of_plane.get(plane) {
                    of_stage.entry(*stage).or_insert(rate * reach.over / reach.times);
                }
            }
        }
    }
    let agrees = |it: &Link| {
        of_plane
            .get(&it.plane)
            .is_some_and(|rate| rate * it.reach.over == of_stage[&it.stage] * it.reach.times)
    };
    let all = || of_stage.values().chain(of_plane.values()).copied();
    let unit = all().fold(0, gcd);
    let is_usable = links.iter().all(agrees) && all().all(|rate| (1..=MOST_RATE * unit).contains(&rate));
    is_usable.then(|| of_stage.values().map(|rate| rate / unit).collect())
}
