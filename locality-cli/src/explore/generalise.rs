//! From the order of one instance to `loops:` steps, which the dependence test judges for all sizes.

use locality_core::analysis::interpret::Arguments;
use locality_core::ir::{LoopName, Site};
use locality_core::request::steps::{Affine, Interchange, Reverse, StripMine};
use locality_core::request::{Formula, Named, Part, Step};
use locality_core::schedule::Session;

use super::affine::{Key, Plan};
use super::instance::Instance;

/// The steps that give `order`, as lines of YAML, or why there are none.
pub fn generalise(
    session: &Session,
    instance: &Instance,
    arguments: &Arguments,
    order: &[usize],
) -> Result<Vec<String>, String> {
    if order.is_sorted() {
        return Ok(Vec::new());
    }
    let not_affine = || "it does not sort the statements by their indices".to_owned();
    let plan = Plan::of(instance, order).ok_or_else(not_affine)?;
    let mut outcome = Err(not_affine());
    for steps in [nest_steps(instance, &plan), affine_step(instance, &plan)].into_iter().flatten() {
        let mut trial = session.clone();
        let applied = steps.iter().try_for_each(|step| trial.apply(step.clone()).map(drop));
        match applied {
            Err(refusal) => outcome = Err(refusal.describe()),
            Ok(()) if has_order(&trial, instance, arguments, order) => {
                return Ok(steps.iter().map(Step::to_string).collect());
            }
            Ok(()) => {}
        }
    }
    outcome
}

/// Whether the changed kernel touches the original's arrays as `order` does.
fn has_order(changed: &Session, instance: &Instance, arguments: &Arguments, order: &[usize]) -> bool {
    let touched = |of: &Instance, order: &[usize]| -> Vec<_> {
        let elements = order.iter().flat_map(|statement| of.statements[*statement].elements.iter().copied());
        elements.filter(|(buffer, _)| (buffer.0 as usize) < instance.program.buffers.len()).collect()
    };
    Instance::unroll(&changed.program, arguments, false)
        .is_ok_and(|new| touched(&new, &new.source_order()) == touched(instance, order))
}

/// For a perfect nest that stays one: strips, reversals and an interchange.
fn nest_steps(instance: &Instance, mut plan: &Plan) -> Option<Vec<Step>> {
    let loops = &instance.operations.first()?.loops;
    let name = |key: &Key| {
        let suffix = if key.tile > 1 { ".tile" } else { "" };
        LoopName::from(format!("{}{suffix}", instance.program[loops[key.depth]].name).as_str())
    };
    let mut keys = Vec::new();
    while let Plan::Loop(key, body) = plan {
        keys.push(*key);
        plan = body;
    }
    instance.operations.iter().all(|operation| operation.loops == *loops).then_some(())?;
    let strips = keys.iter().filter(|key| key.tile > 1);
    let mut steps: Vec<Step> =
        strips.map(|key| StripMine { target: name(&Key { tile: 1, ..*key }), by: key.tile }.into()).collect();
    if !keys.is_sorted_by_key(|key| (key.depth, -key.tile)) {
        steps.push(Interchange(keys.iter().map(name).collect()).into());
    }
    steps.extend(keys.iter().filter(|key| key.is_reversed).map(|key| Reverse(name(key)).into()));
    Some(steps)
}

/// For any plan: a schedule for each statement.
fn affine_step(instance: &Instance, plan: &Plan) -> Option<Vec<Step>> {
    let mut schedules = Vec::new();
    add_schedules(instance, plan, &[], &mut schedules)?;
    Some(vec![Affine(Named(schedules)).into()])
}

/// `outer` has a key for each loop around `plan`, and a position for each sequence.
fn add_schedules(
    instance: &Instance,
    plan: &Plan,
    outer: &[Result<Key, usize>],
    out: &mut Vec<(Part, Vec<Formula>)>,
) -> Option<()> {
    let within = |entry: Result<Key, usize>| [outer, &[entry]].concat();
    let operation = match plan {
        Plan::Loop(key, body) => return add_schedules(instance, body, &within(Ok(*key)), out),
        Plan::Sequence(parts) => {
            return parts
                .iter()
                .enumerate()
                .try_for_each(|(at, part)| add_schedules(instance, part, &within(Err(at)), out));
        }
        Plan::Operation(operation) => &instance.operations[*operation],
    };
    let program = instance.program;
    let formula = |entry: &Result<Key, usize>| match *entry {
        Err(position) => Formula::from(position as i64),
        Ok(Key { depth, tile, is_reversed }) => {
            let name = Formula::name(&program[operation.loops[depth]].name);
            let key = if tile == 1 { name } else { name / tile };
            if is_reversed { Formula::Negative(key.into()) } else { key }
        }
    };
    let site =
        Site::everything(program).search(program, &|stmt| std::ptr::eq(stmt, operation.start)).pop()?;
    let (around, _) = site.ancestors().rfind(|(outer, _)| outer.as_loop(program).is_some())?;
    let (name, body) = (around.name(program), around.body(program));
    let first = body.each().position(|stmt| stmt.holds(&site))? + 1;
    let parts = match operation.stmts.len() {
        count if count == body.range().len() => vec![Part::body(&name)],
        count => {
            (first..first + count).map(|number| Part { of: name.clone(), statement: Some(number) }).collect()
        }
    };
    out.extend(parts.into_iter().map(|part| (part, outer.iter().map(formula).collect())));
    Some(())
}
