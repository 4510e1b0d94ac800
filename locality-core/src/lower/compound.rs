//! Parameters that hold pointers. Each leaf becomes a parameter, and the kernel starts by putting
//! them together again, in a mirror that `normalise` then takes apart.
//!
//! ```text
//! f(const matrix *a)   =>   f(int a.rows, float *a.data) { matrix a = {a.rows, a.data}; ... }
//! ```

use super::state::Lowerer;
use super::types::{Kind, Ty};
use super::value::{Place, Value, address, advance, displace};
use crate::diagnostic::Result;
use crate::ir::{
    Binding, Block, BufferId, BufferKind, CType, Compound, Expr, ExprKind, Handling, Leaf, Loc, Mirror,
    Param, ParamKind, Scalar, Shape, Stmt, StmtKind, count_of, falls_through, rewrite_stmts,
};
use crate::request::Text;
use crate::rewrite::relabelled;

/// Each is a parameter of the generated C.
const MOST_LEAVES: usize = 256;

/// What the entry that is being lowered has of these.
#[derive(Default)]
pub struct Compounds {
    /// `None` where they are not taken.
    pub handling: Option<Handling>,
    pub found: Vec<Compound>,
    pub mirrors: Vec<Mirror>,
    /// Copies the written leaves back.
    closing: Block,
}

/// One entry of a mirror, while it is filled.
struct Entry<'o> {
    start: Expr,
    /// Its position, in a table.
    index: Option<Expr>,
    optional: &'o [Text],
    leaves: Vec<Leaf>,
    closing: Block,
}

impl<'a> Lowerer<'a> {
    /// Binds a parameter that holds pointers, or points at some.
    pub fn receive_compound(&mut self, name: &'a str, ty: &Ty, optional: &[Text]) -> Result<()> {
        let is_indexed = self.compounds.handling.as_ref().is_some_and(|it| it.indexed.contains(name));
        let (object, is_by_value) = match &ty.kind {
            Kind::Pointer(pointee) if matches!(pointee.kind, Kind::Record(_)) && !is_indexed => {
                (&**pointee, false)
            }
            _ => (ty, !matches!(ty.kind, Kind::Pointer(_))),
        };
        let shape = self.shape(object, name, false)?;
        if shape.leaves(name).len() > MOST_LEAVES {
            return Err(self.cannot_take(name, &format!("has more than {MOST_LEAVES} fields")));
        }
        // Statements without a line are no doing of the C's.
        let loc = std::mem::replace(&mut self.frame.loc, Loc::NONE);
        let mirror = self.mirror(&shape, object, name, optional, is_by_value);
        self.frame.loc = loc;
        let mirror = address(mirror?);
        self.compounds.found.push(Compound { name: name.to_owned(), shape, is_by_value });
        match &ty.kind {
            Kind::Pointer(pointee) => self.define(name, ty, Value::Pointer(mirror, (**pointee).clone())),
            _ => {
                self.bind(name, super::names::Symbol::Object(Place::memory(mirror, ty.clone())));
                Ok(())
            }
        }
    }

    /// The entry's body, copying written leaves back wherever it returns.
    pub fn with_closing(&mut self, mut body: Block) -> Block {
        let closing = std::mem::take(&mut self.compounds.closing);
        if closing.is_empty() {
            return body;
        }
        body.extend(falls_through(&body).then(|| StmtKind::Return(Vec::new()).at(Loc::NONE)));
        rewrite_stmts(body, &mut |stmt, out| {
            if let StmtKind::Return(_) = stmt.kind {
                out.extend(relabelled(&mut self.program, &closing));
            }
            out.push(stmt);
        })
    }

    fn cannot_take(&self, path: &str, why: &str) -> Vec<crate::diagnostic::Diagnostic> {
        let mut error = self.refusal(format!("`{path}` {why}, so Rust cannot supply it"));
        let help = "if the C builds it, declare a handle, with that function as `new`; or else call the kernel \
                    from a short C function that takes slices";
        error.help.insert(0, help.to_owned());
        error.token(path.split(['.', '[']).next().unwrap_or(path)).into()
    }

    fn shape(&self, ty: &Ty, path: &str, in_table: bool) -> Result<Shape> {
        let length = |length: &Option<Expr>| match length.as_ref().and_then(Expr::as_int) {
            Some(length @ 1..) => Ok(length as u64),
            _ => Err(self.cannot_take(path, "is an array with no constant length")),
        };
        Ok(match &ty.kind {
            _ if !self.holds_pointers(ty) => {
                let (mut dimensions, mut inner) = (Vec::new(), ty);
                while let Kind::Array(element, count) = &inner.kind {
                    dimensions.push(length(count)?);
                    inner = element;
                }
                Shape::Plain { element: self.boundary_type(inner)?, dimensions }
            }
            _ if ty.is_function_pointer() => return Err(self.cannot_take(path, "points at unknown code")),
            Kind::Pointer(pointee) if !self.holds_pointers(pointee) => Shape::Slice,
            Kind::Pointer(_) if in_table => {
                return Err(self.cannot_take(path, "is a table of pointers inside another"));
            }
            Kind::Pointer(pointee) => Shape::Table(self.shape(pointee, path, true)?.into()),
            Kind::Array(element, count) if length(count)? <= MOST_LEAVES as u64 => {
                Shape::Array(self.shape(element, path, in_table)?.into(), length(count)?)
            }
            Kind::Record(id) if !self.records[id.0].is_union => {
                let (record, mut fields) = (&self.records[id.0], Vec::new());
                for field in &self.layout(*id)?.fields {
                    let Some(name) = field.name.filter(|_| field.bits.is_none()) else {
                        return Err(self.cannot_take(
                            path,
                            "has a bit-field or a member without a name beside its pointers",
                        ));
                    };
                    fields
                        .push((name.to_owned(), self.shape(&field.ty, &format!("{path}.{name}"), in_table)?));
                }
                if record.tag.or(record.typedef).is_none() {
                    return Err(self.cannot_take(path, "is a struct without a name that holds pointers"));
                }
                let typedef = record.typedef.filter(|name| record.tag.is_some_and(|tag| tag != *name));
                Shape::Struct { name: record.spelling(), typedef: typedef.map(str::to_owned), fields }
            }
            _ => return Err(self.cannot_take(path, "is a union or a long array that holds pointers")),
        })
    }

    /// Builds a struct, or the table that a pointer of this type leads to.
    fn mirror(
        &mut self,
        shape: &Shape,
        ty: &Ty,
        path: &str,
        optional: &[Text],
        is_private: bool,
    ) -> Result<BufferId> {
        let (shape, ty, is_table) = match (shape, &ty.kind) {
            (Shape::Table(entry), Kind::Pointer(pointee)) => (&**entry, &**pointee, true),
            _ => (shape, ty, false),
        };
        let (buffer, bytes) = (self.new_buffer(path, ty, BufferKind::Local), self.constant_size_of(ty)?);
        let mut entry = Entry {
            start: address(buffer),
            index: None,
            optional,
            leaves: Vec::new(),
            closing: Block::new(),
        };
        if is_table {
            let size = self.size_scalar(false);
            let count = self.program.new_var(count_of(path), size);
            self.add_param(count_of(path), ParamKind::Value(CType::Usize(size)), Binding::Var(count));
            let (count, counter) =
                (self.read(count).cast(Scalar::I64), self.program.new_var("entry", Scalar::I64));
            self.allocate(buffer, count.clone() * Expr::long(bytes));
            entry.index = Some(self.read(counter));
            entry.start = advance(entry.start, self.read(counter), bytes as u32);
            let ((), filling) = self.nested(|this| this.fill_leaves(shape, ty, path, 0, &mut entry))?;
            let filling = self.for_each_entry(counter, &count, filling);
            self.frame.out.extend(filling);
            entry.closing = self.for_each_entry(counter, &count, entry.closing);
        } else {
            self.allocate(buffer, Expr::long(bytes));
            self.fill_leaves(shape, ty, path, 0, &mut entry)?;
        }
        self.compounds.closing.extend(entry.closing);
        let (path, leaves) = (path.to_owned(), entry.leaves);
        self.compounds.mirrors.push(Mirror { buffer, path, bytes, is_table, is_shared: !is_private, leaves });
        Ok(buffer)
    }

    fn for_each_entry(&mut self, counter: crate::ir::VarId, count: &Expr, mut body: Block) -> Block {
        if body.is_empty() {
            return body;
        }
        let (end, at, loc) = (self.program.new_label(), self.read(counter), Loc::NONE);
        body.insert(0, Stmt::when(!at.clone().less(count.clone()), vec![Stmt::exit(end, loc)], loc));
        body.push(Stmt::assign(counter, at + Expr::long(1), loc));
        let repeated = StmtKind::Labelled(end, vec![StmtKind::Loop(body).at(loc)]);
        vec![Stmt::assign(counter, Expr::long(0), loc), repeated.at(loc)]
    }

    fn add_param(&mut self, name: String, kind: ParamKind, binding: Binding) {
        self.program.params.push((Param { name, kind }, binding));
    }

    fn fill_leaves(
        &mut self,
        shape: &Shape,
        ty: &Ty,
        path: &str,
        offset: u64,
        entry: &mut Entry,
    ) -> Result<()> {
        let (at, bytes) = (displace(entry.start.clone(), offset), self.constant_size_of(ty)?);
        match (shape, &ty.kind) {
            (Shape::Struct { fields, .. }, _) => {
                return fields.iter().try_for_each(|(name, shape)| {
                    let field = self.member(ty, name)?;
                    let offset = offset + u64::from(field.ir_offset());
                    self.fill_leaves(shape, &field.ty, &format!("{path}.{name}"), offset, entry)
                });
            }
            (Shape::Array(item, count), Kind::Array(element, _)) => {
                return (0..*count).try_for_each(|k| {
                    self.fill_leaves(
                        item,
                        element,
                        &format!("{path}[{k}]"),
                        offset + k * (bytes / count),
                        entry,
                    )
                });
            }
            (Shape::Plain { element, .. }, _) => self.fill_plain(element, ty, path, at, entry)?,
            (Shape::Slice, Kind::Pointer(pointee)) => {
                let pointer = self.slice_leaf(pointee, path, entry)?;
                self.store_through(at, pointer);
            }
            _ => {
                let table = self.mirror(shape, ty, path, entry.optional, false)?;
                self.store_through(at, address(table));
            }
        }
        let is_pointer = !matches!(shape, Shape::Plain { .. });
        entry.leaves.push(Leaf { path: path.to_owned(), offset, bytes, is_pointer });
        Ok(())
    }

    fn slice_leaf(&mut self, pointee: &Ty, path: &str, entry: &Entry) -> Result<Expr> {
        let (element, written) = (self.slice_element(path, pointee)?, !pointee.is_const());
        let Some(index) = &entry.index else {
            let buffer = self.new_buffer(path, pointee, BufferKind::Slice);
            let optional = entry.optional.iter().any(|name| name.value == path);
            self.add_param(
                path.to_owned(),
                ParamKind::Slice { element, written, optional },
                Binding::Buffer(buffer),
            );
            return Ok(address(buffer));
        };
        if written && element.scalar().is_none() && element.has_bools() {
            return Err(self.cannot_take(path, "has rows of structs with a `bool`"));
        }
        let rows = self.new_buffer(path, pointee, BufferKind::Family);
        self.add_param(path.to_owned(), ParamKind::Rows { element, written }, Binding::Buffer(rows));
        Ok(Expr::new(ExprKind::Member(address(rows), index.clone()), Scalar::Pointer, Loc::NONE))
    }

    fn fill_plain(
        &mut self,
        element: &CType,
        ty: &Ty,
        path: &str,
        at: Expr,
        entry: &mut Entry,
    ) -> Result<()> {
        let written = self.compounds.handling.as_ref().is_some_and(|it| it.written.contains(path));
        if let Some(scalar) = ty.single().filter(|it| !it.is_vector() && !written && entry.index.is_none()) {
            let var = self.program.new_var(path, scalar);
            self.add_param(path.to_owned(), ParamKind::Value(element.clone()), Binding::Var(var));
            self.store_through(at, self.read(var));
            return Ok(());
        }
        let (buffer, bytes) = (self.new_buffer(path, ty, BufferKind::Slice), self.constant_size_of(ty)?);
        let kind = ParamKind::Slice { element: element.clone(), written, optional: false };
        self.add_param(path.to_owned(), kind, Binding::Buffer(buffer));
        let given = advance(address(buffer), entry.index.clone().unwrap_or(Expr::long(0)), bytes as u32);
        let is_array = matches!(ty.kind, Kind::Array(..));
        let marked =
            || Expr::new(ExprKind::MemberArray(at.clone(), Expr::long(bytes)), Scalar::Pointer, Loc::NONE);
        let own = if is_array { marked() } else { at.clone() };
        let copy = |this: &mut Self, to: &Expr, from: &Expr| {
            let (to, from) = (to.clone(), from.clone());
            if is_array {
                this.emit(StmtKind::CopyBytes { to, from, bytes: Expr::int(Scalar::U64, bytes) });
                return Ok(());
            }
            let value = this.load(&Place::memory(from, ty.clone()))?;
            this.store(&Place::memory(to, ty.clone()), value)
        };
        copy(self, &own, &given)?;
        if written {
            entry.closing.extend(self.nested(|this| copy(this, &given, &own))?.1);
        }
        Ok(())
    }
}
