//! What the user calls the variables that the stages have renamed or made.

use super::{
    Binding, BufferId, BufferKind, CType, Definition, Expr, ExprKind, FieldType, ParamKind, Program, Record,
    StmtKind, VarId,
};

impl Program {
    /// The name of a variable, or of a member of a struct that is passed in.
    pub(super) fn name_in_source(&self, expr: &Expr) -> Option<String> {
        match expr.kind() {
            ExprKind::Var(var) => Some(self.describe_var(*var)),
            ExprKind::Load(buffer, offset) => self.member(*buffer, offset.as_int()?.try_into().ok()?),
            // A member of a record of mixed types is read as its bytes.
            ExprKind::Bitcast(bytes) if bytes.ty().is_vector() && !expr.ty().is_vector() => {
                self.name_in_source(bytes)
            }
            _ => None,
        }
    }

    /// `i` for the loop `i.2`, `dims[1]` for what the prologue read there, and `t` for a part of the local `t`.
    pub fn describe_var(&self, var: VarId) -> String {
        if let Some((param, _)) = self.params.iter().find(|(_, binding)| *binding == Binding::Var(var)) {
            return param.name.clone();
        }
        if let Some(ExprKind::Select(_, load, _)) = self.value_at_entry(var).map(Expr::kind)
            && matches!(load.kind(), ExprKind::Load(_, offset) if offset.as_int().is_some())
        {
            return self.describe(load);
        }
        let name = &self[var].name;
        let stem = |mark| name.rsplit_once(mark).filter(|(_, number)| number.parse::<u32>().is_ok());
        let is_local =
            |stem: &str| self.buffers.iter().any(|it| it.kind == BufferKind::Local && it.name == stem);
        stem('.')
            .or(stem('_').filter(|(stem, _)| is_local(stem)))
            .map_or(name.as_str(), |(stem, _)| stem)
            .to_owned()
    }

    /// What the prologue assigns to `var`.
    pub fn value_at_entry(&self, var: VarId) -> Option<&Expr> {
        self.prologue.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Assign(assigned, value) if *assigned == var => Some(value),
            _ => None,
        })
    }

    fn member(&self, buffer: BufferId, offset: u64) -> Option<String> {
        let (param, _) = self.params.iter().find(|(_, binding)| *binding == Binding::Buffer(buffer))?;
        let byte = offset.checked_mul(self[buffer].element.bytes().into())?;
        let (record, index) = match &param.kind {
            ParamKind::Value(CType::Record(record)) => (record, String::new()),
            ParamKind::Slice { element: CType::Record(record), .. } => {
                (record, format!("[{}]", byte.checked_div(record.bytes.into())?))
            }
            _ => return None,
        };
        let own = FieldType::Named(record.name.rsplit(' ').next()?.to_owned());
        let path = path(record, &own, record.bytes.into(), byte.checked_rem(record.bytes.into())?)?;
        Some(format!("{}{index}{path}", param.name))
    }
}

/// The way, such as `.size[1]`, to the number at `byte` in a `ty` of this many `bytes`.
fn path(record: &Record, ty: &FieldType, bytes: u64, byte: u64) -> Option<String> {
    match ty {
        FieldType::Array(element, count) => {
            let each = bytes.checked_div(*count).filter(|each| *each > 0)?;
            Some(format!("[{}]{}", byte / each, path(record, element, each, byte % each)?))
        }
        FieldType::Named(name) => match record.definitions.get(name)? {
            Definition::Alias(other) => path(record, other, bytes, byte),
            Definition::Record { fields, .. } => fields.iter().find_map(|field| {
                let inside = byte.checked_sub(field.offset.into()).filter(|at| *at < field.bytes.into())?;
                let rest = path(record, &field.ty, field.bytes.into(), inside)?;
                field.bits.is_none().then(|| format!(".{}{rest}", field.name))
            }),
            _ => (byte == 0).then(String::new),
        },
        _ => (byte == 0).then(String::new),
    }
}
