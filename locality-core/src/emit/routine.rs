//! The routines that expressions call, as private functions.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::tag;
use crate::ir::{Binding, BufferKind, Expr, Routine, Type};

fn c_name(name: &str, ty: Type) -> String {
    format!("{name}_{}", tag(ty))
}

impl<'a> Emitter<'a> {
    pub fn routine(&mut self, routine: &'a Routine) {
        let Routine { program, body, .. } = routine;
        let prelude = std::mem::take(&mut self.prelude);
        let mut own = Emitter { prelude, ..Emitter::new(program, self.symbols, self.isa) };
        let params: Vec<Binding> = routine.params.iter().copied().map(Binding::Var).collect();
        let (parameters, ending) =
            (own.parameters(&params).join(", "), format!("return {};", own.var(routine.result)));
        let (braces, _) = own.body(body, &params, None, |own| own.frame.ending = Some(ending));

        let (name, ty) = (c_name(&routine.name, routine.ty()), own.prelude.ty(routine.ty()));
        let linkage = if routine.is_inline { "LC_INLINE" } else { "static __attribute__((const, noinline))" };
        own.prelude.declare(&name, &format!("{linkage} {ty} {name}({parameters}) {braces}"));
        // Tables are named at file scope, where the kernel's own are yet to come.
        for table in
            program.buffer_ids().filter(|buffer| matches!(program[*buffer].kind, BufferKind::Table(_)))
        {
            self.names.fresh(&own.pointer(table));
        }
        self.prelude = own.prelude;
    }

    pub fn routine_call(&mut self, name: &str, operands: &[Expr], ty: Type) -> Code {
        let operands: Vec<String> = operands.iter().map(|operand| self.loose(operand)).collect();
        Code(format!("{}({})", c_name(name, ty), operands.join(", ")), Binds::Atom)
    }
}
