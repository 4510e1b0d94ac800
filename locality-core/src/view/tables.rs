//! Views of each row of a table. A row is known only once an alias is bound to it, so its valid
//! range is found there, and the view is written into the accesses before any loop is scheduled.
//!
//! ```text
//! row = table[c]                   row = table[c]; end = ceil(row.len() / stride)
//! check i < row.len()       =>     check i < end
//! f(row[i])                        f(row[stride * i])
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::range::Range;
use super::{access, fault, insert_setup, valid, with_ranges};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{
    Argument, Binding, Block, BufferId, BufferKind, Expr, ExprKind, Loc, Program, Scalar, Stmt, StmtKind,
    rewrite_exprs, rewrite_stmts, walk_stmts,
};
use crate::mapping::{Viewed, Views};

/// Applies the views of tables, and leaves only those of slices in `views`.
pub fn view_tables(program: &mut Program, views: &mut Views, context: &Context) -> Result<()> {
    let is_table = |viewed: &mut Viewed| program[viewed.buffer].kind == BufferKind::Family;
    let tables: Vec<Viewed> = views.viewed.extract_if(.., is_table).collect();
    if !tables.is_empty() {
        let setup = take(&mut views.setup);
        insert_setup(program, views, setup);
    }
    for table in &tables {
        let aliases = aliases_of(program, table.buffer);
        check(program, table, &aliases)?;
        let memory = table.memory();
        program[memory].kind = BufferKind::Family;
        let mut names = BTreeMap::from([(table.buffer, memory)]);
        for alias in aliases {
            let (name, element) = (program[alias].name.clone(), program[memory].element);
            let row = program.new_buffer(name, element, BufferKind::Alias(vec![memory]));
            program[row].group = program[memory].group;
            view_row(program, &table.between(alias, row), context);
            names.insert(alias, row);
        }
        rebind(program, &names);
        let given = views.params.iter().find(|(_, binding)| *binding == Binding::Buffer(memory));
        let own = program.params.iter_mut().find(|(_, binding)| *binding == Binding::Buffer(table.buffer));
        own.into_iter().zip(given).for_each(|(own, given)| *own = given.clone());
    }
    Ok(())
}

/// The aliases in use that may stand for a row of `table`.
fn aliases_of(program: &Program, table: BufferId) -> BTreeSet<BufferId> {
    let params = program.functions.iter().flat_map(|function| &function.params);
    let mut aliases: BTreeSet<BufferId> = params.filter_map(|param| param.buffer()).collect();
    for block in program.blocks() {
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Bind { alias, .. } = stmt.kind {
                aliases.insert(alias);
            }
        });
    }
    aliases.retain(|alias| program.targets(*alias).contains(&table));
    aliases
}

/// Refuses what only a copy of the rows could give its meaning.
fn check(program: &Program, table: &Viewed, aliases: &BTreeSet<BufferId>) -> Result<()> {
    let name = &program[table.buffer].name;
    let refuse =
        |message: String, help: &str| Err(Diagnostic::error(&table.location, message).help(help).into());
    let mut targets = aliases.iter().flat_map(|alias| program.targets(*alias));
    if let Some(other) = targets.find(|target| *target != table.buffer) {
        return refuse(
            format!(
                "one pointer leads to a row of `{name}` or to `{}`, so the rows take no transforms",
                program[other].name
            ),
            "give each its own pointer, or pass the rows as one slice with `blockstride_2d`",
        );
    }
    let adds_to_memory = table.stack.iter().any(|view| {
        let mut is_load = |part: &Expr| matches!(part.kind(), ExprKind::Load(it, _) if *it == view.memory);
        view.write.as_ref().is_some_and(|side| side.value.contains(&mut is_load))
    });
    if table.stores_whole_elements() || adds_to_memory {
        return refuse(
            format!("this store to a row of `{name}` needs more than the value that is stored"),
            "write it in the C, or pass the rows as one slice with `blockstride_2d`",
        );
    }
    if table.is_read() && table.is_written() && !table.round_trips() {
        return refuse(
            format!(
                "the kernel reads and writes the rows of `{name}`, so it would see the effect of its own transforms"
            ),
            "read one table and write another, or pass the rows as one slice with `blockstride_2d`",
        );
    }
    Ok(())
}

fn view_row(program: &mut Program, row: &Viewed, context: &Context) {
    for view in &row.stack {
        access::fuse(program, view, false);
    }
    let prologue = take(&mut program.prologue);
    program.prologue = with_row_ranges(prologue, false, row, program, context);
    for at in 0..program.functions.len() {
        let function = &mut program.functions[at];
        let (body, is_passed) =
            (take(&mut function.body), function.params.contains(&Binding::Buffer(row.buffer)));
        program.functions[at].body = with_row_ranges(body, is_passed, row, program, context);
    }
}

/// Keeps the range of each view of the row in variables, which are set wherever its alias is.
fn with_row_ranges(
    mut block: Block,
    is_passed: bool,
    row: &Viewed,
    program: &mut Program,
    context: &Context,
) -> Block {
    for view in &row.stack {
        block = fault::translate_in_place(block, view, program);
    }
    let name = program[row.buffer].name.clone();
    let mut edges = || ["begin", "end"].map(|edge| program.new_var(format!("{name}_{edge}"), Scalar::I64));
    let vars = BTreeMap::from_iter(row.stack.iter().map(|view| (view.logical, edges())));
    let set = |buffer: BufferId, range: Range| {
        let edges = vars[&buffer].into_iter().zip([range.begin, range.end]);
        edges.map(|(var, edge)| Stmt::assign(var, edge.cast(Scalar::I64), Loc::NONE))
    };
    let mut measure = |out: &mut Block| {
        let mut code = Block::new();
        let ranges = BTreeMap::from_iter(valid::ranges(row, None, program, context, &mut code));
        rewrite_exprs(&mut code, &mut |part| with_ranges(part, &ranges));
        out.extend(code);
        out.extend(ranges.into_iter().flat_map(|(buffer, range)| set(buffer, range)));
    };
    let (mut opening, mut is_bound) = (Block::new(), is_passed);
    block = rewrite_stmts(block, &mut |stmt, out| {
        let binds = matches!(stmt.kind, StmtKind::Bind { alias, .. } if alias == row.buffer);
        out.push(stmt);
        if binds {
            is_bound = true;
            measure(out);
        }
    });
    if is_passed {
        measure(&mut opening);
    } else if is_bound {
        opening.extend(vars.keys().flat_map(|buffer| set(*buffer, Range::up_to(Expr::index(0)))));
    }
    let read = |var| if is_bound { program.read(var).cast(Scalar::Index) } else { Expr::index(0) };
    let ranges =
        vars.iter().map(|(buffer, [begin, end])| (*buffer, Range { begin: read(*begin), end: read(*end) }));
    let ranges = BTreeMap::from_iter(ranges);
    rewrite_exprs(&mut block, &mut |part| with_ranges(part, &ranges));
    [opening, block].concat()
}

/// Binds, passes and tests the aliases of memory in place of the kernel's own.
fn rebind(program: &mut Program, names: &BTreeMap<BufferId, BufferId>) {
    let rename = |buffer: &mut BufferId| *buffer = *names.get(buffer).unwrap_or(buffer);
    let renamed = |mut block: Block| {
        rewrite_exprs(&mut block, &mut |part| match part.kind() {
            ExprKind::Present(buffer) => {
                Some(Expr::new(ExprKind::Present(*names.get(buffer)?), part.ty(), part.loc()))
            }
            _ => None,
        });
        rewrite_stmts(block, &mut |mut stmt, out| {
            match &mut stmt.kind {
                StmtKind::Bind { alias, target, .. } => target.iter_mut().chain([alias]).for_each(rename),
                StmtKind::Free(buffer) => rename(buffer),
                StmtKind::Check(_, fault) => fault.buffer.iter_mut().for_each(rename),
                StmtKind::Call { arguments, .. } => arguments.iter_mut().for_each(|argument| {
                    if let Argument::Buffer(Some(buffer)) = argument {
                        rename(buffer);
                    }
                }),
                _ => {}
            }
            out.push(stmt);
        })
    };
    program.prologue = renamed(take(&mut program.prologue));
    program.edit_bodies(|_, body| renamed(body));
    for param in program.functions.iter_mut().flat_map(|function| &mut function.params) {
        if let Binding::Buffer(buffer) = param {
            rename(buffer);
        }
    }
}
