//! The parameters through which a function gets at the state of its handle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::super::pointers::{Effect, Holder, Inheritance, PointsTo, Stored, Touch, touches};
use super::classes::{COUNTER, Classes};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{
    Argument, Binding, BufferId, BufferKind, CType, Cell, Expr, ExprKind, FunctionId, Keep, Loc, Param,
    ParamKind, Program, Scalar, State, StmtKind, Supply, read_vars, walk_exprs, walk_stmts,
};

pub struct Supplier<'a> {
    classes: &'a Classes,
    state: State,
    /// The blocks that are reached through one field alone.
    pub behind: BTreeMap<BufferId, Cell>,
}

fn refusal(program: &Program, message: &str, help: &str) -> Vec<Diagnostic> {
    let loc = program.body().iter().map(|stmt| stmt.loc).rfind(|loc| *loc != Loc::NONE);
    let message = format!("`{}` {message}", program.functions[0].name);
    Diagnostic::error(&program.location(loc.unwrap_or(Loc::NONE)), message).help(help).into()
}

impl<'a> Supplier<'a> {
    /// `written` has the classes that any function stores to.
    pub fn new(
        program: &mut Program,
        classes: &'a Classes,
        own: usize,
        written: &BTreeSet<BufferId>,
    ) -> Result<Self> {
        let mut state = program.outline.state.clone().unwrap_or_default();
        state.borrows = !classes.borrows.is_empty();
        state.supplied.push((COUNTER.to_owned(), Supply::Counter));
        for borrow in classes.borrows.iter().filter(|borrow| borrow.function == own) {
            let ParamKind::Slice { element, optional, .. } = borrow.param.kind.clone() else { continue };
            let (name, class) = (borrow.param.name.clone(), classes.representatives()[&borrow.site]);
            let (is_written, is_member) = (written.contains(&class), classes.all[&class].is_family);
            if is_written && element.has_bools() {
                return Err(refusal(
                    program,
                    &format!("keeps `{name}`, whose `bool`s are written later"),
                    "use `uint8_t` for them",
                ));
            }
            (program[class].name, program[class].group) = (name.clone(), program[borrow.site].group);
            state.kept.push(Keep {
                name,
                element,
                is_written,
                is_optional: optional,
                number: class.number(),
                is_member,
            });
        }
        Ok(Supplier { classes, state, behind: BTreeMap::new() })
    }

    fn add(&mut self, program: &mut Program, name: &str, kind: ParamKind, binding: Binding, supply: Supply) {
        let mut name = if name == "self" { name.to_owned() } else { format!("self.{name}") };
        while program.params.iter().any(|(param, _)| param.name == name) {
            name.push('_');
        }
        self.state.supplied.push((name.clone(), supply));
        program.params.push((Param { name, kind }, binding));
    }

    pub fn scalar(&mut self, program: &mut Program, name: &str, scalar: Scalar, supply: Supply) -> Expr {
        let var = program.new_var(name, scalar);
        self.add(program, name, ParamKind::Value(CType::Scalar(scalar)), Binding::Var(var), supply);
        program.read(var)
    }

    pub fn slice(&mut self, program: &mut Program, name: &str, scalar: Scalar, supply: Supply) -> BufferId {
        let buffer = program.new_buffer(name, scalar, BufferKind::Slice);
        let kind = ParamKind::Slice { element: CType::Scalar(scalar), written: true, optional: false };
        self.add(program, name, kind, Binding::Buffer(buffer), supply);
        buffer
    }

    /// Makes a parameter of each class: a slice, unless this function allocates or frees it.
    pub fn pass_blocks(
        &mut self,
        program: &mut Program,
        stored: Stored,
        written: &BTreeSet<BufferId>,
    ) -> Result<Inheritance> {
        let points_to = PointsTo::of_program(program, &stored);
        let returned = points_to.held_by(Holder::Result(FunctionId::ENTRY, 0)).buffers;
        if let Some(other) = returned.iter().find(|it| !self.classes.all.contains_key(it)) {
            let message = format!(
                "may return a pointer into `{}`, which is no part of the state",
                program[*other].name
            );
            return Err(refusal(
                program,
                &message,
                "call it from a short C function that returns an index, or copies into a parameter",
            ));
        }
        let all = program.functions.iter().flat_map(|function| touches(&function.body, &points_to));
        let all: Vec<Touch> = all.collect();
        let renewed = BTreeSet::from_iter(
            all.iter().filter(|it| it.effect == Effect::Free).flat_map(|it| it.at.buffers.clone()),
        );
        let mut untyped = BTreeSet::new();
        for (&id, class) in &self.classes.all {
            let is_given = program.params.iter().any(|(_, binding)| *binding == Binding::Buffer(id));
            let is_renewed = renewed.contains(&id) && class.borrowed.is_empty();
            if !class.is_family && !is_renewed {
                program[id].kind = BufferKind::Slice;
            }
            if is_given {
                continue;
            }
            // The caller's memory is aligned only for its own elements.
            (program[id].element, program[id].group) = match Vec::from_iter(&class.borrowed)[..] {
                [only] => (*only, 1),
                _ => (Scalar::U8, 1),
            };
            untyped.extend(class.borrowed.is_empty().then_some(id));
            let (element, behind) = (CType::Scalar(Scalar::U8), self.behind.get(&id).copied());
            let (kind, supply) = match program[id].kind {
                BufferKind::Slice => (
                    ParamKind::Slice { element, written: true, optional: behind.is_some() },
                    Supply::Block(id.number(), behind),
                ),
                _ => (ParamKind::Rows { element, written: true }, Supply::Blocks),
            };
            self.add(program, &program[id].name.clone(), kind, Binding::Buffer(id), supply);
        }
        // A file of weights has parts of several types.
        let mut views = BTreeMap::new();
        for touch in &all {
            let (Some(&id), Some(ty), 1) = (touch.at.buffers.first(), touch.ty, touch.at.buffers.len())
            else {
                continue;
            };
            let is_read_only =
                self.classes.all.get(&id).is_some_and(|it| !it.is_family && it.borrowed.len() == 1)
                    && !written.contains(&id);
            let is_number = !ty.is_vector() && (ty.scalar.is_integer() || ty.scalar.is_float());
            if is_read_only && is_number && ty.scalar != program[id].element && !views.contains_key(&(id, ty))
            {
                let name = format!("{}_{}", program[id].name, ty.scalar.name());
                views.insert((id, ty), self.slice(program, &name, ty.scalar, Supply::View(id.number())));
            }
        }
        Ok(Inheritance { stored, untyped, views })
    }

    /// Drops the parameters that the finished program does not use, and describes the others.
    pub fn close(mut self, program: &mut Program, written: &BTreeSet<BufferId>) -> Result<()> {
        // Another function has taken this slice as `AsRef`, so safety must not rest on the analysis alone.
        let is_read_only =
            |id: &&BufferId| !self.classes.all[id].borrowed.is_empty() && !written.contains(id);
        if let Some(id) = self.classes.all.keys().filter(is_read_only).find(|id| program.is_written(**id)) {
            let message =
                format!("may write to `{}` through a subscript that leaves its array", program[*id].name);
            return Err(refusal(program, &message, "keep each subscript inside the array that it names"));
        }
        let (used, renews) = used_bindings(program);
        let is_supplied = |state: &State, name: &str| state.supplied.iter().any(|(own, _)| own == name);
        program
            .params
            .retain(|(param, binding)| used.contains(binding) || !is_supplied(&self.state, &param.name));
        self.state.supplied.retain(|(name, _)| program.params.iter().any(|(param, _)| param.name == *name));
        let mut is_changed = renews || !self.state.kept.is_empty();
        for (param, binding) in
            program.params.iter_mut().filter(|(param, _)| is_supplied(&self.state, &param.name))
        {
            is_changed |= param.is_written();
            if let (ParamKind::Slice { element, .. } | ParamKind::Rows { element, .. }, Some(buffer)) =
                (&mut param.kind, binding.buffer())
            {
                *element = CType::Scalar(program.buffers[buffer.0 as usize].element);
            }
        }
        Arc::make_mut(&mut program.outline).state = Some(State { is_changed, ..self.state });
        Ok(())
    }
}

/// All that the program mentions, and whether it allocates or frees a block.
fn used_bindings(program: &Program) -> (Vec<Binding>, bool) {
    let (mut buffers, mut renews) = (BTreeSet::new(), false);
    for block in program.blocks() {
        walk_exprs(block, &mut |part| {
            if let ExprKind::Load(buffer, _) | ExprKind::End(buffer) | ExprKind::Present(buffer) = part.kind()
            {
                buffers.insert(*buffer);
            }
        });
        walk_stmts(block, &mut |stmt| match &stmt.kind {
            StmtKind::Allocate { buffer, .. } | StmtKind::Free(buffer) => {
                renews |= program.targets(*buffer).iter().any(|it| program[*it].kind.is_in_table());
                buffers.insert(*buffer);
            }
            StmtKind::Store { buffer, .. } | StmtKind::Prefetch { buffer, .. } => _ = buffers.insert(*buffer),
            StmtKind::Bind { target, .. } => buffers.extend(target),
            StmtKind::Call { arguments, .. } => buffers.extend(arguments.iter().filter_map(Argument::buffer)),
            _ => {}
        });
    }
    let buffers = buffers.into_iter().flat_map(|buffer| program.targets(buffer)).map(Binding::Buffer);
    (buffers.chain(program.blocks().flat_map(|block| read_vars(block)).map(Binding::Var)).collect(), renews)
}
