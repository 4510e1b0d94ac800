//! From a variant's list of transforms to its views and its parameters.

use std::collections::BTreeMap;

use super::chain::{Effect, Ends, Factor, Link, chain};
use super::formula::{Scope, checked_width};
use super::map::{Map, map};
use super::width;
use crate::diagnostic::{Diagnostic, Located, Location, Result};
use crate::ir::{Binding, BufferId, BufferKind, Expr, ExprKind, Program, Scalar};
use crate::ir::{CType, Param, ParamKind};
use crate::mapping::code::Code;
use crate::mapping::path::Width;
use crate::mapping::{View, Viewed, Views};
use crate::request::{Direction, Text, Transform, TransformKind};

mod params;
mod rules;

/// The transforms of one buffer.
struct Chain<'a> {
    location: Location,
    /// Each `map` ends a run.
    runs: Vec<(Vec<Link>, Map<'a>)>,
    last_run: Vec<Link>,
    types: Vec<Scalar>,
    partner: Option<BufferId>,
}

struct Attach<'a, 'p> {
    code: Code<'p>,
    scope: &'a Scope<'a>,
    row_lengths: &'a BTreeMap<BufferId, Expr>,
    /// The kernel's own parameters.
    own: Vec<(Param, Binding)>,
    chains: BTreeMap<BufferId, Chain<'a>>,
}

/// Builds the views of `transforms` and adds their parameters to the program. `row_lengths` are
/// those that [`row_lengths`](super::row_lengths) inferred.
pub fn attach<'a>(
    program: &mut Program,
    transforms: &'a [Located<Transform>],
    scope: &'a Scope<'a>,
    row_lengths: &'a BTreeMap<BufferId, Expr>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Views> {
    warnings.extend(rules::check(program, transforms)?);
    let own = program.params.clone();
    let mut attach = Attach { code: Code::new(program), scope, row_lengths, own, chains: BTreeMap::new() };
    let errors: Vec<_> =
        transforms.iter().filter_map(|transform| attach.add(transform).err()).flatten().collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    attach.finish()
}

/// The slice or table of this name, with its element type.
pub fn slice_named<'a>(params: &'a [(Param, Binding)], name: &str) -> Option<(BufferId, &'a CType)> {
    params.iter().find_map(|(param, binding)| match (&param.kind, binding) {
        (ParamKind::Slice { element, .. } | ParamKind::Rows { element, .. }, Binding::Buffer(buffer))
            if param.name == name =>
        {
            Some((*buffer, element))
        }
        _ => None,
    })
}

impl<'a> Attach<'a, '_> {
    fn add(&mut self, entry: &'a Located<Transform>) -> Result<()> {
        let transform = &entry.value;
        let named =
            transform.buffers.iter().filter_map(|name| Some((name, slice_named(&self.own, &name.value)?.0)));
        let named: Vec<(&Text, BufferId)> = named.collect();
        for (name, buffer) in &named {
            self.chains.entry(*buffer).or_insert_with(|| Chain {
                location: name.location.clone(),
                runs: Vec::new(),
                last_run: Vec::new(),
                types: Vec::new(),
                partner: None,
            });
        }
        let buffers: Vec<BufferId> = named.iter().map(|(_, buffer)| *buffer).collect();
        let (effect, only) = match &transform.kind {
            TransformKind::Prescale { value } => {
                (self.scale(entry, "prescale", value)?, Some(Direction::Read))
            }
            TransformKind::Postscale { value } => {
                (self.scale(entry, "postscale", value)?, Some(Direction::Write))
            }
            TransformKind::PrescaleVector => {
                (self.scale_vector(entry, "prescale_vector")?, Some(Direction::Read))
            }
            TransformKind::PostscaleVector => {
                (self.scale_vector(entry, "postscale_vector")?, Some(Direction::Write))
            }
            TransformKind::Stride { value } => {
                (Effect::Stride(self.amount(entry, "stride", value)?), transform.only)
            }
            TransformKind::Offset { value } => {
                (Effect::Offset(self.amount(entry, "offset", value)?), transform.only)
            }
            TransformKind::Permute { group } => {
                (Effect::Permute { table: self.permutation(entry)?, group: *group }, transform.only)
            }
            TransformKind::Blockstride { block, pitch } => {
                let width = match block {
                    Some(text) => self.scope.width(text, &mut self.code)?,
                    None => self.amount(entry, "block", &None)?.into(),
                };
                (Effect::Blocks { width, pitch: self.amount(entry, "pitch", pitch)? }, transform.only)
            }
            TransformKind::Blockstride2d { pitch, width } => {
                let pitch = self.amount(entry, "pitch", pitch)?;
                for (name, buffer) in named {
                    let effect = Effect::Rows { width: self.row(name, buffer, width)?, pitch: pitch.clone() };
                    self.chain(buffer).last_run.push(Link { effect, only: transform.only });
                }
                return Ok(());
            }
            TransformKind::Convert { to } => {
                buffers.iter().for_each(|&buffer| self.chain(buffer).types.push(*to));
                return Ok(());
            }
            TransformKind::Map { read, write, params } => return self.map(&named, read, write, params),
            TransformKind::InPlace => {
                self.chain(buffers[0]).partner = Some(buffers[1]);
                self.chain(buffers[1]).partner = Some(buffers[0]);
                return Ok(());
            }
        };
        let changes_nothing =
            matches!(&effect, Effect::Scale(Factor::Real(scale)) if scale.as_float() == Some(1.0));
        for buffer in buffers.into_iter().filter(|_| !changes_nothing) {
            self.chain(buffer).last_run.push(Link { effect: effect.clone(), only });
        }
        Ok(())
    }

    fn chain(&mut self, buffer: BufferId) -> &mut Chain<'a> {
        self.chains.get_mut(&buffer).expect("each named buffer has a chain")
    }

    fn row(&mut self, name: &Text, buffer: BufferId, stated: &Option<Text>) -> Result<Width> {
        match (stated, self.row_lengths.get(&buffer)) {
            (Some(text), _) => self.scope.width(text, &mut self.code),
            (None, Some(inferred)) => Ok(checked_width(inferred, &mut self.code)),
            (None, None) => Err(width::unknown(name).into()),
        }
    }

    fn map(
        &mut self,
        named: &[(&Text, BufferId)],
        read: &'a Option<Text>,
        write: &'a Option<Text>,
        params: &[Text],
    ) -> Result<()> {
        let mut scope = self.scope.clone();
        for declaration in params {
            let binding = scope.fragments.parameter(self.code.program, declaration)?;
            scope.bind(&self.declared_name(declaration)?, binding);
        }
        for (name, buffer) in named {
            // Of several buffers, each takes the expressions that name it.
            let is_own = |text: &&Text| {
                let mut words = text.value.split(|c: char| !c.is_alphanumeric() && c != '_');
                named.len() == 1 || words.any(|word| word == name.value)
            };
            let (read, write) = (read.as_ref().filter(is_own), write.as_ref().filter(is_own));
            let chain = self.chain(*buffer);
            let run = std::mem::take(&mut chain.last_run);
            chain.runs.push((run, Map { read, write, scope: scope.clone() }));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Views> {
        let mut viewed: Vec<Viewed> = Vec::new();
        for (buffer, chain) in std::mem::take(&mut self.chains) {
            let shared =
                viewed.iter().find(|earlier| Some(earlier.buffer) == chain.partner).map(Viewed::memory);
            let storage = chain.types.last().copied().unwrap_or(self.code.program[buffer].element);
            let memory = shared.unwrap_or_else(|| self.buffer_like(buffer, storage));
            let stack = self.stack(buffer, memory, &chain)?;
            viewed.push(Viewed {
                buffer,
                location: chain.location,
                stack,
                partner: chain.partner,
                end: None,
            });
        }
        let params = params::rebound(self.code.program, &viewed);
        Ok(Views { viewed, setup: self.code.block, params })
    }

    fn buffer_like(&mut self, buffer: BufferId, element: Scalar) -> BufferId {
        let program = &mut *self.code.program;
        let like = program.new_buffer(program[buffer].name.clone(), element, BufferKind::Slice);
        program[like].group = program[buffer].group;
        like
    }

    fn stack(&mut self, buffer: BufferId, memory: BufferId, links: &Chain) -> Result<Vec<View>> {
        let program = &*self.code.program;
        let (is_read, is_written, element) =
            (program.is_read(buffer), program.is_written(buffer), program[buffer].element);
        let mut ends = Ends { logical: buffer, memory, is_last: false, is_read, is_written };
        let mut stack = Vec::new();
        let mut push = |view: View, ends: &mut Ends| {
            let mut values = view.read.iter().chain(&view.write).map(|side| &side.value);
            let is_load =
                |part: &Expr| matches!(part.kind(), ExprKind::Load(loaded, _) if *loaded == view.memory);
            ends.is_read = values.any(|value| value.contains(&mut |part| is_load(part)));
            ends.logical = view.memory;
            stack.push(view);
        };
        for (run, mapping) in &links.runs {
            if !run.is_empty() {
                ends.memory = self.buffer_like(buffer, element);
                push(chain(ends, run, &[], &mut self.code), &mut ends);
            }
            ends.memory = self.buffer_like(buffer, element);
            push(map(ends, mapping, &mut self.code)?, &mut ends);
        }
        stack.push(chain(
            Ends { memory, is_last: true, ..ends },
            &links.last_run,
            &links.types,
            &mut self.code,
        ));
        rules::check_size(&stack, &links.location)?;
        rules::check_replaced(&stack, &self.code.program[buffer].name, &links.location)?;
        Ok(stack)
    }
}
