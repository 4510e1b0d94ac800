//! `fixed:`, which makes scalar parameters constants.

use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{
    Binding, Expr, ExprKind, FaultKind, Loc, Param, ParamKind, Program, Scalar, Stmt, VarId, Vars,
};
use crate::request::Fragments;
use crate::request::{Text, TransformKind, Variant};

/// Replaces each parameter in the variant's `fixed:` by its value, and drops it.
pub fn fix(program: &mut Program, variant: &Variant, fragments: &dyn Fragments) -> Result<()> {
    if variant.fixed.is_empty() {
        return Ok(());
    }
    let lengths = add_lengths(program, variant)?;
    let values = values(program, variant, fragments)?;
    let checks: Vec<Stmt> = values.iter().flat_map(|(_, value)| fits(value, &lengths)).collect();
    program.params.retain(|(_, binding)| values.iter().all(|(var, _)| *binding != Binding::Var(*var)));
    let mut replace = |expr: &Expr| {
        values.iter().find(|(var, _)| expr.as_var() == Some(*var)).map(|(_, value)| value.clone())
    };
    for length in program.buffers.iter_mut().filter_map(|buffer| buffer.row_length.as_mut()) {
        *length = length.rewrite(&mut replace);
    }
    let assignments = values.into_iter().map(|(var, value)| Stmt::assign(var, value, Loc::NONE));
    program.body_mut().splice(0..0, checks.into_iter().chain(assignments));
    super::finish(program);
    Ok(())
}

/// Adds a parameter for each `len(BUFFER)`.
fn add_lengths(program: &mut Program, variant: &Variant) -> Result<Vars> {
    let slices = program.params.iter().filter(|(param, _)| matches!(param.kind, ParamKind::Slice { .. }));
    let slices: Vec<String> = slices.map(|(param, _)| param.name.clone()).collect();
    let mut lengths = Vars::new();
    for (_, text) in &variant.fixed {
        for slice in text.measured() {
            if !slices.contains(&slice) {
                let message = format!("the kernel has no pointer parameter `{slice}`");
                return Err(Diagnostic::error(&text.location, message).suggest(&slice, &slices).into());
            }
            let slice = owner(program, variant, &slice);
            let param = Param::length_of(&slice);
            if program.params.iter().all(|(known, _)| *known != param) {
                let var = program.new_var(Param::length_variable(&slice), Scalar::I64);
                program.params.push((param, Binding::Var(var)));
                lengths.insert(var);
            }
        }
    }
    Ok(lengths)
}

/// The buffer that names the caller's slice: of two that are `in_place`, the first parameter.
fn owner(program: &Program, variant: &Variant, buffer: &str) -> String {
    let shares = |name: &&String| {
        let lists =
            |list: &[Text]| [buffer, name].iter().all(|it| list.iter().any(|listed| listed.value == *it));
        variant
            .transforms
            .iter()
            .any(|it| it.value.kind == TransformKind::InPlace && lists(&it.value.buffers))
    };
    program.params.iter().map(|(param, _)| &param.name).find(shares).map_or(buffer, String::as_str).to_owned()
}

/// A length that does not fit its parameter is an error, and is not cut down to another.
fn fits(value: &Expr, lengths: &Vars) -> Vec<Stmt> {
    let ExprKind::Cast(wide) = value.kind() else { return Vec::new() };
    if !wide.uses_any(lengths) || wide.scalar() != Scalar::I64 || !value.scalar().is_integer() {
        return Vec::new();
    }
    let (least, most) = value.scalar().range();
    let tests = [
        Expr::long(least).at_most(wide.clone()),
        wide.clone().at_most(Expr::long(most.min(i64::MAX.into()))),
    ];
    tests.map(|test| Stmt::check(test, FaultKind::Overflow, Loc::NONE)).into()
}

/// Each value is over the parameters that stay: it may name one that is fixed before it.
fn values(program: &mut Program, variant: &Variant, fragments: &dyn Fragments) -> Result<Vec<(VarId, Expr)>> {
    let scalars = program.params.iter().filter(|(_, binding)| matches!(binding, Binding::Var(_)));
    let scope: Vec<(String, Binding)> = scalars
        .map(|(param, binding)| {
            (param.measures().map_or(param.name.clone(), Param::length_variable), *binding)
        })
        .collect();
    let mut values: Vec<(VarId, Expr)> = Vec::new();
    let mut errors = Vec::new();
    for (name, text) in &variant.fixed {
        let Some(&(_, Binding::Var(var))) = scope.iter().find(|(known, _)| *known == name.value) else {
            errors.push(not_a_scalar(name, &scope));
            continue;
        };
        let scalar = program[var].ty.scalar;
        let value =
            text.replacing_lengths(&mut |buffer| Param::length_variable(&owner(program, variant, buffer)));
        let text = &Text { value, ..text.clone() };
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
