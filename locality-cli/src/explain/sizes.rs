//! The call that estimates and pictures are made for.

use locality_core::analysis::interpret::Arguments;
use locality_core::ir::Param;
use locality_core::ir::Program;
use serde::Serialize;

use crate::scalars::given;

/// The integer parameters of a call.
#[derive(Clone)]
pub struct Sizes(Vec<(String, i64)>);

impl Sizes {
    /// Each integer among `params`, from `values` or else `otherwise`.
    pub fn of<'a>(
        params: impl Iterator<Item = &'a Param>,
        values: &[(String, f64)],
        otherwise: i64,
    ) -> Sizes {
        let integers = params.filter(|param| param.scalar().is_some_and(|scalar| scalar.is_integer()));
        let value = |name| given(values, name).map_or(otherwise, |value| value as i64);
        Sizes(integers.map(|param| (param.name.clone(), value(&param.name))).collect())
    }

    pub fn arguments(&self, program: &Program) -> Arguments {
        Arguments::by_name(program, |name| {
            Some(self.0.iter().find(|(it, _)| it == name).map_or(1, |it| it.1))
        })
    }

    /// ` with n = 10, m = 20`, or nothing.
    pub fn phrase(&self) -> String {
        let each: Vec<String> = self.0.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if each.is_empty() { String::new() } else { format!(" with {}", each.join(", ")) }
    }
}

impl Serialize for Sizes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().cloned())
    }
}
