//! Applies the steps that the user listed, and explains a refusal.

use super::{Refusal, Session};
use crate::analysis::dependence::Dependence;
use crate::diagnostic::{Diagnostic, Located, Result};
use crate::ir::{LoopName, VarId};
use crate::request::steps::{Distribute, NodeSplit, Reverse, Shift, Skew};
use crate::request::{Math, Step, Variant};

/// The largest skew or shift that is offered.
const LARGEST_OFFERED: i64 = 4;

/// Stops without an error at a step that needs a missing isl, since later ones build on it.
pub(super) fn apply_all(session: &mut Session, steps: &[Located<Step>]) -> Result<()> {
    session.budget = crate::analysis::isl::BUDGET;
    for Located { value: step, location } in steps {
        match session.apply(step.clone()) {
            Ok(_) => {}
            Err(Refusal::NoIsl) => break,
            Err(refusal) => {
                let mut error = refusal.to_diagnostic();
                error.message = format!("cannot apply `{step}`: {}", error.message);
                if let Refusal::Breaks(dependence, _) = &refusal {
                    error.help.extend(remedy(session, step, dependence));
                }
                return Err(Diagnostic { location: location.clone(), ..error }.into());
            }
        }
    }
    Ok(())
}

/// A change after which `step` is accepted.
fn remedy(session: &Session, step: &Step, dependence: &Dependence) -> Option<String> {
    let fast = Variant { math: Math::Fast, ..session.variant.clone() };
    let mut trial = session.clone();
    trial.variant = &fast;
    if dependence.is_reduction && trial.apply(step.clone()).is_ok() {
        return Some("this reorders a floating-point sum or product, which `math: fast` allows".to_owned());
    }
    let helps = |earlier: &Step| {
        let mut trial = session.clone();
        trial.apply(earlier.clone()).is_ok() && trial.apply(step.clone()).is_ok()
    };
    let earlier =
        candidates(session, dependence).into_iter().filter(|earlier| earlier != step).find(helps)?;
    Some(format!("it is legal after `{earlier}`"))
}

fn candidates(session: &Session, dependence: &Dependence) -> Vec<Step> {
    let name = |var: &VarId| LoopName::from(session.program[*var].name.as_str());
    let common: Vec<LoopName> = dependence.distances.iter().map(|(var, _)| name(var)).collect();
    let mut steps: Vec<Step> = Vec::new();
    for (at, (inner, distance)) in dependence.distances.iter().enumerate().skip(1) {
        if distance.least.is_none_or(|least| least < 0) {
            let skew = |by| Skew { target: name(inner), along: common[0].clone(), by }.into();
            steps.extend((1..=LARGEST_OFFERED).map(skew));
            steps.push(Reverse(common[at].clone()).into());
        }
    }
    if let Some(own) = dependence.sink.loops.get(common.len()) {
        steps.extend((1..=LARGEST_OFFERED).map(|by| Shift { target: name(own), by }.into()));
        steps.push(Reverse(name(own)).into());
    }
    steps.extend(
        common.iter().flat_map(|name| [Distribute(name.clone()).into(), NodeSplit(name.clone()).into()]),
    );
    steps
}
