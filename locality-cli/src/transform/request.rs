//! The names and groups of Hess's command line, as a variant.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use locality_core::diagnostic::{Located, Result};
use locality_core::pipeline::{front_end, on_deep_stack};
use locality_core::request::{Kernel, Target, Text, Transform, TransformKind, Variant};

use crate::source::identifier;

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Transformation {
    /// Read `s * x[i]`
    Prescale,
    /// Store `s * v`
    Postscale,
    /// Read `s[i] * x[i]`
    PrescaleVector,
    /// Store `s[i] * v`
    PostscaleVector,
    /// `x[i * stride]`
    Stride,
    /// `x[perm[i]]`
    Permute,
    /// `x[i / block_size * block_stride + i % block_size]`
    Blockstride,
    /// The same, with the function's own row length as the block
    #[value(name = "2Dblockstride", alias = "blockstride_2d")]
    Blockstride2d,
}

impl fmt::Display for Transformation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| out.write_str(value.get_name()))
    }
}

/// `x,y;z`
#[derive(Clone)]
pub struct Groups(Vec<Vec<String>>);

impl FromStr for Groups {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Groups, String> {
        let groups = text.trim().trim_end_matches(';').split(';');
        groups
            .map(|group| group.split(',').map(identifier).collect())
            .collect::<std::result::Result<_, _>>()
            .map(Groups)
    }
}

impl fmt::Display for Groups {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.iter().map(|group| group.join(", ")).collect::<Vec<_>>().join("; "))
    }
}

/// The variant, and the `int` parameters that its strides and blocks name.
pub fn variant(
    kernel: &Kernel,
    name: &str,
    transformation: Transformation,
    groups: &Groups,
    target: &Target,
) -> Result<(Variant, Vec<Text>)> {
    let params = on_deep_stack(|| front_end(kernel, target).map(|(program, _)| program.signature().params))?;
    let mut taken: Vec<String> = params.into_iter().map(|param| param.name).collect();
    let (mut transforms, mut declared) = (Vec::new(), Vec::new());
    for group in &groups.0 {
        // Each is numbered, from 0, so that a transformation can be applied twice.
        let mut fresh = |role: &str| {
            let mut names = (0..).map(|number| format!("{role}_{}_{number}", group.join("_")));
            let name = names.find(|name| !taken.contains(name))?;
            taken.push(name.clone());
            Some(Text::nowhere(name))
        };
        let mut integer = |role: &str| {
            fresh(role).inspect(|name| declared.push(Text::nowhere(format!("int {}", name.value))))
        };
        let (kind, role) = match transformation {
            Transformation::Prescale => (TransformKind::Prescale { value: None }, Some("prescale")),
            Transformation::Postscale => (TransformKind::Postscale { value: None }, Some("postscale")),
            Transformation::PrescaleVector => (TransformKind::PrescaleVector, Some("prescale_vec")),
            Transformation::PostscaleVector => (TransformKind::PostscaleVector, Some("postscale_vec")),
            Transformation::Permute => (TransformKind::Permute { group: 1 }, Some("perm")),
            Transformation::Stride => (TransformKind::Stride { value: integer("stride") }, None),
            Transformation::Blockstride => (
                TransformKind::Blockstride { block: integer("block_size"), pitch: integer("block_stride") },
                None,
            ),
            Transformation::Blockstride2d => {
                (TransformKind::Blockstride2d { pitch: integer("block_stride"), width: None }, None)
            }
        };
        let buffers = group.iter().cloned().map(Text::nowhere).collect();
        transforms.push(Located::nowhere(Transform {
            kind,
            buffers,
            name: role.and_then(fresh),
            only: None,
        }));
    }
    Ok((Variant { name: Text::nowhere(name.to_owned()), transforms, ..Variant::default() }, declared))
}
