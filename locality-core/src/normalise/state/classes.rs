//! Which memory outlives a call, and which of it a handle may have more than one of.
//!
//! An allocation that a constructor makes once is a block with a fixed number. Any other belongs
//! to a family, with all the others that the same field may point at.

use std::collections::{BTreeMap, BTreeSet};

use super::super::pointers::{Effect, PointsTo, Stored, touches};
use super::stored_by_all;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{
    Binding, BufferId, BufferKind, CType, Expr, ExprKind, Loc, Param, ParamKind, Program, Scalar, Statics,
    Stmt, StmtKind, rewrite_exprs, rewrite_stmts,
};
use crate::request::Duty;
use crate::rewrite::Renaming;

/// Blocks have the numbers of their buffers, and members those above.
const MOST_BUFFERS: usize = (1 << 16) - 1;

/// The name of the slice that numbers new members.
pub const COUNTER: &str = "self.next";

/// Allocations and slices that are one buffer to every function.
#[derive(Clone, Default)]
pub struct Class {
    sites: BTreeSet<BufferId>,
    /// The constructors that make it.
    makers: BTreeSet<usize>,
    pub is_family: bool,
    /// The scalars of the caller's slices that are in it.
    pub borrowed: BTreeSet<Scalar>,
}

/// A slice whose address is kept.
pub struct Borrow {
    pub function: usize,
    pub param: Param,
    pub site: BufferId,
}

pub struct Classes {
    /// Each by the buffer that stands for it.
    pub all: BTreeMap<BufferId, Class>,
    pub borrows: Vec<Borrow>,
}

fn address(buffer: BufferId) -> Expr {
    Expr::new(ExprKind::Address(buffer), Scalar::Pointer, Loc::NONE)
}

/// The statics, and all that pointers in them lead to.
fn reachable(program: &Program, statics: &Statics, stored: &Stored) -> BTreeSet<BufferId> {
    let (mut found, mut waiting) = (statics.buffers.clone(), Vec::from_iter(statics.buffers.iter().copied()));
    while let Some(holder) = waiting.pop() {
        let held = stored.get(&holder).into_iter().flatten().flat_map(|(_, held)| &held.buffers);
        waiting.extend(held.filter(|it| found.insert(**it) && program[**it].kind != BufferKind::Local));
    }
    found
}

impl Classes {
    pub fn of(programs: &[Program], duties: &[Duty], statics: &Statics) -> Result<Classes> {
        let mut stored = stored_by_all(programs);
        let kept = reachable(&programs[0], statics, &stored);
        let mut classes = Classes { all: BTreeMap::new(), borrows: Vec::new() };
        for (position, program) in programs.iter().enumerate() {
            let maker = (duties[position] == Duty::New).then_some(position);
            classes.add_borrows(program, position, maker, &kept)?;
            for (id, function) in program.functions.iter().enumerate() {
                classes.add_allocations(program, &function.body, maker.filter(|_| id == 0), &kept);
            }
        }
        // Once two structs are one, so are their fields.
        while classes.merge(&stored, statics) {
            let renamed = |program: &Program| {
                let (mut program, renaming) =
                    (program.clone(), Renaming::of_buffers(classes.representatives()));
                program.edit_bodies(|_, body| renaming.copy(&body));
                program
            };
            stored = stored_by_all(&Vec::from_iter(programs.iter().map(renamed)));
        }
        Ok(classes)
    }

    /// `maker` is the constructor that makes it, if that can happen only once.
    fn add(&mut self, site: BufferId, maker: Option<usize>) -> &mut Class {
        let class = self.all.entry(site).or_default();
        class.sites.insert(site);
        class.is_family |= maker.is_none_or(|maker| !class.makers.insert(maker));
        class
    }

    fn add_borrows(
        &mut self,
        program: &Program,
        function: usize,
        maker: Option<usize>,
        kept: &BTreeSet<BufferId>,
    ) -> Result<()> {
        let refusal = |message: String, help: &str| {
            let loc = program.body().iter().map(|stmt| stmt.loc).rfind(|loc| *loc != Loc::NONE);
            let message = format!("`{}` {message}", program.functions[0].name);
            Err(Diagnostic::error(&program.location(loc.unwrap_or(Loc::NONE)), message).help(help).into())
        };
        if program.buffers.len() > MOST_BUFFERS {
            return refusal("belongs to a handle that has too many arrays".to_owned(), "list fewer methods");
        }
        let buffers =
            program.params.iter().filter_map(|(param, binding)| Some((&param.name, binding.buffer()?)));
        let mirrors = program.mirrors.iter().map(|mirror| (&mirror.path, mirror.buffer));
        let compounds = &program.outline.compounds;
        for (name, site) in mirrors.chain(buffers).filter(|(_, buffer)| kept.contains(buffer)) {
            if compounds.iter().any(|it| it.name == *name || it.shape.leaves(&it.name).contains(name)) {
                let help = "call it from a short C function that takes each buffer as a parameter of its own";
                return refusal(
                    format!("keeps the address of `{name}`, which is or lies in a struct or table of Rust's"),
                    help,
                );
            }
            self.add(site, maker).borrowed.insert(program[site].element);
            let params = program.params.iter().filter(|(param, _)| param.name == *name);
            self.borrows.extend(params.map(|(param, _)| Borrow { function, param: param.clone(), site }));
        }
        Ok(())
    }

    fn add_allocations(
        &mut self,
        program: &Program,
        block: &[Stmt],
        maker: Option<usize>,
        kept: &BTreeSet<BufferId>,
    ) {
        for stmt in block {
            if let StmtKind::Allocate { buffer, .. } = stmt.kind
                && program[buffer].kind == BufferKind::Heap
                && kept.contains(&buffer)
            {
                self.add(buffer, maker);
            }
            let maker = maker.filter(|_| !stmt.is_loop());
            stmt.blocks().into_iter().for_each(|inner| self.add_allocations(program, inner, maker, kept));
        }
    }

    /// Joins what one field may point at, where that is a family anyway or where only one of them can
    /// exist. Returns whether it joined any.
    fn merge(&mut self, stored: &Stored, statics: &Statics) -> bool {
        let before = self.all.len();
        let cells = stored
            .iter()
            .filter(|(holder, _)| self.all.contains_key(holder))
            .flat_map(|(_, cells)| cells.values());
        for held in Vec::from_iter(cells) {
            let is_held = |(id, class): &(&BufferId, &Class)| {
                !class.sites.is_disjoint(&held.buffers) && !statics.buffers.contains(id)
            };
            let mut ids: Vec<BufferId> = self.all.iter().filter(is_held).map(|(id, _)| *id).collect();
            let is_family = ids.iter().any(|id| self.all[id].is_family);
            while let Some(id) = ids.pop() {
                let own = &self.all[&id];
                let excludes =
                    |other: &Class| other.makers.is_disjoint(&own.makers) && other.borrowed == own.borrowed;
                if let Some(into) = ids.iter().find(|other| is_family || excludes(&self.all[other])) {
                    let own = self.all.remove(&id).unwrap_or_default();
                    let into = self.all.entry(*into).or_default();
                    into.sites.extend(own.sites);
                    into.makers.extend(own.makers);
                    into.borrowed.extend(own.borrowed);
                    into.is_family = is_family;
                }
            }
        }
        self.all.len() < before
    }

    pub fn representatives(&self) -> BTreeMap<BufferId, BufferId> {
        self.all.iter().flat_map(|(id, class)| class.sites.iter().map(|site| (*site, *id))).collect()
    }

    /// Puts each class in the place of its sites. The address of a member comes with its number.
    pub fn apply(&self, function: usize, program: &mut Program) {
        let (families, classes): (BTreeMap<_, _>, _) =
            self.representatives().into_iter().partition(|(_, id)| self.all[id].is_family);
        let mut members: BTreeMap<BufferId, Expr> = BTreeMap::new();
        let member = |site: BufferId, number: Expr| {
            Expr::new(ExprKind::Member(address(families[&site]), number), Scalar::Pointer, Loc::NONE)
        };
        for borrow in self.borrows.iter().filter(|borrow| borrow.function == function) {
            let at = program
                .params
                .iter()
                .position(|(param, _)| *param == borrow.param)
                .expect("it is a parameter");
            if let Some(class) = classes.get(&borrow.site) {
                program.params[at].1 = Binding::Buffer(*class);
                continue;
            }
            let number = program.new_var(&borrow.param.name, Scalar::U32);
            program.params[at].0.kind = ParamKind::Value(CType::Scalar(Scalar::U32));
            program.params[at].1 = Binding::Var(number);
            let number = program.read(number).cast(Scalar::I64);
            let is_absent = number.clone().equals(Expr::long(0));
            members.insert(
                borrow.site,
                Expr::select(is_absent, Expr::zero(Scalar::Pointer), member(borrow.site, number)),
            );
        }
        let counter = program.new_buffer(COUNTER, Scalar::I64, BufferKind::Slice);
        let renaming = Renaming::of_buffers(classes);
        program.edit_bodies(|program, body| {
            let mut body = rewrite_stmts(renaming.copy(&body), &mut |mut stmt, out| {
                if let StmtKind::Allocate { buffer, .. } = &mut stmt.kind
                    && let Some(family) = families.get(buffer)
                {
                    let next = Expr::new(ExprKind::Deref(address(counter)), Scalar::I64, stmt.loc);
                    let number = program.define("member", next, stmt.loc, out);
                    let value = number.clone() + Expr::long(1);
                    out.push(StmtKind::StoreThrough { pointer: address(counter), value }.at(stmt.loc));
                    members.insert(*buffer, member(*buffer, number));
                    *buffer = *family;
                }
                out.push(stmt);
            });
            rewrite_exprs(&mut body, &mut |part| match part.kind() {
                ExprKind::Address(site) => members.get(site).cloned(),
                _ => None,
            });
            body
        });
        let kind = ParamKind::Slice { element: CType::Scalar(Scalar::I64), written: true, optional: false };
        program.params.push((Param { name: COUNTER.to_owned(), kind }, Binding::Buffer(counter)));
        for (id, class) in &self.all {
            program[*id].kind = if class.is_family { BufferKind::Family } else { BufferKind::Kept };
        }
    }

    /// The classes that any function may store to.
    pub fn written(&self, programs: &[Program], stored: &Stored) -> BTreeSet<BufferId> {
        let mut written = BTreeSet::new();
        for program in programs.iter().filter(|_| !self.borrows.is_empty()) {
            let points_to = PointsTo::of_program(program, stored);
            let all = program.functions.iter().flat_map(|function| touches(&function.body, &points_to));
            written
                .extend(all.filter(|touch| touch.effect == Effect::Write).flat_map(|touch| touch.at.buffers));
        }
        written
    }
}
