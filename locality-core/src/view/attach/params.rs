//! The parameters that transforms add, and those that they change.

use super::{Attach, slice_named};
use crate::diagnostic::{Diagnostic, Located, Result};
use crate::ir::{Binding, BufferId, BufferKind, Program, Scalar};
use crate::ir::{CType, Param, ParamKind};
use crate::mapping::Viewed;
use crate::mapping::code::Amount;
use crate::request::{Text, Transform, TransformKind};
use crate::view::chain::{Effect, Factor};

impl Attach<'_, '_> {
    /// Appends a parameter, named by the user or after its buffers.
    fn add_param(&mut self, entry: &Located<Transform>, role: &str, kind: ParamKind) -> Result<Binding> {
        let transform = &entry.value;
        let name = match &transform.name {
            Some(given) => {
                let adds_two =
                    matches!(transform.kind, TransformKind::Blockstride { block: None, pitch: None });
                let name = if adds_two { format!("{}_{role}", given.value) } else { given.value.clone() };
                if self.count_named(&name) > 0 {
                    return Err(taken(given, &name));
                }
                name
            }
            None => {
                let buffers: Vec<&str> = transform.buffers.iter().map(|name| name.value.as_str()).collect();
                let stem = format!("{}_{role}", buffers.join("_"));
                let numbered = (2..).map(|number| format!("{stem}_{number}"));
                let mut names = [stem.clone()].into_iter().chain(numbered);
                names.find(|name| self.count_named(name) == 0).unwrap_or_default()
            }
        };
        let program = &mut *self.code.program;
        let binding = match &kind {
            ParamKind::Value(CType::Scalar(scalar) | CType::Usize(scalar)) => {
                Binding::Var(program.new_var(&name, *scalar))
            }
            ParamKind::Value(element) | ParamKind::Slice { element, .. } => {
                let (scalar, group) = scaled_as(element).expect("only numbers are scaled");
                let buffer = program.new_buffer(&name, scalar, BufferKind::Slice);
                program[buffer].group = group;
                Binding::Buffer(buffer)
            }
            _ => Binding::Buffer(program.new_buffer(&name, Scalar::U32, BufferKind::Slice)),
        };
        program.params.push((Param { name, kind }, binding));
        Ok(binding)
    }

    fn count_named(&self, name: &str) -> usize {
        self.code.program.params.iter().filter(|(param, _)| param.name == name).count()
    }

    /// The name of the parameter that `declaration` has just added.
    pub(super) fn declared_name(&self, declaration: &Text) -> Result<String> {
        let name = self.code.program.params.last().map(|(param, _)| param.name.clone()).unwrap_or_default();
        if self.count_named(&name) > 1 || name == "i" || name == "value" {
            return Err(taken(declaration, &name));
        }
        Ok(name)
    }

    pub(super) fn amount(
        &mut self,
        entry: &Located<Transform>,
        role: &str,
        value: &Option<Text>,
    ) -> Result<Amount> {
        if let Some(text) = value {
            return self.scope.amount(role, text, &mut self.code);
        }
        let usize = CType::Usize(Scalar::integer(self.scope.layout.pointer_bytes, false));
        let Binding::Var(var) = self.add_param(entry, role, ParamKind::Value(usize))? else {
            unreachable!("a scalar is bound to a variable");
        };
        Ok(self.code.amount(role, self.code.program.read(var)))
    }

    pub(super) fn permutation(&mut self, entry: &Located<Transform>) -> Result<BufferId> {
        self.add_table(entry, "permutation", ParamKind::Permutation)
    }

    fn add_table(&mut self, entry: &Located<Transform>, role: &str, kind: ParamKind) -> Result<BufferId> {
        match self.add_param(entry, role, kind)? {
            Binding::Buffer(table) => Ok(table),
            Binding::Var(_) => unreachable!("a slice is bound to a buffer"),
        }
    }

    fn element(&self, entry: &Located<Transform>) -> CType {
        let first = slice_named(&self.own, &entry.value.buffers[0].value);
        first.expect("the names were checked").1.clone()
    }

    pub(super) fn scale(
        &mut self,
        entry: &Located<Transform>,
        role: &str,
        value: &Option<Text>,
    ) -> Result<Effect> {
        let element = self.element(entry);
        Ok(Effect::Scale(match (value, scaled_as(&element)) {
            (Some(text), Some((scalar, _))) => {
                Factor::Real(self.scope.scale(text, scalar, &mut self.code)?)
            }
            _ => match self.add_param(entry, role, ParamKind::Value(element))? {
                Binding::Var(var) => Factor::Real(self.code.program.read(var)),
                Binding::Buffer(number) => Factor::Complex(number),
            },
        }))
    }

    pub(super) fn scale_vector(&mut self, entry: &Located<Transform>, role: &str) -> Result<Effect> {
        let kind = ParamKind::Slice { element: self.element(entry), written: false, optional: false };
        Ok(Effect::Scale(Factor::Vector(self.add_table(entry, role, kind)?)))
    }
}

fn taken(text: &Text, name: &str) -> Vec<Diagnostic> {
    let error = Diagnostic::error(&text.location, format!("the name `{name}` is already in use"));
    error.help("give this parameter another name; to share one, list several buffers in one entry").into()
}

/// The scalar of an element that can be scaled, and how many it has.
pub(super) fn scaled_as(element: &CType) -> Option<(Scalar, u32)> {
    match *element {
        CType::Scalar(scalar) if scalar.is_float() => Some((scalar, 1)),
        CType::Complex(scalar) => Some((scalar, 2)),
        _ => None,
    }
}

/// The program's parameters with each viewed slice bound to its memory, and one for an `in_place` pair.
pub(super) fn rebound(program: &Program, viewed: &[Viewed]) -> Vec<(Param, Binding)> {
    let mut params: Vec<(Param, Binding)> = Vec::new();
    for (mut param, mut binding) in program.params.iter().cloned() {
        let found = viewed.iter().find(|viewed| binding == Binding::Buffer(viewed.buffer));
        if let (Some(viewed), ParamKind::Slice { written, optional, .. }) = (found, &mut param.kind) {
            *written |= viewed.partner.is_some();
            *optional &= viewed.partner.is_none_or(|partner| program.is_optional(partner));
        }
        if let (Some(viewed), ParamKind::Slice { element, .. } | ParamKind::Rows { element, .. }) =
            (found, &mut param.kind)
        {
            let storage = program[viewed.memory()].element;
            if storage != program[viewed.buffer].element {
                let is_complex = matches!(element, CType::Complex(_));
                *element = if is_complex { CType::Complex(storage) } else { CType::Scalar(storage) };
            }
            binding = Binding::Buffer(viewed.memory());
        }
        if params.iter().all(|(_, earlier)| *earlier != binding) {
            params.push((param, binding));
        }
    }
    params
}
