//! Keeps the names of loops distinct.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{LoopName, Program, Scalar, Site, VarId, substitute};

/// Of the loops with one name, the first with the highest rank keeps it. The others get a variable
/// of their own, with a number in its name.
pub(super) fn name_loops<Rank: Ord>(program: &mut Program, rank: &dyn Fn(&Program, &Site) -> Rank) {
    let loops = Site::everything(program).loops(program);
    let mut keepers: BTreeMap<LoopName, (Rank, &Site)> = BTreeMap::new();
    for site in &loops {
        let own = rank(program, site);
        if keepers.get(&site.name(program)).is_none_or(|(best, _)| own > *best) {
            keepers.insert(site.name(program), (own, site));
        }
    }
    for site in &loops {
        if keepers[&site.name(program)].1 != site {
            let var = program.new_var(unused_name(program, &site.name(program)), Scalar::Index);
            let value = program.read(var);
            let counted = site.counted_mut(program);
            substitute(&mut counted.body, std::mem::replace(&mut counted.var, var), &value);
        }
    }
}

/// `j.2` for `j`, and so on. The name of a loop that is gone is not used again.
fn unused_name(program: &Program, name: &str) -> String {
    let stem =
        name.rsplit_once('.').filter(|(_, last)| last.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem);
    let taken: BTreeSet<&str> =
        program.vars.iter().map(|var| var.name.as_str()).filter(|name| name.starts_with(stem)).collect();
    (2..)
        .map(|number| format!("{stem}.{number}"))
        .find(|name| !taken.contains(name.as_str()))
        .unwrap_or_default()
}

/// A variable for a new loop, with this name unless a variable has it.
pub(super) fn new_counter(program: &mut Program, name: &str) -> VarId {
    let is_taken = program.vars.iter().any(|var| var.name == name);
    program.new_var(if is_taken { unused_name(program, name) } else { name.to_owned() }, Scalar::Index)
}
