//! A kernel at fixed sizes: its statement instances, their data and their dependences.

use std::collections::{BTreeMap, BTreeSet};

use locality_core::analysis::interpret::{Arguments, Stop, trace};
use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::ir::FaultKind;
use locality_core::ir::{BinaryOp, BufferId, Expr, Program, VarId};

use super::operation::{Operation, Reference, operations};

/// The search takes time with the square of this, and its result is meant to be read.
const MOST_STATEMENTS: usize = 512;
/// Statements that the interpreter may run, loop heads and checks included.
const MOST_STEPS: u64 = 64 * MOST_STATEMENTS as u64;

/// Positions in [`Instance::statements`], in the order in which they are to run.
pub type Order = Vec<usize>;

/// One execution of an operation.
pub struct Statement {
    pub operation: usize,
    /// The value of each loop's variable.
    pub indices: Vec<i64>,
    /// Each element that it touches, once, reads first.
    pub elements: Vec<(BufferId, i64)>,
}

pub struct Instance<'a> {
    pub program: &'a Program,
    pub operations: Vec<Operation<'a>>,
    /// In the order of the source.
    pub statements: Vec<Statement>,
    /// For each assigned variable, the number of outer loops in whose every iteration it is new.
    pub scopes: BTreeMap<VarId, usize>,
    /// What every order must keep.
    pub dependences: Dependences,
    /// What an order must keep to give the same bits.
    pub exact_dependences: Dependences,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Datum {
    /// A variable in one iteration of the loops around its scope.
    Var(VarId, Vec<i64>),
    Element(BufferId, i64),
}

/// Reads commute with reads, and accumulations with those by the same operator.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Read,
    Accumulate(BinaryOp),
    Write,
}

/// Pairs of statements, of which the first must run first.
#[derive(Default)]
pub struct Dependences {
    pub edges: BTreeSet<(usize, usize)>,
    /// For each datum, the latest uses that commute, and those before them.
    latest: BTreeMap<Datum, (Use, Vec<usize>, Vec<usize>)>,
}

impl Dependences {
    fn add(
        &mut self,
        statement: usize,
        reads: &[Datum],
        writes: &[Datum],
        accumulation: Option<(Datum, BinaryOp)>,
    ) {
        let mut uses: BTreeMap<&Datum, Use> = reads.iter().map(|datum| (datum, Use::Read)).collect();
        uses.extend(writes.iter().map(|datum| (datum, Use::Write)));
        if let Some((sum, op)) = &accumulation
            && reads.iter().filter(|datum| *datum == sum).count() == 1
        {
            uses.insert(sum, Use::Accumulate(*op));
        }
        for (datum, usage) in uses {
            let (last, group, before) =
                self.latest.entry(datum.clone()).or_insert((usage, Vec::new(), Vec::new()));
            if *last != usage || usage == Use::Write {
                (*last, *before) = (usage, std::mem::take(group));
            }
            self.edges.extend(before.iter().map(|earlier| (*earlier, statement)));
            group.push(statement);
        }
    }

    pub fn allow(&self, order: &[usize]) -> bool {
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, statement)| positions[*statement] = position);
        self.edges.iter().all(|(first, second)| positions[*first] < positions[*second])
    }
}

impl<'a> Instance<'a> {
    pub fn unroll(
        program: &'a Program,
        arguments: &Arguments,
        may_reassociate: bool,
    ) -> Result<Instance<'a>> {
        let operations = operations(program)?;
        let mut runs = Vec::new();
        for step in
            trace(program, &mut arguments.clone(), MOST_STEPS).map_err(|stop| stopped(program, stop))?
        {
            let operation = operations.iter().position(|it| std::ptr::eq(it.start, step.stmt));
            runs.extend(
                operation.map(|operation| (operation, step.loops.iter().map(|it| it.value).collect())),
            );
        }
        if runs.len() > MOST_STATEMENTS {
            return Err(stopped(program, Stop::TooLong).into());
        }
        let mut instance = Instance {
            program,
            scopes: scopes(&operations),
            operations,
            statements: Vec::new(),
            dependences: Dependences::default(),
            exact_dependences: Dependences::default(),
        };
        runs.into_iter().try_for_each(|(operation, indices)| {
            instance.add(operation, indices, arguments, may_reassociate)
        })?;
        Ok(instance)
    }

    fn add(
        &mut self,
        number: usize,
        indices: Vec<i64>,
        arguments: &Arguments,
        may_reassociate: bool,
    ) -> Result<()> {
        let operation = &self.operations[number];
        let datum = |reference: Reference| self.datum(reference, operation, &indices, arguments);
        let reads: Vec<Datum> = operation.reads().into_iter().map(datum).collect::<Result<_>>()?;
        let writes: Vec<Datum> = operation.writes().into_iter().map(datum).collect::<Result<_>>()?;
        let sum =
            |floats: bool| operation.accumulation(floats).and_then(|(sum, op)| Some((datum(sum).ok()?, op)));
        let (allowed, exact) = (sum(may_reassociate), sum(false));
        self.dependences.add(self.statements.len(), &reads, &writes, allowed);
        self.exact_dependences.add(self.statements.len(), &reads, &writes, exact);
        let mut elements = Vec::new();
        for datum in reads.into_iter().chain(writes) {
            if let Datum::Element(buffer, offset) = datum
                && !elements.contains(&(buffer, offset))
            {
                elements.push((buffer, offset));
            }
        }
        self.statements.push(Statement { operation: number, indices, elements });
        Ok(())
    }

    fn datum(
        &self,
        reference: Reference,
        operation: &Operation,
        indices: &[i64],
        arguments: &Arguments,
    ) -> Result<Datum> {
        let (buffer, offset) = match reference {
            Reference::Var(var) => {
                return Ok(Datum::Var(var, indices[..*self.scopes.get(&var).unwrap_or(&0)].to_vec()));
            }
            Reference::Element(buffer, offset) => (buffer, offset),
        };
        let value = offset.rewrite(&mut |part| {
            let var = part.as_var().filter(|_| part.scalar().is_integer())?;
            let index = operation.loops.iter().position(|it| *it == var).map(|depth| indices[depth].into());
            Some(Expr::int(part.scalar(), index.or_else(|| Some(arguments.scalars.get(&var)?.as_int()))?))
        });
        value.as_int().map(|offset| Datum::Element(buffer, offset as i64)).ok_or_else(|| {
            let message = format!("this subscript of `{}` depends on data", self.program[buffer].name);
            Diagnostic::error(&self.program.location(operation.start.loc), message)
                .help("`explore` takes subscripts that follow from the loops and the arguments")
                .into()
        })
    }

    pub fn source_order(&self) -> Order {
        (0..self.statements.len()).collect()
    }
}

fn scopes(operations: &[Operation]) -> BTreeMap<VarId, usize> {
    let as_var = |reference: Reference| if let Reference::Var(var) = reference { Some(var) } else { None };
    let mut around: BTreeMap<VarId, &[VarId]> = BTreeMap::new();
    for operation in operations {
        operation
            .writes()
            .into_iter()
            .filter_map(as_var)
            .for_each(|var| _ = around.entry(var).or_insert(&operation.loops));
        for var in operation.reads().into_iter().chain(operation.writes()).filter_map(as_var) {
            if let Some(loops) = around.get_mut(&var) {
                *loops = &loops[..loops.iter().zip(&operation.loops).take_while(|(a, b)| a == b).count()];
            }
        }
    }
    around.into_iter().map(|(var, loops)| (var, loops.len())).collect()
}

fn stopped(program: &Program, stop: Stop) -> Diagnostic {
    match stop {
        Stop::TooLong => Diagnostic::unlocated(format!(
            "this instance is too large: `explore` takes at most {MOST_STATEMENTS} statements"
        ))
        .help("give smaller sizes with --set, and a cache in proportion"),
        Stop::General => Diagnostic::unlocated(
            "these arguments are too large, or make the kernel overflow or overlap its rows",
        )
        .help("give small positive sizes, and row lengths that hold their rows"),
        Stop::Fault(kind, loc) => Diagnostic::error(
            &program.location(loc),
            format!("with these arguments the kernel fails here ({kind:?})"),
        ),
        Stop::Outside(loc) | Stop::Race(loc) => stopped(program, Stop::Fault(FaultKind::OutOfBounds, loc)),
        Stop::Unknown(name, loc) => {
            Diagnostic::error(&program.location(loc), format!("`explore` cannot run `{name}`"))
        }
    }
}
