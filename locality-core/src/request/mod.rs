//! What the user asked for: a kernel and its variants, free of the manifest's syntax.

mod formula;
mod fragments;
mod handle;
pub mod steps;
mod syntax;

pub use formula::{Formula, Operator, Part};
pub(crate) use fragments::{Fragments, Names};
pub use handle::{Duty, Handle, HandleFunction};
pub use steps::Step;
pub(crate) use syntax::{LARGEST_NUMBER, mistake};
pub use syntax::{Named, Parsed, Syntax, Value};

use crate::diagnostic::Located;
use crate::ir::Scalar;
use crate::target::layout::DataLayout;
use crate::target::{Isa, Machine};

/// A name, or the text of a C expression, as the user wrote it.
pub type Text = Located<String>;

/// What holds for every kernel of a build.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// [`Isa::X86`], some of it, or one other; lowest first.
    pub isas: Vec<Isa>,
    pub machine: Machine,
    pub layout: DataLayout,

    /// Whether the compiler is clang rather than gcc.
    pub is_clang: bool,
    /// Whether another compiler may build the output than the one that the C was read for.
    pub is_vendored: bool,
    /// Of 32 or 64 bits, whatever `isas` holds.
    pub is_x86: bool,
    /// Starts every exported symbol, which keeps them private to one manifest of one crate.
    pub symbol_prefix: String,
    pub isl: IslUse,
}

impl Default for Target {
    /// x86-64 Linux.
    fn default() -> Self {
        Target {
            isas: Isa::X86.to_vec(),
            machine: Machine::default(),

            layout: DataLayout::default(),
            is_clang: false,
            is_vendored: false,
            is_x86: true,
            symbol_prefix: "lc_".to_owned(),
            isl: IslUse::IfFound,
        }
    }
}

/// What to do about the system's isl.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IslUse {
    /// Without it, steps that need it are skipped with a warning.
    IfFound,
    /// Without it, the build stops.
    Required,
    /// Behave as on a machine that lacks it.
    Never,
}

/// One C function and what to make of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// The name of the safe original in Rust.
    pub name: Text,
    /// The name in C.
    pub function: Text,
    /// The preprocessor's output for each source, with its line markers.
    pub sources: Vec<String>,
    /// Pointer parameters that may be NULL.
    pub optional: Vec<Text>,
    pub is_unsafe: bool,
    /// The handle whose state it works on.
    pub handle: Option<Handle>,
    pub variants: Vec<Variant>,
}

/// One generated function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub name: Text,
    /// From the kernel outward to memory.
    pub transforms: Vec<Located<Transform>>,
    /// Scalar parameters, each with the C expression that replaces it.
    pub fixed: Vec<(Text, Text)>,
    /// Pointer parameters that become the kernel's own work arrays.
    pub temporary: Vec<Text>,
    pub loops: Loops,
    pub math: Math,
    /// As the manifest states it. [`Variant::libm`] has the default.
    pub libm: Option<Libm>,
    pub strategy: Located<Strategy>,
    pub threads: bool,
    /// The caller keeps the scratch memory from one call to the next.
    pub keeps_scratch: bool,
    /// Memory between the elements of a view may be another thread's, so it is never stored to,
    /// not even with the value that it has. Each such view also takes its rows and columns.
    pub shares_gaps: bool,
}

impl Variant {
    pub fn libm(&self) -> Libm {
        self.libm.unwrap_or(if self.math == Math::Fast { Libm::Builtin } else { Libm::System })
    }
    /// The safe original.
    pub fn as_written(name: Text) -> Variant {
        Variant { name, loops: Loops::None, ..Variant::default() }
    }
}

/// The value of `loops:`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loops {
    #[default]
    Auto,
    None,
    Sica,
    Steer,
    Steps(Vec<Located<Step>>),
    /// A choice for each ISA. `None` stands for those that are not listed, which default to `Auto`.
    ForEachIsa(Vec<(Option<Isa>, Loops)>),
}

impl Loops {
    /// The choice that holds for `isa`.
    pub fn for_isa(&self, isa: Isa) -> &Loops {
        let Loops::ForEachIsa(choices) = self else { return self };
        let listed = |key: Option<Isa>| choices.iter().find(|(listed, _)| *listed == key);
        let portable = listed(Some(Isa::Portable)).filter(|_| !Isa::X86.contains(&isa));
        listed(Some(isa)).or(portable).or(listed(None)).map_or(&Loops::Auto, |(_, loops)| loops.for_isa(isa))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Math {
    #[default]
    Exact,
    /// Allows reassociation and fused multiply-add.
    Fast,
}

/// Whose `expf`, `sinf` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libm {
    System,
    Builtin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Auto,
    /// No stage may add an allocation or a lock.
    Fuse,
    Stage,
}

/// One entry of `transforms:`.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    pub kind: TransformKind,
    /// They share the added parameters.
    pub buffers: Vec<Text>,
    /// The user's name for the added parameter.
    pub name: Option<Text>,
    /// Applies an index transform to the gather or the scatter alone.
    pub only: Option<Direction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A key that is `None` becomes a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum TransformKind {
    Prescale {
        value: Option<Text>,
    },
    Postscale {
        value: Option<Text>,
    },
    PrescaleVector,
    PostscaleVector,
    Stride {
        value: Option<Text>,
    },
    Offset {
        value: Option<Text>,
    },
    Permute {
        group: u32,
    },
    Blockstride {
        block: Option<Text>,
        pitch: Option<Text>,
    },
    /// Without `width`, the row length is inferred.
    Blockstride2d {
        pitch: Option<Text>,
        width: Option<Text>,
    },
    Convert {
        to: Scalar,
    },
    Map {
        read: Option<Text>,
        write: Option<Text>,
        params: Vec<Text>,
    },
    InPlace,
}

impl TransformKind {
    /// As the manifest spells it.
    pub fn name(&self) -> &'static str {
        match self {
            TransformKind::Prescale { .. } => "prescale",
            TransformKind::Postscale { .. } => "postscale",
            TransformKind::PrescaleVector => "prescale_vector",
            TransformKind::PostscaleVector => "postscale_vector",
            TransformKind::Stride { .. } => "stride",
            TransformKind::Offset { .. } => "offset",
            TransformKind::Permute { .. } => "permute",
            TransformKind::Blockstride { .. } => "blockstride",
            TransformKind::Blockstride2d { .. } => "blockstride_2d",
            TransformKind::Convert { .. } => "convert",
            TransformKind::Map { .. } => "map",
            TransformKind::InPlace => "in_place",
        }
    }
}
