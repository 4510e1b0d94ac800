//! Infers the length of a buffer's rows from the kernel's subscripts.

use std::collections::BTreeMap;

use super::attach::slice_named;
use crate::analysis::facts::{Facts, each_with_facts};
use crate::analysis::poly::{Poly, gcd};
use crate::diagnostic::{Diagnostic, Located};
use crate::ir::{BufferId, Expr, Program};
use crate::request::{Text, Transform, TransformKind};

/// The row length, in elements, of each slice that has one and for which `blockstride_2d` states
/// none. `program` is the fast version, and the lengths hold in `general` too.
pub fn row_lengths(
    program: &Program,
    general: &Program,
    transforms: &[Located<Transform>],
) -> BTreeMap<BufferId, Expr> {
    let unstated = transforms
        .iter()
        .filter(|entry| matches!(entry.value.kind, TransformKind::Blockstride2d { width: None, .. }));
    let names = unstated.flat_map(|entry| &entry.value.buffers);
    let slices: Vec<BufferId> =
        names.filter_map(|name| Some(slice_named(&program.params, &name.value)?.0)).collect();
    if slices.is_empty() {
        return BTreeMap::new();
    }
    let mut subscripts: BTreeMap<BufferId, Vec<(Poly, Facts)>> = BTreeMap::new();
    for function in &program.functions {
        each_with_facts(&mut function.body.clone(), &Facts::at_entry(program), &mut |stmt, facts, _| {
            for access in stmt.accesses().into_iter().filter(|access| !access.offset.ty().is_vector()) {
                for target in program.targets(access.buffer) {
                    subscripts.entry(target).or_default().push((Poly::of(&access.offset), facts.clone()));
                }
            }
        });
    }
    let sizes = Facts::at_entry(general);
    let row_length = |buffer: BufferId| {
        if let Some(declared) = program[buffer].row_length.as_ref().filter(|row| sizes.is_known_at_entry(row))
        {
            return Some((buffer, super::formula::to_index(declared)));
        }
        let scalars = infer(&sizes, subscripts.get(&buffer)?)?;
        let (elements, rest) = scalars.divide(&Poly::constant(program[buffer].group));
        rest.is_zero().then(|| (buffer, elements.to_expr()))
    };
    slices.into_iter().filter_map(row_length).collect()
}

pub fn unknown(name: &Text) -> Diagnostic {
    let message = format!("cannot tell the row length of `{}` from the kernel's subscripts", name.value);
    let help = format!("state it, as in `blockstride_2d: {{buffers: {}, width: w}}`", name.value);
    Diagnostic::error(&name.location, message).token(&name.value).help(help)
}

/// What each varying factor of a subscript is multiplied by.
fn slopes(sizes: &Facts, subscript: &Poly) -> Vec<Poly> {
    let mut slopes: BTreeMap<Vec<Expr>, Poly> = BTreeMap::new();
    for (product, coefficient) in subscript.terms() {
        let (fixed, varying): (Vec<Expr>, Vec<Expr>) =
            product.iter().cloned().partition(|atom| sizes.is_known_at_entry(atom));
        if !varying.is_empty() {
            let slope = slopes.entry(varying).or_default();
            *slope = slope.clone() + Poly::term(fixed, coefficient);
        }
    }
    slopes.into_values().collect()
}

/// `(factor, rest)` with `poly == ±factor * rest`, where the coefficients of `rest` share no factor.
fn primitive(poly: &Poly) -> (i128, Poly) {
    let factor = poly.content();
    let sign =
        poly.terms().max_by_key(|(product, _)| product.len()).map_or(1, |(_, leading)| leading.signum());
    (factor, poly.divide(&Poly::constant(factor * sign)).0)
}

fn infer(sizes: &Facts, subscripts: &[(Poly, Facts)]) -> Option<Poly> {
    let each: Vec<Vec<Poly>> = subscripts.iter().map(|(subscript, _)| slopes(sizes, subscript)).collect();
    let columns_fit = |row: &Poly| {
        subscripts
            .iter()
            .all(|(subscript, facts)| facts.within_one_divisor(&subscript.divide(row).1, row).is_some())
    };
    let symbolic = each.iter().flatten().filter(|slope| slope.as_constant().is_none());
    let symbolic: Vec<(i128, Poly)> = symbolic.map(primitive).collect();
    let Some((_, base)) = symbolic.first() else {
        // With constant sizes, the rows are the largest step of a subscript that has two.
        let steps = each.iter().filter(|slopes| slopes.len() > 1).flatten().filter_map(Poly::as_constant);
        return steps.map(i128::abs).max().filter(|&row| row > 1).map(Poly::constant).filter(columns_fit);
    };
    if symbolic.iter().any(|(_, other)| other != base) {
        // The diagonal of a matrix steps by `n + 1`, and the planes of a volume by several rows.
        let mut rows: Vec<Poly> = symbolic.into_iter().map(|(_, step)| step).collect();
        rows.sort_by_key(Poly::degree);
        return rows.into_iter().find(columns_fit);
    }
    // Alone, a step of `n + 1` may as well be down a column of wider rows.
    let is_diagonal = base.constant_term() != 0 && each.iter().all(|slopes| slopes.len() <= 1);
    if is_diagonal && columns_fit(&(base.clone() - base.constant_term())) {
        return None;
    }
    // `2 * y * w` may be every other row of `w`, or each row of `2 * w`.
    match symbolic.iter().fold(0, |factor, (own, _)| gcd(factor, *own)) {
        1 => Some(base.clone()),
        factor => [base.clone(), base.clone() * factor].into_iter().find(columns_fit),
    }
}
