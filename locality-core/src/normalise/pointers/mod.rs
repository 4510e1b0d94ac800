//! Replaces each pointer by a buffer and an offset.
//!
//! A pointer that has one possible buffer leaves only its offset. Any other also has an alias, and
//! a number that identifies its storage for comparisons. Dead-code removal drops what is not used.
//!
//! ```text
//! p = x + 4; *p++ = 0   =>   p = 4; x[p] = 0; p = p + 1
//! ```

mod access;
mod aliases;
mod bulk;
mod dispatch;
mod elements;
mod expr;
mod loads;
mod member;
mod offset;
mod points_to;
mod pool;
mod reach;
mod specialise;
mod stmt;
mod touch;
mod value;
mod variable;

use crate::diagnostic::OR_UNSAFE;
use crate::target::layout::DataLayout;
use std::collections::BTreeMap;

use self::pool::Pool;
use self::variable::Parts;
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Binding, Block, BufferId, BufferKind, Expr, FunctionId, Loc, Program, Scalar, VarId};

pub use points_to::{Holder, Pointee, PointsTo, Stored, WORD};
pub use reach::Reach;
pub use touch::{Effect, Touch, touches};

/// What the other functions of a handle mean for one.
#[derive(Default)]
pub struct Inheritance {
    pub stored: Stored,
    /// The parameters that may have any type of element.
    pub untyped: std::collections::BTreeSet<BufferId>,
    /// For memory that nothing writes, the slice that has it as elements of another type.
    pub views: BTreeMap<(BufferId, crate::ir::Type), BufferId>,
}

pub fn remove_pointers(program: &mut Program, layout: &DataLayout, inherited: &Inheritance) -> Result<()> {
    specialise::specialise(program, &inherited.stored);
    loads::name_loaded_pointers(program, &inherited.stored);
    let functions: Vec<FunctionId> = (0..program.functions.len() as u32).map(FunctionId).collect();
    let points_to = PointsTo::solve(program, &functions, &inherited.stored);
    elements::choose_elements(program, &points_to, &inherited.untyped)?;
    let mut lowering = Lowering {
        params: program.functions.iter().map(|function| function.params.clone()).collect(),
        generation: program.new_var("allocations", Scalar::I64),
        program,
        points_to: &points_to,
        layout,
        function: FunctionId::ENTRY,
        parts: BTreeMap::new(),
        identities: BTreeMap::new(),
        pools: BTreeMap::new(),
        views: &inherited.views,
        checks: None,
        error: None,
    };
    lowering.open_pools();

    functions.into_iter().for_each(|function| lowering.function(function));
    lowering.fill_pools();
    let choices = lowering.choices();
    if let Some(error) = lowering.error {
        return Err(error.into());
    }
    if program.buffers.iter().any(|buffer| matches!(buffer.kind, BufferKind::Alias(_))) {
        aliases::forward_aliases(program);
        dispatch::dispatch(program, &choices);
        aliases::forward_aliases(program);
    }
    Ok(())
}

fn refusal(program: &Program, loc: Loc, message: &str, help: &str) -> Diagnostic {
    Diagnostic::error(&program.location(loc), message).help(help).help(OR_UNSAFE)
}

struct Lowering<'a> {
    program: &'a mut Program,
    points_to: &'a PointsTo,
    layout: &'a DataLayout,
    /// Each function's parameters, while they were still pointers.
    params: Vec<Vec<Binding>>,
    function: FunctionId,
    parts: BTreeMap<VarId, Parts>,
    identities: BTreeMap<BufferId, VarId>,
    pools: BTreeMap<BufferId, Pool>,
    views: &'a BTreeMap<(BufferId, crate::ir::Type), BufferId>,
    /// Counts the allocations of the current function.
    generation: VarId,
    /// What must stand before the current statement, while an expression that it always evaluates is lowered.
    checks: Option<Block>,
    error: Option<Diagnostic>,
}

impl Lowering<'_> {
    /// Only the first refusal is kept, since one cause gives many.
    fn refuse(&mut self, loc: Loc, message: &str, help: &str) {
        self.error.get_or_insert_with(|| refusal(self.program, loc, message, help));
    }

    /// `value`, computed once.
    fn temporary(&mut self, name: &str, value: Expr, loc: Loc, out: &mut Block) -> Expr {
        if value.as_int().is_some() || value.as_var().is_some() {
            return value;
        }
        self.program.define(name, value, loc, out)
    }
}
