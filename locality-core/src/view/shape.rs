//! Keeps a view that shares its gaps inside its own rows and columns.
//!
//! The length of its slice cannot do that: the slice also holds the gaps.

use super::range::Range;
use crate::ir::{Binding, Expr, Program, Scalar};
use crate::ir::{CType, Param, ParamKind};
use crate::mapping::code::{Code, HUGE, saturating_product};
use crate::mapping::{View, Viewed, Views};
use crate::request::Target;

/// Adds the parameters `NAME__rows` and `NAME__columns` for each slice with an index transform.
/// No element is valid if the kernel's rows are longer than that.
pub fn confine(program: &mut Program, views: &mut Views, target: &Target) {
    let usize = Scalar::integer(target.layout.pointer_bytes, false);
    let mut code = Code::new(program);
    for viewed in &mut views.viewed {
        let Some(path) = viewed.stack.iter().flat_map(View::reaches).map(|reach| &reach.path).next() else {
            continue;
        };
        if path.steps.is_empty() {
            continue;
        }
        let [rows, columns] = ["rows", "columns"].map(|role| {
            let name = format!("{}__{role}", code.program[viewed.buffer].name);
            let var = code.program.new_var(&name, usize);
            let param = (Param { name, kind: ParamKind::Value(CType::Usize(usize)) }, Binding::Var(var));
            code.program.params.push(param.clone());
            views.params.push(param);
            code.amount(role, code.program.read(var)).value
        });
        let width = path.grids().next().map_or(columns.clone(), |grid| grid.width.amount.value.clone());
        let count = saturating_product(rows, width.clone().greater(Expr::index(0)), true);
        let count = Expr::select(columns.less(width), Expr::index(0), count);
        let group = i64::from(code.program[viewed.buffer].group);
        let scalars = count.lesser(Expr::index(HUGE / group)) * Expr::index(group);
        viewed.end = Some(code.define("elements", scalars));
    }
    views.setup.append(&mut code.block);
}

/// The part of `range` that lies inside the view's shape, if it has one.
pub(super) fn confined(range: Range, viewed: &Viewed) -> Range {
    let Some(end) = viewed.end.clone() else { return range };
    range.intersect(Range { begin: Expr::index(0), end })
}
