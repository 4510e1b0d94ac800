//! Enums.

use lang_c::ast::{EnumType, Extension};
use lang_c::span::Node;

use super::attribute::attribute;
use super::names::Symbol;
use super::record::Origin;
use super::state::Lowerer;
use super::types::{Kind, Nominal, Ty};
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EnumId(pub usize);

pub struct Enum<'a> {
    /// Its tag, or else its first typedef name.
    pub name: Option<&'a str>,
    pub constants: Vec<(&'a str, i128)>,
    origin: Origin,
}

/// The first of `types` that holds both values.
fn holding(types: &[Scalar], least: i128, greatest: i128) -> Scalar {
    let holds = |scalar: &Scalar| scalar.range().0 <= least && greatest <= scalar.range().1;
    types.iter().copied().find(holds).unwrap_or(Scalar::U64)
}

impl<'a> Lowerer<'a> {
    /// An enum specifier. As in GNU C, the type is unsigned unless a value is negative.
    pub fn enum_type(&mut self, node: &'a Node<EnumType>, extensions: &[&'a Extension]) -> Result<Ty> {
        use Scalar::*;
        let tag = node.node.identifier.as_ref().map(|tag| tag.node.name.as_str());
        if let (Some(tag), []) = (tag, &node.node.enumerators[..]) {
            return self.find_tag(tag)?.map_or_else(|| self.fail(format!("`enum {tag}` is not defined")), Ok);
        }
        let (mut constants, mut next, mut least, mut greatest) = (Vec::new(), 0, 0, 0);
        for enumerator in &node.node.enumerators {
            let stated = enumerator.node.expression.as_ref().map(|value| self.integer_constant(value));
            let (name, value) =
                (enumerator.node.identifier.node.name.as_str(), stated.transpose()?.unwrap_or(next));
            self.bind(
                name,
                Symbol::Value(Value::number(Expr::int(holding(&[I32, U32, I64], value, value), value))),
            );
            constants.push((name, value));
            (next, least, greatest) = (value + 1, least.min(value), greatest.max(value));
        }
        let is_short = self.target.layout.has_short_enums || attribute(extensions, "packed").is_some();
        let scalar =
            holding(&[U8, I8, U16, I16, U32, I32, U64, I64][if is_short { 0 } else { 4 }..], least, greatest);

        // A declaration at file scope is lowered once for each name in it.
        let origin = self.origin(node.span);
        let id =
            EnumId(self.enums.iter().position(|known| known.origin == origin).unwrap_or(self.enums.len()));
        let nominal = Nominal::Enum { id, is_long: self.widest_nominal(scalar) == Nominal::Long };
        for &(name, value) in constants.iter().filter(|(_, value)| I32.wrap(*value) != *value) {
            self.bind(name, Symbol::Value(Value::Number(Expr::int(scalar, value), nominal)));
        }
        if id.0 == self.enums.len() {
            self.enums.push(Enum { name: tag, constants, origin });
        }
        let ty = self.with_mode(Kind::Number(scalar.into(), nominal).into(), extensions);
        self.scope().tags.extend(tag.map(|tag| (tag, ty.clone())));
        Ok(ty)
    }
}
