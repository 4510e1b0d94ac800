//! Whether an access can reach an element that a store has already reached.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::bounds::Hull;
use crate::analysis::poly::Poly;
use crate::analysis::uses::Use;
use crate::ir::{Expr, For, Stmt};

/// Past this many pairs of accesses, the answer is yes.
const MOST_PAIRS: usize = 4096;

/// A store, and an access for which `is_later` holds that may reach one of its elements after it.
/// `sites` are in program order.
pub fn find<'a>(sites: &[Use<'a>], is_later: &dyn Fn(&Use) -> bool) -> Option<(&'a Stmt, &'a Stmt)> {
    let is_constant = |site: &Use| {
        site.loops.is_empty() && site.offset.as_ref().is_some_and(|at| at.as_constant().is_some())
    };
    if sites.iter().all(is_constant) {
        return in_straight_line(sites, is_later);
    }
    let stores = sites.iter().enumerate().filter(|(_, site)| site.is_store);
    let later = sites.iter().enumerate().filter(|(_, site)| is_later(site));
    let pairs = stores.flat_map(|store| later.clone().map(move |access| (store, access)));
    pairs.enumerate().find_map(|(count, ((first, store), (second, access)))| {
        (count >= MOST_PAIRS || may_follow(store, access, first < second))
            .then_some((store.stmt, access.stmt))
    })
}

/// Whether a store may reach an element that an earlier iteration of some loop has loaded.
pub fn overwrites_earlier_loads(sites: &[Use]) -> bool {
    let (stores, loads): (Vec<&Use>, Vec<&Use>) =
        sites.iter().filter(|site| !site.loops.is_empty()).partition(|site| site.is_store);
    stores.len() * loads.len() > MOST_PAIRS
        || loads.iter().any(|load| stores.iter().any(|store| may_follow(load, store, false)))
}

fn in_straight_line<'a>(sites: &[Use<'a>], is_later: &dyn Fn(&Use) -> bool) -> Option<(&'a Stmt, &'a Stmt)> {
    let mut stored = BTreeMap::new();
    for site in sites {
        let first = site.offset.as_ref().map_or(0, Poly::constant_term);
        for offset in first..first + i128::from(site.lanes) {
            if let Some(&store) = stored.get(&offset).filter(|_| is_later(site)) {
                return Some((store, site.stmt));
            }
            if site.is_store {
                stored.insert(offset, site.stmt);
            }
        }
    }
    None
}

fn may_follow(store: &Use, access: &Use, is_written_first: bool) -> bool {
    let same = |(a, b): &(&Option<&For>, &Option<&For>)| match (a, b) {
        (Some(a), Some(b)) => std::ptr::eq(*a, *b),
        // Two such loops cannot be told apart.
        (a, b) => a.is_none() && b.is_none(),
    };
    let shared: Vec<Option<&For>> =
        store.loops.iter().zip(&access.loops).take_while(same).map(|(own, _)| *own).collect();
    let is_carried = |(depth, counted): (usize, &Option<&For>)| {
        !counted.is_some_and(|counted| moves_on(store, access, counted, depth))
    };
    shared.iter().enumerate().any(is_carried) || (is_written_first && !are_apart(store, access, shared.len()))
}

/// Both hulls, if they keep their value between the two accesses.
fn hulls(store: &Use, access: &Use, depth: usize) -> Option<(Hull, Hull)> {
    let outer: BTreeSet<_> = store.loops[..depth].iter().flatten().map(|counted| counted.var).collect();
    let is_fixed = |atom: &Expr| {
        store.facts.is_stable(atom)
            && !atom.contains(&mut |part| {
                part.as_var().is_some_and(|var| !outer.contains(&var)) && !store.facts.is_known_at_entry(part)
            })
    };
    let of =
        |site: &Use| site.hull(depth).filter(|hull| hull.low.atoms().chain(hull.high.atoms()).all(is_fixed));
    Some((of(store)?, of(access)?))
}

fn are_apart(store: &Use, access: &Use, depth: usize) -> bool {
    hulls(store, access, depth).is_some_and(|(stored, reached)| {
        store.facts.proves(&(reached.low - stored.high - 1))
            || store.facts.proves(&(stored.low - reached.high - 1))
    })
}

/// Whether later iterations of a loop stay clear of what one iteration stores.
fn moves_on(store: &Use, access: &Use, counted: &For, depth: usize) -> bool {
    let Some((stored, reached)) = hulls(store, access, depth + 1) else {
        return false;
    };
    let is_ahead = |edge: Poly, behind: Poly| {
        edge.linear_in(counted.var).is_some_and(|(slope, _)| {
            let next = edge.clone() + slope.clone() * i128::from(counted.step);
            store.facts.proves(&slope) && store.facts.proves(&(next - behind - 1))
        })
    };
    is_ahead(reached.low, stored.high) || is_ahead(-reached.high, -stored.low)
}
