//! Whether the order of two operands could change a result: whether one writes what the other touches.
//!
//! A pointer is followed to the buffers and parameters that it is computed from. One that is loaded
//! or returned may point at anything of its type.

use std::collections::{BTreeMap, BTreeSet};

use super::state::Lowerer;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{
    Argument, Binding, BufferId, BufferKind, Expr, ExprKind, FunctionId, Loc, Program, Scalar, Stmt,
    StmtKind, Type, VarId, walk_stmts,
};

/// How often an analysis goes round before it forgets offsets, which may grow without end.
const EXACT_ROUNDS: usize = 8;

/// What some code does itself, outside the functions that it calls.
#[derive(Clone, Default)]
pub struct Footprint {
    /// Each address, with the type that is accessed there and whether it is written. A copy of bytes has no type.
    accesses: Vec<(Expr, Option<Type>, bool)>,
    calls: Vec<(FunctionId, Vec<Argument>)>,
    prints: bool,
}

/// Two operands that may be evaluated in either order.
pub struct Unordered {
    loc: Loc,
    footprints: [Footprint; 2],
    /// The order is known after all, unless this load of the left operand is found in a narrowed value.
    unless_narrowed: Option<Expr>,
}

impl Footprint {
    fn of(block: &[Stmt]) -> Footprint {
        let mut footprint = Footprint::default();
        walk_stmts(block, &mut |stmt| {
            stmt.exprs().into_iter().for_each(|expr| footprint.add_loads(expr));
            match &stmt.kind {
                StmtKind::StoreThrough { pointer, value } => {
                    footprint.accesses.push((pointer.clone(), Some(value.ty()), true))
                }
                StmtKind::CopyBytes { to, from, .. } => {
                    footprint.accesses.extend([(to.clone(), None, true), (from.clone(), None, false)])
                }
                StmtKind::FillBytes { to, .. } | StmtKind::FreePointer(to) => {
                    footprint.accesses.push((to.clone(), None, true))
                }
                StmtKind::Call { function, arguments, .. } => {
                    footprint.calls.push((*function, arguments.clone()))
                }
                StmtKind::Print { .. } => footprint.prints = true,
                _ => {}
            }
        });
        footprint
    }

    fn add_loads(&mut self, expr: &Expr) {
        expr.walk(&mut |part| {
            if let ExprKind::Deref(pointer) = part.kind() {
                self.accesses.push((pointer.clone(), Some(part.ty()), false));
            }
        });
    }

    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty() && !self.has_effects()
    }

    pub fn has_effects(&self) -> bool {
        self.prints || !self.calls.is_empty() || self.accesses.iter().any(|(.., is_write)| *is_write)
    }
}

impl<'a> Lowerer<'a> {
    pub fn footprint(&self, effects: &[Stmt], value: &mut Value<'a>) -> Footprint {
        let mut footprint = Footprint::of(effects);
        value.exprs_mut().into_iter().for_each(|expr| footprint.add_loads(expr));
        if let Value::Record(address, _) = value {
            footprint.accesses.push((address.clone(), None, false));
        }
        footprint
    }

    pub fn note_unordered(&mut self, footprints: [Footprint; 2], unless_narrowed: Option<Expr>) {
        // Without a call, operands that conflict are undefined in C, and any order will do.
        let has_call = footprints.iter().any(|footprint| footprint.prints || !footprint.calls.is_empty());
        if has_call && !self.frame.is_unevaluated && !footprints.iter().any(Footprint::is_empty) {
            self.unordered.push(Unordered { loc: self.frame.loc, footprints, unless_narrowed });
        }
    }

    /// Leaves the order open for each variable in `expr` that was to be read last.
    pub fn reopen_order_in(&mut self, expr: &Expr) {
        // Those of one statement come last.
        for unordered in self.unordered.iter_mut().rev().take(16) {
            unordered.unless_narrowed.take_if(|load| expr.contains(&mut |part| part.is_same(load)));
        }
    }

    /// Refuses the unordered operands that conflict, once every function is lowered.
    pub fn check_unordered(&self) -> Result<()> {
        let mut open =
            self.unordered.iter().filter(|unordered| unordered.unless_narrowed.is_none()).peekable();
        if open.peek().is_none() {
            return Ok(());
        }
        let analysis = Analysis::of(&self.program);
        let refusal = |unordered: &Unordered| {
            let mut error =
                self.refusal("the result may depend on the order of these operands, which C leaves open");
            error.location = self.program.location(unordered.loc);
            error.help.insert(0, "give the operand that has a side effect a statement of its own".to_owned());
            error
        };
        let errors: Vec<_> =
            open.filter(|unordered| analysis.conflict(&unordered.footprints)).map(refusal).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Buffer(BufferId),
    /// What a parameter points at when its function starts.
    Param(VarId),
    Unknown,
    /// What is printed.
    Output,
}

/// A base, and the offset from it in bytes if that is a constant.
type Target = (Base, Option<i128>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Reached {
    target: Target,
    ty: Option<Type>,
    is_write: bool,
}

impl Reached {
    fn conflicts_with(&self, other: &Reached) -> bool {
        let ((base, offset), (other_base, other_offset)) = (self.target, other.target);
        let may_meet = match (base, other_base) {
            _ if base == other_base && base != Base::Unknown => {
                offset.zip(other_offset).is_none_or(|(a, b)| {
                    let reach = |access: &Reached| access.ty.map_or(i128::MAX >> 1, |ty| ty.bytes().into());
                    a < b + reach(other) && b < a + reach(self)
                })
            }
            (Base::Output, _) | (_, Base::Output) => false,
            (Base::Unknown, _) | (_, Base::Unknown) => {
                self.ty.zip(other.ty).is_none_or(|(Type { scalar: a, .. }, Type { scalar: b, .. })| {
                    (a.bytes(), a.is_float()) == (b.bytes(), b.is_float()) || a.bytes() == 1 || b.bytes() == 1
                })
            }
            _ => false,
        };
        may_meet && (self.is_write || other.is_write)
    }
}

struct Analysis<'p> {
    program: &'p Program,
    /// For each pointer variable, in terms of its function's parameters.
    targets: BTreeMap<VarId, BTreeSet<Target>>,
    /// For each pointer parameter, what any call passes, with no parameter left in it.
    passed: BTreeMap<VarId, BTreeSet<Target>>,
    /// For each function, what a call of it may touch that outlives the call.
    summaries: Vec<BTreeSet<Reached>>,
}

/// Adds `new` to `set`, and tells whether it grew.
fn grow<T: Ord>(set: &mut BTreeSet<T>, new: impl IntoIterator<Item = T>) -> bool {
    let before = set.len();
    set.extend(new);
    set.len() > before
}

impl<'p> Analysis<'p> {
    fn of(program: &'p Program) -> Self {
        let params =
            program.functions.iter().flat_map(|function| &function.params).filter_map(|param| param.var());
        let targets = params.map(|var| (var, BTreeSet::from([(Base::Param(var), Some(0))]))).collect();
        let summaries = vec![BTreeSet::new(); program.functions.len()];
        let mut analysis = Analysis { program, targets, passed: BTreeMap::new(), summaries };
        let footprints: Vec<Footprint> = program.functions.iter().map(|it| Footprint::of(&it.body)).collect();
        let mut round = 0;
        while analysis.follow_pointers(&footprints, round < EXACT_ROUNDS)
            | analysis.summarise(&footprints, round < EXACT_ROUNDS)
        {
            round += 1;
        }
        analysis
    }

    /// One round over all assignments and calls. Tells whether it found anything new.
    fn follow_pointers(&mut self, footprints: &[Footprint], is_exact: bool) -> bool {
        let (program, mut has_grown) = (self.program, false);
        for function in &program.functions {
            walk_stmts(&function.body, &mut |stmt| {
                for var in
                    stmt.defined_vars().iter().filter(|var| program[**var].ty.scalar == Scalar::Pointer)
                {
                    let new = match &stmt.kind {
                        StmtKind::Assign(_, value) => self.targets_of(value),
                        _ => vec![(Base::Unknown, None)],
                    };
                    has_grown |= add_targets(self.targets.entry(*var).or_default(), new, is_exact);
                }
            });
        }
        for (function, arguments) in footprints.iter().flat_map(|footprint| &footprint.calls) {
            for (param, value) in self.pointer_arguments(*function, arguments) {
                let new =
                    self.targets_of(value).into_iter().flat_map(|target| self.resolved(target)).collect();
                has_grown |= add_targets(self.passed.entry(param).or_default(), new, is_exact);
            }
        }
        has_grown
    }

    fn summarise(&mut self, footprints: &[Footprint], is_exact: bool) -> bool {
        let mut has_grown = false;
        for (position, footprint) in footprints.iter().enumerate().rev() {
            let mut own = BTreeSet::new();
            walk_stmts(&self.program.functions[position].body, &mut |stmt| {
                if let StmtKind::Allocate { buffer, .. } = stmt.kind {
                    own.insert(Base::Buffer(buffer));
                }
            });
            let mut found = self.accesses(footprint);
            found.retain(|access| {
                !own.contains(&access.target.0) && !self.summaries[position].contains(access)
            });
            let blurred = |access: Reached| Reached {
                target: (access.target.0, access.target.1.filter(|_| is_exact)),
                ..access
            };
            has_grown |= grow(&mut self.summaries[position], found.into_iter().map(blurred));
        }
        has_grown
    }

    fn pointer_arguments<'e>(
        &self,
        function: FunctionId,
        arguments: &'e [Argument],
    ) -> BTreeMap<VarId, &'e Expr> {
        let pairs = self.program[function].params.iter().zip(arguments);
        let pointers = pairs.filter_map(|pair| match pair {
            (Binding::Var(param), Argument::Value(value)) if value.scalar() == Scalar::Pointer => {
                Some((*param, value))
            }
            _ => None,
        });
        pointers.collect()
    }

    fn targets_of(&self, pointer: &Expr) -> Vec<Target> {
        match pointer.kind() {
            ExprKind::Null => Vec::new(),
            ExprKind::Address(buffer) if matches!(self.program[*buffer].kind, BufferKind::Table(_)) => {
                Vec::new()
            }
            ExprKind::Address(buffer) => vec![(Base::Buffer(*buffer), Some(0))],
            ExprKind::Var(var) => self.targets.get(var).into_iter().flatten().copied().collect(),
            ExprKind::Advance(base, items, bytes) => {
                let step = items.as_int().map(|items| items * i128::from(*bytes));
                self.targets_of(base).into_iter().map(|target| moved(target, step)).collect()
            }
            ExprKind::Select(_, a, b) => [self.targets_of(a), self.targets_of(b)].concat(),
            ExprKind::MemberArray(address, _) => self.targets_of(address),
            _ => vec![(Base::Unknown, None)],
        }
    }

    /// A target, with a parameter replaced by what any call passes for it.
    fn resolved(&self, target: Target) -> Vec<Target> {
        let (Base::Param(param), offset) = target else { return vec![target] };
        self.passed.get(&param).into_iter().flatten().map(|passed| moved(*passed, offset)).collect()
    }

    fn accesses(&self, footprint: &Footprint) -> Vec<Reached> {
        let output = Reached { target: (Base::Output, None), ty: None, is_write: true };
        let mut found = Vec::from_iter(footprint.prints.then_some(output));
        for &(ref address, ty, is_write) in &footprint.accesses {
            found.extend(self.targets_of(address).into_iter().map(|target| Reached { target, ty, is_write }));
        }
        for (function, arguments) in &footprint.calls {
            let arguments = self.pointer_arguments(*function, arguments);
            for &access in &self.summaries[function.0 as usize] {
                match access.target {
                    (Base::Param(param), offset) => {
                        let passed =
                            arguments.get(&param).into_iter().flat_map(|value| self.targets_of(value));
                        found
                            .extend(passed.map(|target| Reached { target: moved(target, offset), ..access }));
                    }
                    _ => found.push(access),
                }
            }
        }
        found
    }

    fn conflict(&self, footprints: &[Footprint; 2]) -> bool {
        let [first, second] = footprints.each_ref().map(|footprint| {
            let resolved = |access: Reached| {
                self.resolved(access.target).into_iter().map(move |target| Reached { target, ..access })
            };
            BTreeSet::from_iter(self.accesses(footprint).into_iter().flat_map(resolved))
        });
        first.iter().any(|a| second.iter().any(|b| a.conflicts_with(b)))
    }
}

fn moved((base, offset): Target, step: Option<i128>) -> Target {
    (base, offset.zip(step).map(|(offset, step)| offset + step))
}

fn add_targets(known: &mut BTreeSet<Target>, mut new: Vec<Target>, is_exact: bool) -> bool {
    new.retain(|target| !known.contains(target));
    grow(known, new.into_iter().map(|(base, offset)| (base, offset.filter(|_| is_exact))))
}
