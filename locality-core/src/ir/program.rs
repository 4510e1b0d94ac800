//! A whole kernel: its functions, and the tables that their typed indices refer to.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::{
    Block, Expr, ExprKind, Scalar, Stmt, StmtKind, Type, count_stmts, loaded_buffers, stored_buffers,
};
use crate::diagnostic::Location;
use crate::ir::{CType, Param, ParamKind, Signature};

/// A line of one of the program's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc {
    pub file: u32,
    pub line: u32,
}

impl Loc {
    /// For constants and generated code.
    pub const NONE: Loc = Loc { file: 0, line: 0 };

    pub fn or(self, other: Loc) -> Loc {
        if self == Loc::NONE { other } else { self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    /// The user's name where there is one. It need not be unique.
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: String,
    /// `U8` for records of mixed scalars.
    pub element: Scalar,
    /// Scalars in one element as C and Rust count it: 2 for a complex number.
    pub group: u32,
    pub kind: BufferKind,
    /// For a parameter such as `a[n][m]`, its declared row length in elements.
    pub row_length: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BufferKind {
    /// Memory of the caller's. Distinct slices do not overlap where one of them is written.
    Slice,
    /// Constants, which are never written.
    Table(Vec<Expr>),
    /// Lives until its `Allocate` runs again or its function returns.
    Local,
    /// Lives until it is freed or the call ends.
    Heap,
    /// A block of a handle that this function allocates or frees. It outlives the call.
    Kept,
    /// Numbered blocks that outlive the call: the rows of a table, or what a handle allocates again
    /// and again. `Allocate` adds the next, and they are reached only through aliases.
    Family,
    /// Stands for one of these buffers, none an alias, as `Bind` or a call chooses at run time.
    Alias(Vec<BufferId>),
}

/// Where a parameter's value is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Var(VarId),
    /// A complex number, record or vector that is passed by value is a `Slice` of one element.
    Buffer(BufferId),
}

impl Binding {
    pub fn var(self) -> Option<VarId> {
        if let Binding::Var(var) = self { Some(var) } else { None }
    }

    pub fn buffer(self) -> Option<BufferId> {
        if let Binding::Buffer(buffer) = self { Some(buffer) } else { None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: String,
    /// Empty for the entry, which has the program's. Buffers are aliases.
    pub params: Vec<Binding>,
    /// Aggregates are returned scalar by scalar.
    pub results: Vec<Type>,
    pub body: Block,
}

/// After `normalise`, functions other than the entry are those that recurse. They may use the
/// entry's slices, parameters and tables, and whatever the prologue defines, directly.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub params: Vec<(Param, Binding)>,
    pub result: Option<CType>,
    /// Runs before the entry's body. It writes to no slice, so it may `Require`.
    pub prologue: Block,
    /// The entry comes first.
    pub functions: Vec<Function>,
    pub vars: Vec<Var>,
    pub buffers: Vec<Buffer>,
    pub label_count: u32,
    pub files: Vec<Arc<str>>,
    /// CPU features that the kernel's own intrinsics need.
    pub features: Vec<String>,
    /// Each comes after those that it calls. They are added last, when the type of every call is settled.
    pub routines: Vec<super::Routine>,
    pub outline: Arc<super::Outline>,
    /// Only before `normalise`.
    pub mirrors: Vec<super::Mirror>,
}

macro_rules! entities {
    ($($id:ident $entity:ident $table:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl Index<$id> for Program {
            type Output = $entity;
            fn index(&self, id: $id) -> &$entity {
                &self.$table[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Program {
            fn index_mut(&mut self, id: $id) -> &mut $entity {
                &mut self.$table[id.0 as usize]
            }
        }
    )*};
}

entities!(VarId Var vars, BufferId Buffer buffers, FunctionId Function functions);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u32);

impl BufferId {
    /// What names it in a pointer that lies in memory, and among the blocks of a handle.
    pub fn number(self) -> u32 {
        self.0 + 1
    }
}

impl BufferKind {
    /// Whether its storage is found in a table of blocks.
    pub fn is_in_table(&self) -> bool {
        matches!(self, BufferKind::Kept | BufferKind::Family)
    }
}

impl FunctionId {
    pub const ENTRY: FunctionId = FunctionId(0);
}

impl Program {
    pub fn new_var(&mut self, name: impl Into<String>, ty: impl Into<Type>) -> VarId {
        self.vars.push(Var { name: name.into(), ty: ty.into() });
        VarId(self.vars.len() as u32 - 1)
    }

    pub fn new_buffer(&mut self, name: impl Into<String>, element: Scalar, kind: BufferKind) -> BufferId {
        self.buffers.push(Buffer { name: name.into(), element, group: 1, kind, row_length: None });
        BufferId(self.buffers.len() as u32 - 1)
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// Another variable with the same name and type.
    pub fn new_var_like(&mut self, var: VarId) -> VarId {
        self.new_var(self[var].name.clone(), self[var].ty)
    }

    pub fn buffer_ids(&self) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.buffers.len() as u32).map(BufferId)
    }

    /// The number of statements in all functions.
    pub fn size(&self) -> usize {
        self.functions.iter().map(|function| count_stmts(&function.body)).sum()
    }

    /// The value of a variable.
    pub fn read(&self, var: VarId) -> Expr {
        Expr::new(ExprKind::Var(var), self[var].ty, Loc::NONE)
    }

    /// Appends the definition of a new variable with this value, and reads it.
    pub fn define(&mut self, name: impl Into<String>, value: Expr, loc: Loc, out: &mut Block) -> Expr {
        let var = self.new_var(name, value.ty());
        out.push(Stmt::assign(var, value, loc));
        self.read(var)
    }

    /// The prologue and the body of each function.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        [&self.prologue].into_iter().chain(self.functions.iter().map(|function| &function.body))
    }

    /// The entry's body.
    pub fn body(&self) -> &Block {
        &self[FunctionId::ENTRY].body
    }

    pub fn body_mut(&mut self) -> &mut Block {
        &mut self[FunctionId::ENTRY].body
    }

    /// Replaces the body of each function. The body is out of the program while `edit` runs.
    pub fn edit_bodies(&mut self, mut edit: impl FnMut(&mut Program, Block) -> Block) {
        for function in 0..self.functions.len() {
            let body = std::mem::take(&mut self.functions[function].body);
            self.functions[function].body = edit(self, body);
        }
    }

    /// Leaves calls for which `condition` is false to the general version, which is slow: use it
    /// for what nearly every call meets. It may read only parameters and what the prologue defines.
    pub fn require(&mut self, condition: Expr, purpose: &'static str) {
        let is_known = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Require(known, _) if *known == condition);
        if condition != Expr::bool(true) && !self.prologue.iter().any(is_known) {
            self.prologue.push(StmtKind::Require(condition, purpose).at(Loc::NONE));
        }
    }

    /// A program with the same parameters that leaves every call to the general version.
    pub fn handing_over(&self) -> Program {
        let entry = Function { body: Block::new(), ..self[FunctionId::ENTRY].clone() };
        let mut program = Program { prologue: Block::new(), functions: vec![entry], ..self.clone() };
        program.require(Expr::bool(false), "there is a version for this instruction set");
        program
    }

    pub fn is_param(&self, var: VarId) -> bool {
        self.params.iter().any(|(_, binding)| *binding == Binding::Var(var))
    }

    /// Whether `expr` has one value throughout a call, known from the arguments alone.
    pub fn is_known_at_entry(&self, expr: &Expr) -> bool {
        !expr.contains(&mut |part| match *part.kind() {
            ExprKind::Var(var) => !self.is_param(var),
            ExprKind::Begin(buffer) | ExprKind::End(buffer) | ExprKind::Present(buffer) => {
                self[buffer].kind != BufferKind::Slice
            }
            ExprKind::Load(..) | ExprKind::Deref(_) => true,
            _ => false,
        })
    }

    /// The buffers whose storage an access to `buffer` may reach.
    pub fn targets(&self, buffer: BufferId) -> Vec<BufferId> {
        match &self[buffer].kind {
            BufferKind::Alias(targets) => targets.clone(),
            _ => vec![buffer],
        }
    }

    /// Whether another buffer may name its storage.
    pub fn is_aliased(&self, buffer: BufferId) -> bool {
        self.buffer_ids().any(|other| other != buffer && self.may_alias(other, buffer))
    }

    pub fn may_alias(&self, a: BufferId, b: BufferId) -> bool {
        a == b || self.targets(a).iter().any(|target| self.targets(b).contains(target))
    }

    /// Whether any load may reach `buffer`.
    pub fn is_read(&self, buffer: BufferId) -> bool {
        self.blocks().flat_map(|block| loaded_buffers(block)).any(|loaded| self.may_alias(loaded, buffer))
    }

    /// Whether any store may reach `buffer`.
    pub fn is_written(&self, buffer: BufferId) -> bool {
        let mut stored = self.functions.iter().flat_map(|function| stored_buffers(&function.body));
        stored.any(|stored| self.may_alias(stored, buffer))
    }

    pub fn is_optional(&self, buffer: BufferId) -> bool {
        self.params.iter().any(|(param, binding)| {
            *binding == Binding::Buffer(buffer)
                && matches!(param.kind, ParamKind::Slice { optional: true, .. })
        })
    }

    pub fn signature(&self) -> Signature {
        let params =
            self.params.iter().map(|(param, _)| param.clone()).filter(|it| it.measures().is_none()).collect();
        Signature { params, result: self.result.clone() }
    }

    pub fn location(&self, loc: Loc) -> Location {
        let file = self.files.get(loc.file as usize).cloned().unwrap_or_default();
        Location { file, line: loc.line, column: 0 }
    }
}
