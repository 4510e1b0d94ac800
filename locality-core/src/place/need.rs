//! Which buffers must be staged to keep the meaning of their transforms.

use crate::analysis::dependence::hazard;
use crate::analysis::facts::Facts;
use crate::analysis::uses::{Use, uses, uses_in};
use crate::diagnostic::Diagnostic;
use crate::ir::{
    BufferId, Expr, ExprKind, Loc, LoopMode, Program, Stmt, StmtKind, rewrite_exprs, rewrite_stmts,
};
use crate::mapping::{Path, Step, View, Viewed, Views};

/// Why a buffer cannot be fused.
#[derive(Clone)]
pub struct Need {
    pub reason: String,
    /// The store, and the access that may follow it.
    pub accesses: Option<(Loc, Loc)>,
}

impl Need {
    fn new(reason: String, accesses: Option<(&Stmt, &Stmt)>) -> Need {
        Need { reason, accesses: accesses.map(|(store, later)| (store.loc, later.loc)) }
    }

    /// The error for `strategy: fuse`.
    pub fn refusal(&self, program: &Program, viewed: &Viewed) -> Diagnostic {
        let name = &program[viewed.buffer].name;
        let message = format!("`strategy: fuse` cannot keep the meaning of `{name}`: {}", self.reason);
        let mut error = Diagnostic::error(&viewed.location, message).token(name);
        if let Some((store, later)) = self.accesses {
            error = error.related(&program.location(store), "this store");
            error =
                error.related(&program.location(later), "may come before this access to the same element");
        }
        error.help("`strategy: auto` copies through scratch memory where that is needed, and `scratch: true` keeps that memory between calls")
    }
}

/// What the buffer's own transforms need.
pub fn own(program: &Program, viewed: &Viewed) -> Option<Need> {
    if viewed.stores_whole_elements() {
        return Some(Need::new("a complex scale needs both parts of each element at once".to_owned(), None));
    }
    if !viewed.is_written() || viewed.round_trips() {
        return None;
    }
    let sites = uses(program, viewed.buffer);
    if let Some(found) = hazard::find(&sites, &|site| !site.is_store) {
        return Some(Need::new(
            "the kernel reads what it wrote, which the view would change".to_owned(),
            Some(found),
        ));
    }
    let reads_elsewhere = viewed.stack.iter().any(View::reads_elsewhere);
    if viewed.is_read() && reads_elsewhere && !reads_come_first(&sites) {
        return Some(Need::new("its reads and its writes go to different places".to_owned(), None));
    }
    let found = hazard::find(&sites, &|site| site.is_store).filter(|_| viewed.accumulates());
    found.map(|found| {
        Need::new("the kernel writes an element twice, and `write` reads it".to_owned(), Some(found))
    })
}

/// What it needs that a schedule keeps partial results in a buffer which the kernel only writes.
pub fn scheduled(program: &Program, viewed: &Viewed) -> Option<Need> {
    let is_read_back = !viewed.is_read() && uses(program, viewed.buffer).iter().any(|site| !site.is_store);
    is_read_back.then(|| Need::new("the reordered loops read back what they wrote".to_owned(), None))
}

/// Whether every load is over before the first store.
fn reads_come_first(sites: &[Use]) -> bool {
    let first_store = sites.iter().position(|site| site.is_store).unwrap_or(sites.len());
    let (before, after) = sites.split_at(first_store);
    let outermost = |site: &Use| site.loops.first().map(|counted| counted.map(std::ptr::from_ref));
    let share_a_loop = before
        .last()
        .zip(after.first())
        .is_some_and(|(load, store)| outermost(load).is_some() && outermost(load) == outermost(store));
    let recurses = sites.iter().any(|site| site.loops.first().is_some_and(Option::is_none));
    !share_a_loop && !recurses && after.iter().all(|site| site.is_store)
}

/// The name of an `in_place` pair that the kernel writes, if `source` is the other.
pub fn destination<'a>(views: &'a Views, source: &Viewed) -> Option<&'a Viewed> {
    views.of(source.partner?).filter(|partner| partner.is_written() && source.is_read())
}

/// What it needs that `source` is read as it was before the stores to `destination`.
pub fn in_place(program: &Program, source: &Viewed, destination: &Viewed) -> Option<Need> {
    let reason = format!(
        "it shares its slice with `{}`, which may be written first",
        program[destination.buffer].name
    );
    let merged = merged(program, source.buffer, destination.buffer);
    let sites = uses(&merged, destination.buffer);
    let is_source = |site: &Use| !site.is_store;
    match relation(source, destination) {
        Relation::Apart => None,
        Relation::Same => hazard::find(&sites, &is_source).map(|found| Need::new(reason, Some(found))),
        Relation::Unknown => (!reads_come_first(&sites)).then(|| Need::new(reason, None)),
    }
}

/// Takes back the claim that a loop's iterations are independent, where one overwrites what an
/// earlier one read through the other name of an `in_place` pair.
pub fn keep_in_order(program: &mut Program, source: &Viewed, destination: &Viewed) {
    let merged = merged(program, source.buffer, destination.buffer);
    if relation(source, destination) != Relation::Same
        || !hazard::overwrites_earlier_loads(&uses(&merged, destination.buffer))
    {
        return;
    }
    program.edit_bodies(|program, body| {
        rewrite_stmts(body, &mut |mut stmt, out| {
            if let StmtKind::For(counted) = &mut stmt.kind {
                let has = |viewed: &Viewed| {
                    !uses_in(program, &counted.body, viewed.buffer, &Facts::default()).is_empty()
                };
                if has(source) && has(destination) {
                    (counted.independent, counted.mode) = (false, LoopMode::Plain);
                }
            }
            out.push(stmt);
        })
    });
}

/// The program with its loads of `source` made loads of `destination`, and those of `destination`
/// itself made loads of `source`, which no longer count.
fn merged(program: &Program, source: BufferId, destination: BufferId) -> Program {
    let mut merged = program.clone();
    let swapped = |buffer: BufferId| match buffer {
        _ if program.may_alias(buffer, source) => Some(destination),
        _ => (buffer == destination).then_some(source),
    };
    for function in &mut merged.functions {
        rewrite_exprs(&mut function.body, &mut |expr| match expr.kind() {
            ExprKind::Load(buffer, at) => {
                swapped(*buffer).map(|other| Expr::load(other, at.clone(), expr.ty(), expr.loc()))
            }
            _ => None,
        });
    }
    merged
}

/// How the elements that one name reads lie to those that the other writes.
#[derive(PartialEq)]
pub enum Relation {
    /// They are different channels of one image.
    Apart,
    /// Only equal indices can reach one element.
    Same,
    Unknown,
}

pub fn relation(source: &Viewed, destination: &Viewed) -> Relation {
    let path = |viewed: &Viewed, is_read: bool| {
        let mut paths = viewed.stack.iter().map(|view| {
            let side = if is_read { view.read.as_ref()? } else { view.write.as_ref()? };
            let mut own = side
                .reaches
                .iter()
                .filter(|reach| reach.buffer == Some(view.memory))
                .map(|reach| &reach.path);
            let first = own.next().filter(|_| !view.checked)?;
            own.all(|other| other == first).then(|| first.steps.clone())
        });
        paths.try_fold(Path::default(), |mut all, steps| {
            all.steps.extend(steps?);
            Some(all)
        })
    };
    let (Some(mut read), Some(mut written)) = (path(source, true), path(destination, false)) else {
        return Relation::Unknown;
    };
    if read == written {
        return Relation::Same;
    }
    let channel = |path: &mut Path| match path.steps.pop_if(|step| matches!(step, Step::Offset(_))) {
        Some(Step::Offset(offset)) => offset.value.as_int(),
        _ => Some(0),
    };
    let distance = channel(&mut read).zip(channel(&mut written)).map(|(a, b)| a - b);
    let spacing = |path: &Path| match path.steps.last()? {
        Step::Stride(stride) => stride.value.as_int(),
        Step::Grid(grid) => grid.stride.value.as_int().filter(|_| grid.pitch_in_strides),
        _ => None,
    };
    match (distance, spacing(&read), spacing(&written)) {
        (Some(distance), Some(a), Some(b)) if a == b && a != 0 && distance % a != 0 => Relation::Apart,
        _ => Relation::Unknown,
    }
}
