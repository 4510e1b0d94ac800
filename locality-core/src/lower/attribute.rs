//! The attributes that change a type. `parse` drops or refuses all others.

use lang_c::ast::{Expression, Extension};
use lang_c::span::Node;

use super::state::Lowerer;
use super::types::{Kind, Nominal, Ty};
use crate::diagnostic::Result;
use crate::ir::Scalar;

/// The arguments of the attribute called `name`.
pub fn attribute<'a>(extensions: &[&'a Extension], name: &str) -> Option<&'a [Node<Expression>]> {
    extensions.iter().find_map(|extension| match extension {
        Extension::Attribute(attribute) if attribute.name.node == name => Some(&attribute.arguments[..]),
        _ => None,
    })
}

impl<'a> Lowerer<'a> {
    /// The greatest that `aligned` or `_Alignas` states.
    pub fn stated_alignment(&mut self, extensions: &[&'a Extension]) -> Result<Option<u32>> {
        let mut greatest = None;
        for arguments in extensions.iter().filter_map(|extension| attribute(&[extension], "aligned")) {
            let bytes = match arguments {
                [] => self.target.layout.default_align.into(),
                [bytes, ..] => self.integer_constant(bytes)?,
            };
            greatest = greatest.max((bytes > 0).then(|| bytes.min(1 << 28) as u32));
        }
        Ok(greatest)
    }

    /// What `mode` and `vector_size` make of the type that the specifiers name.
    pub fn with_attributes(&mut self, ty: &Ty, extensions: &[&'a Extension]) -> Result<Ty> {
        if attribute(extensions, "ext_vector_type").is_some() {
            return Ok(Ty::unsupported("a type with the `ext_vector_type` attribute"));
        }
        let ty = self.with_mode(ty.clone(), extensions);
        let (Some([bytes]), Kind::Number(lane, nominal)) = (attribute(extensions, "vector_size"), &ty.kind)
        else {
            return Ok(ty);
        };
        let lanes = self.integer_constant(bytes)? / i128::from(lane.bytes());
        Ok(match u32::try_from(lanes) {
            Ok(lanes @ 2..=64) if lanes.is_power_of_two() => {
                Ty::from(Kind::Number(lane.scalar.lanes(lanes), *nominal)).qualified(ty.qualifiers)
            }
            _ => Ty::unsupported("a vector of this size"),
        })
    }

    /// `mode` names a size by gcc's machine modes.
    pub fn with_mode(&self, ty: Ty, extensions: &[&'a Extension]) -> Ty {
        let Some([Node { node: Expression::Identifier(mode), .. }]) = attribute(extensions, "mode") else {
            return ty;
        };
        let own = ty.single().filter(|own| !own.is_vector()).map_or(Scalar::Pointer, |own| own.scalar);
        let integer = |bytes| own.is_integer().then(|| Scalar::integer(bytes, own.is_signed()));
        let scalar = match mode.node.name.trim_matches('_') {
            "QI" | "byte" => integer(1),
            "HI" => integer(2),
            "SI" => integer(4),
            "DI" => integer(8),
            "pointer" | "word" => integer(self.target.layout.pointer_bytes),
            "SF" => own.is_float().then_some(Scalar::F32),
            "DF" => own.is_float().then_some(Scalar::F64),
            _ => None,
        };
        let Some(scalar) = scalar else { return Ty::unsupported("a type with this `mode` attribute") };
        let nominal = if scalar.is_float() { Nominal::Basic } else { self.widest_nominal(scalar) };
        Ty::from(Kind::Number(scalar.into(), nominal)).qualified(ty.qualifiers)
    }
}
