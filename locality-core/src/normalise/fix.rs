//! `fixed:`, which makes scalar parameters constants.

use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Binding, Expr, Loc, Program, Stmt, VarId};
use crate::request::Fragments;
use crate::request::{Text, Variant};

/// Replaces each parameter in the variant's `fixed:` by its value, and drops it.
pub fn fix(program: &mut Program, variant: &Variant, fragments: &dyn Fragments) -> Result<()> {
    if variant.fixed.is_empty() {
        return Ok(());
    }
    let values = values(program, variant, fragments)?;
    program.params.retain(|(_, binding)| values.iter().all(|(var, _)| *binding != Binding::Var(*var)));
    let mut replace = |expr: &Expr| {
        values.iter().find(|(var, _)| expr.as_var() == Some(*var)).map(|(_, value)| value.clone())
    };
    for length in program.buffers.iter_mut().filter_map(|buffer| buffer.row_length.as_mut()) {
        *length = length.rewrite(&mut replace);
    }
    let assignments = values.into_iter().map(|(var, value)| Stmt::assign(var, value, Loc::NONE));
    program.body_mut().splice(0..0, assignments);
    super::finish(program);
    Ok(())
}

/// Each value is over the parameters that stay: it may name one that is fixed before it.
fn values(program: &mut Program, variant: &Variant, fragments: &dyn Fragments) -> Result<Vec<(VarId, Expr)>> {
    let scalars = program.params.iter().filter(|(_, binding)| matches!(binding, Binding::Var(_)));
    let scope: Vec<(String, Binding)> =
        scalars.map(|(param, binding)| (param.name.clone(), *binding)).collect();
    let mut values: Vec<(VarId, Expr)> = Vec::new();
    let mut errors = Vec::new();
    for (name, text) in &variant.fixed {
        let Some(&(_, Binding::Var(var))) = scope.iter().find(|(known, _)| *known == name.value) else {
            errors.push(not_a_scalar(name, &scope));
            continue;
        };
        let scalar = program[var].ty.scalar;
        let mut value = match fragments.expression(program, text, &scope, scalar.is_float()) {
            Ok(value) => value.cast(scalar),
            Err(found) => {
                errors.extend(found);
                continue;
            }
        };
        values.iter().for_each(|(earlier, its)| value = value.substitute(*earlier, its));
        if value.uses(var) {
            let message = format!("the value of `{}` depends on itself", name.value);
            errors.push(Diagnostic::error(&text.location, message));
        }
        values.iter_mut().for_each(|(_, earlier)| *earlier = earlier.substitute(var, &value));
        values.push((var, value));
    }
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

fn not_a_scalar(name: &Text, scope: &[(String, Binding)]) -> Diagnostic {
    Diagnostic::error(&name.location, format!("the kernel has no scalar parameter `{}`", name.value))
        .suggest(&name.value, scope.iter().map(|(known, _)| known))
}
