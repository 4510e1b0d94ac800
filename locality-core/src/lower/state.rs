//! What is known while a kernel is lowered, and the ways to add a statement or report a mistake.

use crate::diagnostic::OR_UNSAFE;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use lang_c::span::Span;

use super::call::{Instance, Passed};
use super::conflict::Unordered;
use super::enumeration::Enum;
use super::measure::PointerMeasures;
use super::names::Scope;
use super::order::Surroundings;
use super::record::Record;
use super::static_local::StaticLocal;
use super::stmt::Jumps;
use super::types::{Prototype, Ty};
use super::usage::Usage;
use super::value::{Callee, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::FaultKind;
use crate::ir::{Block, BufferId, Expr, FunctionId, Loc, Program, StmtKind, VarId};
use crate::parse::{ItemId, Parsed, Tree};
use crate::request::Target;

pub struct Lowerer<'a> {
    pub parsed: &'a Parsed<'a>,
    pub target: &'a Target,
    pub program: Program,
    pub frame: Frame<'a>,
    /// For each source, the file-scope names that have been looked up.
    pub file_scopes: Vec<Scope<'a>>,
    /// File-scope names whose declarations are being lowered, each with its item and the line that uses it.
    pub resolving: Vec<(&'a str, ItemId, Loc)>,
    pub searched_for_tags: BTreeSet<ItemId>,
    pub records: Vec<Record<'a>>,
    pub enums: Vec<Enum<'a>>,
    /// The type of each function that one has been asked of.
    pub prototypes: BTreeMap<Callee<'a>, Rc<Prototype>>,
    /// Each helper, once for each list of arguments that it is specialised for.
    pub instances: BTreeMap<(ItemId, Vec<Passed<'a>>), Instance<'a>>,
    /// Helpers that are called, and whose bodies are yet to be lowered.
    pub pending: Vec<(FunctionId, Frame<'a>)>,
    /// Fills the constant objects that hold pointers, before the entry's body.
    pub setup: Block,
    /// Allocations whose element is decided by the first pointer type that they are converted to.
    pub untyped: BTreeSet<BufferId>,
    /// Variables that keep their first value.
    pub unchanging: BTreeSet<VarId>,
    /// For an integer variable that holds an address, the pointer that it came from.
    pub origins: BTreeMap<VarId, VarId>,
    pub strings: HashMap<Vec<u8>, BufferId>,
    /// The functions whose addresses are values at run time, each with the buffer that stands for it.
    pub pointed_at: BTreeMap<Callee<'a>, BufferId>,
    pub static_locals: Vec<StaticLocal<'a>>,
    pub pointer_measures: PointerMeasures,
    /// Operands that the compiler may evaluate in either order.
    pub unordered: Vec<Unordered>,
    /// Whether only the kernel's signature is wanted, for an `unsafe fn`.
    pub is_signature_only: bool,
    pub compounds: super::compound::Compounds,
    /// For the functions of a handle.
    pub handled: Option<super::handle::Handled<'a>>,
}

/// The state for one top-level declaration or function.
pub struct Frame<'a> {
    pub item: ItemId,
    pub tree: Option<&'a Tree>,
    /// The line of the node that is being lowered.
    pub loc: Loc,
    /// Innermost last; empty at file scope.
    pub scopes: Vec<Scope<'a>>,
    /// The block that statements are added to.
    pub out: Block,
    /// Postfix increments that wait for the next sequence point.
    pub deferred: Block,
    /// Inside `sizeof`, or an arm that a constant condition rules out.
    pub is_unevaluated: bool,
    /// In a manifest's scale, where every number is a `double`.
    pub is_in_double: bool,
    pub surroundings: Surroundings,
    /// What stands for `...`, or for a parameter that is a `va_list`.
    pub variadic_values: Option<Vec<Value<'a>>>,
    pub function_name: &'a str,
    pub result: Ty,
    pub usage: Usage<'a>,
    pub jumps: Jumps<'a>,
}

impl Default for Frame<'_> {
    fn default() -> Self {
        Frame {
            item: ItemId::default(),
            tree: None,
            loc: Loc::NONE,
            scopes: Vec::new(),
            out: Block::new(),
            deferred: Block::new(),
            is_unevaluated: false,
            is_in_double: false,
            surroundings: Surroundings::Plain,
            variadic_values: None,
            function_name: "",
            result: Ty::void(),
            usage: Usage::default(),
            jumps: Jumps::default(),
        }
    }
}

impl<'a> Lowerer<'a> {
    pub fn new(parsed: &'a Parsed<'a>, target: &'a Target, program: Program) -> Self {
        Lowerer {
            parsed,
            target,
            program,
            frame: Frame::default(),
            file_scopes: parsed.sources.iter().map(|_| Scope::default()).collect(),
            resolving: Vec::new(),
            searched_for_tags: BTreeSet::new(),
            records: Vec::new(),
            enums: Vec::new(),
            prototypes: BTreeMap::new(),
            pointer_measures: PointerMeasures::default(),
            unordered: Vec::new(),
            is_signature_only: false,
            compounds: Default::default(),
            handled: None,
            instances: BTreeMap::new(),
            pending: Vec::new(),
            setup: Block::new(),
            untyped: BTreeSet::new(),
            unchanging: BTreeSet::new(),
            origins: BTreeMap::new(),
            strings: HashMap::new(),
            pointed_at: BTreeMap::new(),
            static_locals: Vec::new(),
        }
    }

    /// A frame at the start of an item.
    pub fn frame_for(&self, item: ItemId, tree: &'a Tree) -> Frame<'a> {
        Frame { item, tree: Some(tree), loc: self.parsed.start(item), ..Frame::default() }
    }

    /// Runs `work` in another frame, which it gives back.
    pub fn within<T>(
        &mut self,
        frame: Frame<'a>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Frame<'a>)> {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = work(self);
        let inner = std::mem::replace(&mut self.frame, outer);
        Ok((result?, inner))
    }

    /// Runs `work` on the line of a node.
    pub fn at<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.loc;
        self.frame.loc = self.frame.tree.map_or(outer, |tree| tree.loc(span));
        let result = work(self);
        self.frame.loc = outer;
        result
    }

    /// Runs `work`, and gives the statements that it adds as a block of their own.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Block)> {
        let outer = std::mem::take(&mut self.frame.out);
        let result = work(self);
        let inner = std::mem::replace(&mut self.frame.out, outer);
        Ok((result?, inner))
    }

    pub fn emit(&mut self, kind: StmtKind) {
        self.frame.out.push(kind.at(self.frame.loc));
    }

    /// Fails the call unless `condition` holds.
    pub fn check(&mut self, condition: Expr, fault: FaultKind) {
        if condition != Expr::bool(true) {
            self.emit(StmtKind::Check(condition, fault.into()));
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&self.program.location(self.frame.loc), message)
    }

    /// A mistake in the C.
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message).into())
    }

    /// An error for valid C that cannot be made safe, or is not taken.
    pub fn refusal(&self, message: impl Into<String>) -> Diagnostic {
        self.error(message).help(OR_UNSAFE)
    }

    pub fn unsupported<T>(&self, what: &str) -> Result<T> {
        Err(self.refusal(format!("{what} is not supported")).into())
    }
}
