//! Which version and which guards one call takes. A copy of the version counts them as it runs.

use locality_build::tool::Project;
use locality_core::context::Context;
use locality_core::diagnostic::{Location, Result};
use locality_core::emit::Symbols;
use locality_core::ir::{
    Binding, Block, BufferId, BufferKind, CType, Expr, FaultKind, Loc, Param, ParamKind, Program, Role,
    Scalar, Stmt, StmtKind, rewrite_stmts,
};
use locality_core::pipeline::{finish, on_deep_stack};
use locality_core::request::Variant;
use locality_core::target::Isa;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::call::{Compiled, call};
use super::contenders::TIMED;
use super::function::Function;
use super::library::{open, symbol};

/// The version of a call that fails a guard at the entry.
const GENERAL: &str = "general";
const LONGEST_CONDITION: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    /// The name of an ISA, or `general`.
    pub version: String,
    /// Those that the call met. Of those at the entry, only one that failed.
    pub guards: Vec<Guard>,
}

impl Route {
    pub fn is_general(&self) -> bool {
        self.version == GENERAL
    }
}

/// A test that chooses between two ways to do the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub kind: GuardKind,
    /// What it tests, in words.
    pub purpose: String,
    pub condition: String,
    /// Empty, and the line 0, where it is about no place.
    pub file: String,
    pub line: u32,
    pub held: u64,
    pub failed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GuardKind {
    /// Where it fails, the whole call goes to the general version.
    Entry,
    /// Where it fails, one loop keeps its checks.
    Loop,
    /// It chooses among versions of a loop.
    Version,
}

impl Guard {
    /// Whether its failure costs the call more than a version that would not have suited it.
    pub fn is_costly(&self) -> bool {
        self.kind != GuardKind::Version && self.failed > 0
    }

    /// What came of it, without its place and its condition.
    pub fn outcome(&self) -> String {
        let Guard { purpose, held, failed, .. } = self;
        let outcome = match (self.kind, held, failed) {
            (GuardKind::Entry, ..) => "fails at the entry".to_owned(),
            (_, _, 0) => "holds".to_owned(),
            (_, 0, _) => "fails".to_owned(),
            _ => format!("fails {failed} of {} times", held + failed),
        };
        format!("the guard \"{purpose}\" {outcome}")
    }
}

/// One version of a function, built to count.
pub struct Counter {
    isa: Isa,
    guards: Vec<Guard>,
    compiled: Compiled,
    _library: libloading::Library,
}

impl Counter {
    /// For the highest version up to `isa`. `project` is the one that `function` came from.
    pub fn build(project: &Project, function: &Function, isa: Isa) -> Result<Counter> {
        const OWN: &str = "lc_counting";
        let entry = &function.entry;
        let at = entry.symbols.iter().rposition(|(own, _)| *own <= isa).unwrap_or(0);
        let isa = entry.symbols[at].0;
        let mut variants = project.manifest.kernels.iter().flat_map(|kernel| &kernel.request.variants);
        let variant =
            variants.find(|it| it.name.value == entry.name).cloned().unwrap_or_else(Variant::default);
        let (mut file, guards) = on_deep_stack(|| {
            let (program, guards) = counting(entry.programs[at].clone());
            let context = Context { isa: Some(isa), ..Context::new(&project.target, &variant) };
            // It hands no call over.
            (finish(&program, &Symbols { own: OWN, general: "", original: "" }, &context), guards)
        });
        file.flags.push("-O1".to_owned());
        let library = open(&project.toolchain.link_shared(&[project.toolchain.compile(&file)?])?)?;
        Ok(Counter { isa, guards, compiled: symbol(&library, OWN)?, _library: library })
    }

    /// Makes the call on a copy of `arguments`, which must be those of the function that this was built for.
    pub fn route(&self, arguments: &Arguments) -> Route {
        let (arguments, mut counts) = (arguments.placed(TIMED), vec![0u64; 2 * self.guards.len()]);
        let mut words = arguments.words();
        let result = words.len() - 1;
        words.splice(result..result, [counts.as_mut_ptr() as u64, counts.len() as u64]);
        // SAFETY: it is a generated function, with `counts` as a last slice. A fault only ends the counting.
        _ = unsafe { call(self.compiled, &words, false) };
        let counted = self.guards.iter().zip(counts.chunks(2)).filter(|(_, counts)| *counts != [0, 0]);
        let guards: Vec<Guard> = counted
            .map(|(guard, counts)| Guard { held: counts[0], failed: counts[1], ..guard.clone() })
            .collect();
        let is_general = guards.iter().any(|guard| guard.kind == GuardKind::Entry);
        Route { version: if is_general { GENERAL } else { self.isa.name() }.to_owned(), guards }
    }
}

/// The program with a last slice, in which each of the guards has two counts.
fn counting(mut program: Program) -> (Program, Vec<Guard>) {
    let names = program.clone();
    let counts = program.new_buffer("counts", Scalar::U64, BufferKind::Slice);
    let kind = ParamKind::Slice { element: CType::Scalar(Scalar::U64), written: true, optional: false };
    program.params.push((Param { name: "counts".to_owned(), kind }, Binding::Buffer(counts)));
    let mut marker = Marker { program: &names, counts, guards: Vec::new() };
    program.prologue = marker.block(std::mem::take(&mut program.prologue));
    program.edit_bodies(|_, body| marker.block(body));
    (program, marker.guards)
}

struct Marker<'a> {
    program: &'a Program,
    counts: BufferId,
    guards: Vec<Guard>,
}

impl Marker<'_> {
    fn block(&mut self, block: Block) -> Block {
        rewrite_stmts(block, &mut |mut stmt, out| {
            let loc = stmt.loc;
            match &mut stmt.kind {
                StmtKind::Require(condition, purpose) => {
                    for part in condition.conjuncts() {
                        let [_, failed] = self.add(GuardKind::Entry, purpose, &part, loc);
                        let leave = Stmt::check(Expr::bool(false), FaultKind::Abort, loc);
                        out.push(Stmt::when(!part, vec![failed, leave], loc));
                    }
                    return;
                }
                StmtKind::If {
                    condition,
                    then,
                    otherwise,
                    role: role @ (Role::Guard | Role::Version(_)),
                } => {
                    let [held, failed] = match role {
                        Role::Version(purpose) => self.add(GuardKind::Version, purpose, condition, loc),
                        _ => self.add(GuardKind::Loop, "this loop needs no checks", condition, loc),
                    };
                    then.insert(0, held);
                    otherwise.insert(0, failed);
                }
                _ => {}
            }
            out.push(stmt);
        })
    }

    /// The statements that count when a guard holds and when it fails. Copies of a guard share their counts.
    fn add(&mut self, kind: GuardKind, purpose: &str, condition: &Expr, loc: Loc) -> [Stmt; 2] {
        let mut condition = self.program.describe(condition);
        if let Some((cut, _)) = condition.char_indices().nth(LONGEST_CONDITION) {
            condition.replace_range(cut.., " ...");
        }
        let Location { file, line, .. } =
            if loc.line == 0 { Location::default() } else { self.program.location(loc) };
        let is_same = |old: &Guard| (old.line, &*old.purpose, &old.condition) == (line, purpose, &condition);
        let at = self.guards.iter().position(is_same).unwrap_or(self.guards.len());
        if at == self.guards.len() {
            let (purpose, file) = (purpose.to_owned(), file.to_string());
            self.guards.push(Guard { kind, purpose, condition, file, line, held: 0, failed: 0 });
        }
        [0, 1].map(|outcome| {
            let offset = Expr::index(2 * at as i64 + outcome);
            let count = Expr::load(self.counts, offset.clone(), Scalar::U64, loc);
            Stmt::store(self.counts, offset, count + Expr::int(Scalar::U64, 1), loc)
        })
    }
}
