//! What each piece of code uses and defines, and so where variables are declared.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::ir::{
    Argument, Binding, BufferId, BufferKind, ExprKind, Fault, For, Function, LoopMode, Program, Stmt,
    StmtKind, VarId, walk_stmts,
};

#[derive(Clone, Default)]
pub struct Uses {
    pub vars: BTreeSet<VarId>,
    pub buffers: BTreeSet<BufferId>,
}

impl Uses {
    fn add_own(&mut self, program: &Program, stmt: &Stmt) {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| match *part.kind() {
                ExprKind::Var(var) => _ = self.vars.insert(var),
                ExprKind::Load(buffer, _) | ExprKind::End(buffer) | ExprKind::Present(buffer) => {
                    self.buffers.insert(buffer);
                }
                _ => {}
            });
        }
        match &stmt.kind {
            StmtKind::Store { buffer, .. }
            | StmtKind::Allocate { buffer, .. }
            | StmtKind::Prefetch { buffer, .. }
            | StmtKind::Free(buffer) => _ = self.buffers.insert(*buffer),
            StmtKind::Bind { alias, target } => self.buffers.extend(target.iter().chain([alias])),
            StmtKind::Check(_, Fault { buffer: Some(buffer), .. }) => {
                self.buffers.extend(slices_behind(program, *buffer).chain([*buffer]));
            }
            StmtKind::Call { arguments, .. } => {
                self.buffers.extend(arguments.iter().filter_map(|argument| match argument {
                    Argument::Buffer(buffer) => *buffer,
                    Argument::Value(_) => None,
                }));
            }
            _ => {}
        }
    }

    /// All that `block` reads or mentions.
    pub fn of(program: &Program, block: &[Stmt]) -> Uses {
        let mut uses = Uses::default();
        walk_stmts(block, &mut |stmt| uses.add_own(program, stmt));
        uses
    }

    /// What `block` takes from its surroundings: tables aside, all that it uses and does not define.
    pub fn outside(program: &Program, block: &[Stmt], params: &[Binding]) -> Uses {
        let mut uses = Uses::of(program, block);
        walk_stmts(block, &mut |stmt| {
            stmt.defined_vars().iter().for_each(|var| _ = uses.vars.remove(var));
            if let StmtKind::Allocate { buffer, .. } | StmtKind::Bind { alias: buffer, .. } = &stmt.kind {
                uses.buffers.remove(buffer);
            }
        });
        for param in params {
            match param {
                Binding::Var(var) => uses.vars.remove(var),
                Binding::Buffer(buffer) => uses.buffers.remove(buffer),
            };
        }
        uses.buffers.retain(|buffer| !matches!(program[*buffer].kind, BufferKind::Table(_)));
        uses
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let buffers = self.buffers.iter().copied().map(Binding::Buffer);
        buffers.chain(self.vars.iter().copied().map(Binding::Var)).collect()
    }
}

/// The caller's slices that `buffer` may stand for, if it is an alias.
pub fn slices_behind(program: &Program, buffer: BufferId) -> impl Iterator<Item = BufferId> {
    let is_slice = move |target: &BufferId| *target != buffer && program[*target].kind == BufferKind::Slice;
    program.targets(buffer).into_iter().filter(is_slice)
}

fn callees(program: &Program) -> impl Iterator<Item = (&Function, Uses)> {
    let outside = |function: &Function| Uses::outside(program, &function.body, &function.params);
    program.functions.iter().skip(1).map(move |function| (function, outside(function)))
}

pub fn shared_with_callees(program: &Program) -> Uses {
    callees(program).fold(Uses::default(), |mut all, (_, outside)| {
        all.vars.extend(outside.vars);
        all.buffers.extend(outside.buffers);
        all
    })
}

pub fn callees_free(program: &Program) -> bool {
    let mut frees = false;
    for (function, outside) in callees(program) {
        walk_stmts(&function.body, &mut |stmt| {
            if let StmtKind::Free(buffer) = stmt.kind {
                frees |= program[buffer].kind != BufferKind::Heap || outside.buffers.contains(&buffer);
            }
        });
    }
    frees
}

pub fn written_buffers(program: &Program) -> BTreeSet<BufferId> {
    let mut written = BTreeSet::new();
    for block in program.functions.iter().map(|function| &function.body).chain([&program.prologue]) {
        walk_stmts(block, &mut |stmt| {
            if let StmtKind::Store { buffer, .. } = stmt.kind {
                written.extend(program.targets(buffer).into_iter().chain([buffer]));
            }
        });
    }
    written
}

/// Whether the loop is to run on threads and can: its body leaves only by its end or by failing.
pub fn is_outlined(counted: &For) -> bool {
    if counted.mode != LoopMode::Parallel {
        return false;
    }
    let (mut labels, mut is_closed) = (BTreeSet::new(), true);
    walk_stmts(&counted.body, &mut |stmt| match stmt.kind {
        StmtKind::Labelled(label, _) => _ = labels.insert(label),
        StmtKind::Exit(label) => is_closed &= labels.contains(&label),
        StmtKind::Return(_) | StmtKind::Call { .. } | StmtKind::Free(_) => is_closed = false,
        _ => {}
    });
    is_closed
}

/// Where the variables of one C function are declared. A counted loop declares its own.
#[derive(Default)]
pub struct Declarations {
    /// By the address of the statement that they stand before.
    before: HashMap<*const Stmt, Vec<VarId>>,
}

impl Declarations {
    pub fn new(program: &Program, body: &[Stmt], params: &[Binding], shared: &Uses) -> Declarations {
        let mut scan = Scan { program, shared, path: Vec::new(), loops: Vec::new(), homes: BTreeMap::new() };
        scan.block(body);
        let mut declarations = Declarations::default();
        for (var, path) in scan.homes {
            if params.contains(&Binding::Var(var)) {
                continue;
            }
            // A variable that its block does not start by assigning may keep its value around a loop.
            let (_, first) = path[path.len() - 1];
            let is_fresh = first.defined_vars().contains(&var) && !first.exprs().iter().any(|e| e.uses(var));
            let home = if is_fresh { first } else { path[0].1 };
            declarations.before.entry(home).or_default().push(var);
        }
        declarations
    }

    pub fn take_before(&mut self, stmt: &Stmt) -> Vec<VarId> {
        self.before.remove(&std::ptr::from_ref(stmt)).unwrap_or_default()
    }
}

/// Nested blocks, each with the statement in it that leads inward.
type Path<'a> = Vec<(*const Stmt, &'a Stmt)>;

struct Scan<'a> {
    program: &'a Program,
    shared: &'a Uses,
    path: Path<'a>,
    loops: Vec<VarId>,
    /// The way to each variable's first use, as far as the innermost block that holds all its uses.
    homes: BTreeMap<VarId, Path<'a>>,
}

impl<'a> Scan<'a> {
    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            self.path.push((block.as_ptr(), stmt));
            self.stmt(stmt);
            self.path.pop();
        }
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| part.as_var().into_iter().for_each(|var| self.mention(var)));
        }
        match &stmt.kind {
            StmtKind::For(counted) if is_outlined(counted) => {
                let outside = Uses::outside(self.program, &counted.body, &[Binding::Var(counted.var)]);
                outside.vars.into_iter().for_each(|var| self.mention(var));
            }
            StmtKind::For(counted) => {
                self.loops.push(counted.var);
                self.block(&counted.body);
                self.loops.pop();
            }
            kind => {
                if matches!(kind, StmtKind::Call { .. }) {
                    self.shared.vars.iter().for_each(|var| self.mention(*var));
                }
                stmt.defined_vars().iter().for_each(|var| self.mention(*var));
                stmt.blocks().into_iter().for_each(|inner| self.block(inner));
            }
        }
    }

    fn mention(&mut self, var: VarId) {
        if !self.loops.contains(&var) {
            let home = self.homes.entry(var).or_insert_with(|| self.path.clone());
            let common = home.iter().zip(&self.path).take_while(|(a, b)| a.0 == b.0).count();
            home.truncate(common);
        }
    }
}
