//! Reads a variant's list of transforms as the manual describes it.

use locality_core::interface::Entry;
use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind, Signature};
use locality_core::request::{Direction, Text, Transform, TransformKind, Variant};

use super::text::{replace_tokens, scalar_type};

/// What a parameter of a variant is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Scale,
    Stride,
    Offset,
    Block,
    Pitch,
    /// A fixed value may divide by it.
    Divisor,
    Other,
}

/// A number that a transform needs.
#[derive(Clone, Debug)]
pub enum Quantity {
    /// The variant's parameter at this position.
    Param(usize),
    /// A C expression, after [`Plan::resolve`].
    Given(String),
}

/// One transform of one buffer. Tables are positions among the variant's parameters.
#[derive(Clone, Debug)]
pub enum Link {
    Scale(Quantity),
    ScaleEach {
        table: usize,
    },
    Stride(Quantity),
    Offset(Quantity),
    Permute {
        table: usize,
        group: u32,
    },
    Block {
        block: Quantity,
        pitch: Quantity,
    },
    /// Blocks of one row, which is `width` times the strides before it.
    Rows {
        width: Quantity,
        pitch: Quantity,
    },
    Map {
        text: String,
        /// The first of the view's links for reading that stands outside it.
        outer: usize,
    },
    /// What follows a `map` must hold each index for reading and for writing alike.
    AfterMap {
        /// The link that follows on the other side.
        other: usize,
    },
}

/// How one of the kernel's buffers lies in one of the variant's slices.
#[derive(Clone, Debug)]
pub struct View {
    pub name: String,
    pub element: CType,
    pub written: bool,
    /// The position of the slice among the variant's parameters.
    pub slice: usize,
    /// From the kernel outward.
    pub read: Vec<Link>,
    pub write: Vec<Link>,
    pub conversions: Vec<Scalar>,
    /// Whether a transform names it. Other buffers go to the original as they are.
    pub copied: bool,
}

/// Where one of the kernel's arguments comes from.
#[derive(Clone, Debug)]
pub enum Source {
    Param(usize),
    Fixed(String),
    /// The view at this position.
    View(usize),
    /// A work array of such elements.
    Temporary(CType),
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub kernel: Signature,
    pub params: Vec<Param>,
    /// One for each of the kernel's parameters.
    pub sources: Vec<Source>,
    /// One for each of the variant's.
    pub roles: Vec<Role>,
    pub views: Vec<View>,
    /// The slices whose lengths give fixed values.
    pub measured: Vec<Measured>,
}

/// A `len(BUFFER)`.
#[derive(Clone, Debug)]
pub struct Measured {
    /// A position among the variant's parameters.
    pub slice: usize,
    /// The kernel's parameter whose value it gives.
    pub gives: String,
    /// Whether that value may divide it by another parameter, as a number of rows does.
    pub has_rows: bool,
}

impl Plan {
    /// Fails if the parameters of `entry` are not the ones that `variant` calls for.
    pub fn new(kernel: &Signature, variant: &Variant, entry: &Entry) -> Result<Plan, String> {
        let params = entry.signature.params.clone();
        let mut plan = Plan {
            kernel: kernel.clone(),
            params,
            sources: vec![],
            roles: vec![],
            views: vec![],
            measured: vec![],
        };
        for param in &kernel.params {
            plan.place(param, variant);
        }
        variant.fixed.iter().for_each(|(name, value)| plan.note_uses(name, value));
        for transform in &variant.transforms {
            plan.apply(&transform.value, entry)?;
        }
        match (plan.params.len(), plan.roles.len()) {
            (found, expected) if found == expected => Ok(plan),
            (found, expected) => Err(format!("`{}` has {found} parameters, not {expected}", entry.name)),
        }
    }

    fn add(&mut self, role: Role) -> usize {
        self.roles.push(role);
        self.roles.len() - 1
    }

    fn place(&mut self, param: &Param, variant: &Variant) {
        let fixed = variant.fixed.iter().find(|(name, _)| name.value == param.name);
        let source = match (&param.kind, fixed) {
            (_, Some((_, value))) => Source::Fixed(value.replacing_lengths(&mut Param::length_variable)),
            (ParamKind::Slice { element, .. }, None)
                if variant.temporary.iter().any(|it| it.value == param.name) =>
            {
                Source::Temporary(element.clone())
            }
            (ParamKind::Slice { element, written, .. }, None) => {
                let partner = self.views.iter().find(|view| share_a_slice(variant, &view.name, &param.name));
                let slice = partner.map(|view| view.slice).unwrap_or_else(|| self.add(Role::Other));
                self.views.push(View {
                    name: param.name.clone(),
                    element: element.clone(),
                    written: *written,
                    slice,
                    read: Vec::new(),
                    write: Vec::new(),
                    conversions: Vec::new(),
                    copied: false,
                });
                Source::View(self.views.len() - 1)
            }
            (_, None) => Source::Param(self.add(Role::Other)),
        };
        self.sources.push(source);
    }

    /// Notes what the fixed value of `name` asks of the other parameters.
    fn note_uses(&mut self, name: &Text, value: &Text) {
        let divisors = value.value.split_once(['/', '%']).map_or("", |(_, after)| after);
        let is_named = |param: &Param| {
            divisors.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == param.name)
        };
        let mut has_rows = false;
        for (_, role) in
            self.params.iter().zip(&mut self.roles).filter(|(it, _)| it.scalar().is_some() && is_named(it))
        {
            (*role, has_rows) = (Role::Divisor, true);
        }
        let measured = value.measured();
        for view in self.views.iter().filter(|view| measured.contains(&view.name)) {
            self.measured.push(Measured { slice: view.slice, gives: name.value.clone(), has_rows });
        }
    }

    /// The C for the scalar of this name: a member of the generated `lc_a`, or its fixed value.
    fn scalar(&self, name: &str) -> Option<String> {
        let mut own = self.kernel.params.iter().zip(&self.sources);
        match own.find(|(param, _)| param.name == name) {
            Some((param, Source::Fixed(value))) => {
                Some(format!("(({})({}))", scalar_type(param.scalar()?), self.resolve(value)))
            }
            _ => {
                let position = self.params.iter().position(|it| it.name == name && it.scalar().is_some());
                let measured = self.views.iter().find(|view| Param::length_variable(&view.name) == name);
                let length = measured.map(|view| format!("lc_a->n{}", view.slice));
                position.map(|position| format!("lc_a->p{position}")).or(length)
            }
        }
    }

    /// The user's expression with none of the scalars' names left, since those may clash with anything.
    pub fn resolve(&self, text: &str) -> String {
        replace_tokens(text, &|token| self.scalar(token))
    }

    fn quantity(&mut self, given: &Option<Text>, role: Role) -> Quantity {
        let in_double = |token: &str| {
            let number = token.starts_with(|c: char| c.is_ascii_digit()).then(|| token.to_owned());
            number.or_else(|| self.scalar(token)).map(|operand| format!("((double){operand})"))
        };
        match given {
            Some(text) if role == Role::Scale => Quantity::Given(replace_tokens(&text.value, &in_double)),
            Some(text) => Quantity::Given(self.resolve(&text.value)),
            None => Quantity::Param(self.add(role)),
        }
    }

    fn apply(&mut self, transform: &Transform, entry: &Entry) -> Result<(), String> {
        let (read, write) = self.links(&transform.kind);
        for position in 0..self.views.len() {
            if !names(transform, &self.views[position].name) {
                continue;
            }
            let (mut read, mut write) = (read.clone(), write.clone());
            if let TransformKind::Blockstride2d { width: None, .. } = transform.kind {
                let inferred = self.resolve(inferred_width(entry, &self.views[position].name)?);
                for link in [&mut read, &mut write] {
                    if let Some(Link::Rows { width, .. }) = link {
                        *width = Quantity::Given(inferred.clone());
                    }
                }
            }
            let view = &mut self.views[position];
            view.copied = true;
            view.read.extend(read.filter(|_| transform.only != Some(Direction::Write)));
            if let Some(Link::Map { outer, .. }) = &mut write {
                *outer = view.read.len();
            }
            view.write.extend(write.filter(|_| transform.only != Some(Direction::Read)));
            match transform.kind {
                TransformKind::Convert { to } => view.conversions.push(to),
                TransformKind::Map { .. } if view.written => {
                    view.read.push(Link::AfterMap { other: view.write.len() + 1 });
                    view.write.push(Link::AfterMap { other: view.read.len() });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// What a transform does to reads and to writes. This adds its parameters.
    fn links(&mut self, kind: &TransformKind) -> (Option<Link>, Option<Link>) {
        use TransformKind::*;
        let both = |link: Link| (Some(link.clone()), Some(link));
        match kind {
            Prescale { value } => (Some(Link::Scale(self.quantity(value, Role::Scale))), None),
            Postscale { value } => (None, Some(Link::Scale(self.quantity(value, Role::Scale)))),
            PrescaleVector => (Some(Link::ScaleEach { table: self.add(Role::Other) }), None),
            PostscaleVector => (None, Some(Link::ScaleEach { table: self.add(Role::Other) })),
            Stride { value } => both(Link::Stride(self.quantity(value, Role::Stride))),
            Offset { value } => both(Link::Offset(self.quantity(value, Role::Offset))),
            Permute { group } => both(Link::Permute { table: self.add(Role::Other), group: *group }),
            Blockstride { block, pitch } => {
                let block = self.quantity(block, Role::Block);
                both(Link::Block { block, pitch: self.quantity(pitch, Role::Pitch) })
            }
            Blockstride2d { pitch, width } => {
                let width = Quantity::Given(self.resolve(&width.clone().unwrap_or_default().value));
                both(Link::Rows { width, pitch: self.quantity(pitch, Role::Pitch) })
            }
            Map { read, write, params } => {
                self.roles.extend(params.iter().map(|_| Role::Other));
                let token = |token: &str| match token {
                    "i" | "value" => Some(format!("lc_{token}")),
                    _ => self.scalar(token),
                };
                let link = |text: &Text| Link::Map { text: replace_tokens(&text.value, &token), outer: 0 };
                (read.as_ref().map(link), write.as_ref().map(link))
            }
            Convert { .. } | InPlace => (None, None),
        }
    }
}

fn names(transform: &Transform, buffer: &str) -> bool {
    transform.buffers.iter().any(|name| name.value == buffer)
}

fn share_a_slice(variant: &Variant, a: &str, b: &str) -> bool {
    let mut transforms = variant.transforms.iter().map(|transform| &transform.value);
    transforms.any(|it| it.kind == TransformKind::InPlace && names(it, a) && names(it, b))
}

/// The one fact that is taken from the rewriter, since only an analysis of the C can give it.
fn inferred_width<'a>(entry: &'a Entry, buffer: &str) -> Result<&'a str, String> {
    let found = entry.row_lengths.iter().find(|(name, _)| name == buffer);
    let missing = || format!("`{}` does not say how long a row of `{buffer}` is", entry.name);
    found.map(|(_, width)| width.as_str()).ok_or_else(missing)
}
