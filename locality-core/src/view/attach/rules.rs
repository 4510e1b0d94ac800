//! Which lists of transforms are refused, and which entries do nothing.

use super::params::scaled_as;
use super::slice_named;
use crate::diagnostic::{Diagnostic, Located, Location, Result};
use crate::ir::{BufferId, ExprKind, Program, Scalar, StmtKind, any_stmt};
use crate::ir::{CType, ParamKind};
use crate::mapping::View;
use crate::request::{Direction, Text, Transform, TransformKind};

/// The most operations that one access may become.
const MOST_OPERATIONS: usize = 20_000;

/// The warnings, if there is no error.
pub fn check(program: &Program, transforms: &[Located<Transform>]) -> Result<Vec<Diagnostic>> {
    let calls_original = any_stmt(program.body(), &mut |stmt| stmt.kind == StmtKind::CallOriginal);
    if let Some(first) = transforms.first().filter(|_| calls_original) {
        let error = Diagnostic::error(
            &first.location,
            "this kernel cannot be analysed, so it cannot have transforms",
        );
        return Err(error.help("remove `unsafe: true` to see which line is in the way").into());
    }
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    for (position, entry) in transforms.iter().enumerate() {
        let found =
            names(program, entry).or_else(|| meaning(program, entry, &transforms[..position], transforms));
        match found {
            Some(error) => errors.push(error),
            None => warnings.extend(has_no_effect(program, entry)),
        }
    }
    if errors.is_empty() { Ok(warnings) } else { Err(errors) }
}

fn names(program: &Program, entry: &Located<Transform>) -> Option<Diagnostic> {
    let buffers = &entry.value.buffers;
    if buffers.is_empty() {
        return Some(Diagnostic::error(&entry.location, "this transform names no buffer"));
    }
    buffers.iter().enumerate().find_map(|(position, name)| {
        let error = |message: String| Diagnostic::error(&name.location, message).token(&name.value);
        if buffers[..position].iter().any(|earlier| earlier.value == name.value) {
            return Some(error(format!("`{}` is listed twice in one transform", name.value)));
        }
        if program.outline.state.as_ref().is_some_and(|state| state.holds(&name.value)) {
            let error = error(format!("the handle keeps `{}`, so it takes no transforms", name.value));
            return Some(error.help("lay it out in Rust, once, before you give it to the handle"));
        }
        let params = || program.params.iter().map(|(param, _)| param);
        let slices =
            params().filter(|param| matches!(param.kind, ParamKind::Slice { .. } | ParamKind::Rows { .. }));
        let slices = slices.map(|param| &param.name);
        match params().find(|param| param.name == name.value).map(|param| &param.kind) {
            Some(ParamKind::Rows { .. }) if entry.value.kind == TransformKind::InPlace => Some(
                error(format!("`{}` is a table, which cannot share its rows with another", name.value))
                    .help("call the kernel from a short C function that passes one table twice"),
            ),
            Some(ParamKind::Slice { .. } | ParamKind::Rows { .. }) => None,
            Some(_) => Some(error(format!("`{}` is not a buffer", name.value)).suggest(&name.value, slices)),
            None => Some(
                error(format!("the kernel has no buffer named `{}`", name.value))
                    .suggest(&name.value, slices),
            ),
        }
    })
}

fn lists(entry: &Located<Transform>, name: &Text) -> bool {
    entry.value.buffers.iter().any(|listed| listed.value == name.value)
}

fn meaning(
    program: &Program,
    entry: &Located<Transform>,
    earlier: &[Located<Transform>],
    all: &[Located<Transform>],
) -> Option<Diagnostic> {
    use TransformKind::*;
    let transform = &entry.value;
    let element = |name: &Text| slice_named(&program.params, &name.value).map(|(_, element)| element);
    if transform.kind == InPlace {
        return in_place(program, entry, earlier, all);
    }
    transform.buffers.iter().find_map(|name| {
        let error = |message: String| Diagnostic::error(&name.location, message).token(&name.value);
        let (own, buffer) = (element(name)?, &name.value);
        match &transform.kind {
            Prescale { .. } | Postscale { .. } | PrescaleVector | PostscaleVector => match scaled_as(own) {
                None => Some(
                    error(format!("`{buffer}` cannot be scaled, since the kernel's elements are not floating-point"))
                        .help("`map` takes any C expression; `convert` gives a floating-point kernel integer storage"),
                ),
                Some(_) if element(&transform.buffers[0]) != Some(own) => Some(
                    error(format!("`{}` and `{buffer}` differ in type, so they cannot share a scale", transform.buffers[0].value))
                        .help("give each an entry of its own"),
                ),
                Some(_) => None,
            },
            Convert { .. } if matches!(own, CType::Record(_) | CType::Vector(_) | CType::Scalar(Scalar::Bool)) => {
                Some(error(format!("`{buffer}` cannot be converted, since its elements are not numbers")))
            }
            Map { .. } if matches!(own, CType::Record(_) | CType::Vector(_) | CType::Complex(_)) => {
                Some(error(format!("`map` needs scalar elements, which `{buffer}` does not have")))
            }
            Map { read: None, write: None, .. } => {
                Some(Diagnostic::error(&entry.location, "`map` needs `read`, `write` or both"))
            }
            Permute { group: 0 } => Some(Diagnostic::error(&entry.location, "`group` must be at least 1")),
            Blockstride2d { .. } => {
                let mixes_rows = |other: &&Located<Transform>| {
                    let on_same_side = transform.only.zip(other.value.only).is_none_or(|(a, b)| a == b);
                    on_same_side && lists(other, name) && matches!(other.value.kind, Permute { .. } | Blockstride { .. } | Map { .. })
                };
                earlier.iter().find(mixes_rows).map(|other| {
                    error(format!("`blockstride_2d` comes too late to see the rows of `{buffer}`"))
                        .related(&other.location, "after this, an index no longer tells its row")
                        .help("list `blockstride_2d` first, or use `blockstride` and give the block")
                })
            }
            _ => None,
        }
    })
}

fn in_place(
    program: &Program,
    entry: &Located<Transform>,
    earlier: &[Located<Transform>],
    all: &[Located<Transform>],
) -> Option<Diagnostic> {
    let error = |message: String| Diagnostic::error(&entry.location, message);
    let [a, b] = entry.value.buffers.as_slice() else {
        return Some(error("`in_place` takes two buffers".to_owned()).help("write `in_place: [src, dst]`"));
    };
    let is_paired = |other: &&Located<Transform>| {
        other.value.kind == TransformKind::InPlace && (lists(other, a) || lists(other, b))
    };
    if let Some(other) = earlier.iter().find(is_paired) {
        return Some(
            error("a buffer can be in only one `in_place` pair".to_owned())
                .related(&other.location, "the first pair"),
        );
    }
    let storage = |name: &Text| {
        let (buffer, element) = slice_named(&program.params, &name.value)?;
        let converted =
            all.iter().rev().filter(|other| lists(other, name)).find_map(|other| match other.value.kind {
                TransformKind::Convert { to } => Some(to),
                _ => None,
            });
        let record = matches!(element, CType::Record(_)).then_some(element);
        Some((
            program.is_written(buffer),
            (converted.unwrap_or(program[buffer].element), program[buffer].group, record),
        ))
    };
    let ((a_is_written, a_storage), (b_is_written, b_storage)) = (storage(a)?, storage(b)?);
    let (a, b) = (&a.value, &b.value);
    if a_is_written && b_is_written {
        return Some(error(format!("the kernel writes both `{a}` and `{b}`, so they cannot share a slice")));
    }
    (a_storage != b_storage).then(|| {
        error(format!("`{a}` and `{b}` are stored as different types, so they cannot share a slice"))
            .help("`convert` both to one type")
    })
}

fn has_no_effect(program: &Program, entry: &Located<Transform>) -> Option<Diagnostic> {
    use TransformKind::*;
    let side = match &entry.value.kind {
        Prescale { .. } | PrescaleVector | Map { write: None, .. } => Direction::Read,
        Postscale { .. } | PostscaleVector | Map { read: None, .. } => Direction::Write,
        _ => entry.value.only?,
    };
    let buffers = entry.value.buffers.iter().filter_map(|name| slice_named(&program.params, &name.value));
    let (is_used, verb): (fn(&Program, BufferId) -> bool, _) = match side {
        Direction::Read => (Program::is_read, "reads"),
        Direction::Write => (Program::is_written, "writes"),
    };
    let name = &entry.value.buffers[0];
    (!buffers.into_iter().any(|(buffer, _)| is_used(program, buffer))).then(|| {
        let message = format!("this transform has no effect, since the kernel never {verb} `{}`", name.value);
        Diagnostic::warning(&name.location, message).token(&name.value)
    })
}

/// Refuses a `write` that reads what it replaces through later views which take that read to another
/// element. Its result would depend on the order of the stores.
pub fn check_replaced(stack: &[View], name: &str, location: &Location) -> Result<()> {
    let mut later = stack.iter().skip_while(|view| !view.accumulates()).skip(1);
    if !later.any(View::reads_elsewhere) {
        return Ok(());
    }
    let message = format!("`write` reads an element of `{name}` that another store may change");
    let help = "a later transform reads and writes at different places: list it before this `map`, \
                or give one `map` both `read` and `write`";
    Err(Diagnostic::error(location, message).token(name).help(help).into())
}

/// Refuses a stack in which maps or complex scales, each using its input several times, multiply up.
pub fn check_size(stack: &[View], location: &Location) -> Result<()> {
    let mut operations = 1_usize;
    for view in stack.iter().rev() {
        let (inner, mut own) = (operations, 0);
        for side in view.read.iter().chain(&view.write) {
            side.value.contains(&mut |part| {
                own += if matches!(part.kind(), ExprKind::Load(buffer, _) if *buffer == view.memory) {
                    inner
                } else {
                    1
                };
                own > MOST_OPERATIONS
            });
        }
        if own > MOST_OPERATIONS {
            let message = format!("these transforms make each access more than {MOST_OPERATIONS} operations");
            return Err(Diagnostic::error(location, message)
                .help("merge some of them into one `map`")
                .into());
        }
        operations = own;
    }
    Ok(())
}
