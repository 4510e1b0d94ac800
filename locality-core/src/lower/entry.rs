//! The kernel's own function: its signature as Rust sees it, and how its parameters arrive.

use super::function::Parameter;
use super::state::Lowerer;
use super::types::{Kind, Ty};
use super::value::{Place, Value, address};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Binding, Block, BufferKind, Function, Program, Scalar, StmtKind};
use crate::ir::{CType, Param, ParamKind};
use crate::parse::ItemId;
use crate::request::{Kernel, Text};

impl<'a> Lowerer<'a> {
    pub fn whole_kernel(
        &mut self,
        item: ItemId,
        kernel: &Kernel,
        handling: &crate::ir::Handling,
    ) -> Result<()> {
        // An `unsafe` kernel takes these as raw pointers.
        self.compounds.handling = (!kernel.is_unsafe).then(|| handling.clone());
        self.frame = self.function_frame(item, self.parsed.tree(item)?);
        self.entry_head(kernel)?;
        let body = self.function_body();
        let mut errors = body.as_ref().err().cloned().unwrap_or_default();
        errors.extend(self.helper_bodies());
        if !errors.is_empty() {
            return Err(errors);
        }
        let body = self.with_closing(body?);
        self.setup.extend(body);
        let compounds = std::mem::take(&mut self.compounds);
        self.program.outline = crate::ir::Outline { compounds: compounds.found, state: None }.into();
        self.program.mirrors = compounds.mirrors;
        *self.program.body_mut() = std::mem::take(&mut self.setup);
        self.check_unordered()?;
        self.check_static_locals()
    }

    /// An `unsafe` kernel of which only the signature is known.
    pub fn opaque_kernel(mut self, item: ItemId, kernel: &Kernel) -> Result<Program> {
        self.is_signature_only = true;
        self.frame = self.function_frame(item, self.parsed.head(item)?);
        self.entry_head(kernel)?;
        *self.program.body_mut() = vec![StmtKind::CallOriginal.at(self.frame.loc)];
        Ok(self.program)
    }

    fn entry_head(&mut self, kernel: &Kernel) -> Result<()> {
        if self.is_variadic()? {
            return self.unsupported("a kernel with a variable argument list");
        }
        self.program.functions.push(Function::default());
        self.function_head(|this, parameter| this.any_parameter(parameter, &kernel.optional))?;
        self.check_optional(&kernel.function, &kernel.optional)?;
        // Before C had `void`, a procedure simply named no type.
        if self.parsed.item(self.frame.item).lacks_type
            && !self.frame.usage.returns_value
            && !self.is_signature_only
        {
            self.frame.result = Ty::void();
        }
        let result = self.frame.result.clone();
        if self.holds_pointers(&result) && !self.is_signature_only {
            let mut error = self.refusal("a kernel that returns a pointer cannot be made safe");
            let help = "if it makes state, declare it as `new` under `handles:`; if it points into a \
                        parameter, return an index from a short C function that calls it";
            error.help.insert(0, help.to_owned());
            return Err(error.into());
        }
        self.program.result = (!result.is_void()).then(|| self.boundary_type(&result)).transpose()?;
        let results = self.parts(&result)?.into_iter().map(|(_, ty)| ty).collect();
        let name = self.frame.function_name.to_owned();
        self.program.functions[0] = Function { name, params: Vec::new(), results, body: Block::new() };
        Ok(())
    }

    pub fn check_optional(&self, function: &Text, optional: &[Text]) -> Result<()> {
        let params = self.program.params.iter().map(|(param, _)| param);
        let pointers: Vec<&str> = params
            .filter(|param| !matches!(param.kind, ParamKind::Value(_) | ParamKind::Rows { .. }))
            .map(|param| &*param.name)
            .collect();
        let unknown = optional.iter().filter(|name| !pointers.contains(&name.value.as_str()));
        let errors: Vec<Diagnostic> = unknown
            .map(|name| {
                let message = format!("`{}` has no pointer parameter `{}`", function.value, name.value);
                if self.compounds.found.iter().any(|compound| compound.name == name.value) {
                    let error = Diagnostic::error(
                        &name.location,
                        format!("`{}` holds pointers, so it cannot be optional", name.value),
                    );
                    return error.help("a pointer in a struct can be, by a name such as `a.data`");
                }
                Diagnostic::error(&name.location, message).suggest(&name.value, &pointers)
            })
            .collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Adds the parameters that stand for one of the C's, and binds its name.
    pub fn any_parameter(&mut self, parameter: Parameter<'a>, optional: &[Text]) -> Result<()> {
        let object = if let Kind::Pointer(pointee) = &parameter.ty.kind { pointee } else { &parameter.ty };
        if self.compounds.handling.is_some() && self.holds_pointers(object) {
            return self.receive_compound(parameter.name, &parameter.ty, optional);
        }
        let optional = optional.iter().any(|name| name.value == parameter.name);
        self.entry_parameter(parameter, optional).map(drop)
    }

    /// Adds a parameter to the program's, and binds its name.
    pub fn entry_parameter(&mut self, parameter: Parameter<'a>, optional: bool) -> Result<Binding> {
        let Parameter { name, ty, .. } = &parameter;
        let (kind, binding) = match &ty.kind {
            Kind::Pointer(pointee) => match self.slice_element(name, pointee) {
                Ok(element) => {
                    let kind = ParamKind::Slice { element, written: !pointee.is_const(), optional };
                    (kind, self.receive_slice(name, ty, pointee)?)
                }
                Err(_) if self.is_signature_only => {
                    (self.raw_pointer(ty), Binding::Var(self.program.new_var(*name, Scalar::U64)))
                }
                Err(errors) => return Err(errors),
            },
            _ if self.holds_pointers(ty) && !self.is_signature_only => {
                return Err(self.unknown_lengths(name).into());
            }
            _ => (ParamKind::Value(self.boundary_type(ty)?), self.receive_value(name, ty)?),
        };
        self.program.params.push((Param { name: (*name).to_owned(), kind }, binding));
        Ok(binding)
    }

    fn unknown_lengths(&self, name: &str) -> Diagnostic {
        self.refusal(format!("`{name}` holds pointers whose lengths are unknown, so it cannot be made safe"))
            .token(name)
    }

    pub fn slice_element(&self, name: &str, pointee: &Ty) -> Result<CType> {
        let element = pointee.innermost();
        match element.kind {
            Kind::Void => Ok(CType::Scalar(Scalar::U8)),
            Kind::Function(_) => {
                let message = format!("`{name}` points at unknown code, so it cannot be made safe");
                let mut error = self.refusal(message).token(name);
                error.help.insert(
                    0,
                    "call the kernel from a short C function that names the function to pass".to_owned(),
                );
                Err(error.into())
            }
            _ if self.holds_pointers(element) => Err(self.unknown_lengths(name).into()),
            _ => self.boundary_type(element),
        }
    }

    fn receive_slice(&mut self, name: &'a str, ty: &Ty, pointee: &Ty) -> Result<Binding> {
        let buffer = self.new_buffer(name, pointee, BufferKind::Slice);
        if let Kind::Array(..) = pointee.kind {
            let (elements, _) = self.extent(pointee)?;
            self.program[buffer].row_length =
                Some(elements).filter(|row| self.program.is_known_at_entry(row));
        }
        self.define(name, ty, Value::Pointer(address(buffer), pointee.clone()))?;
        Ok(Binding::Buffer(buffer))
    }

    fn receive_value(&mut self, name: &'a str, ty: &Ty) -> Result<Binding> {
        if ty.single().is_some_and(|ty| !ty.is_vector()) {
            return Ok(Binding::Var(self.receive_in_vars(name, ty)?[0]));
        }
        let buffer = self.new_buffer(name, ty, BufferKind::Slice);
        let value = self.load(&Place::memory(address(buffer), ty.clone()))?;
        self.define(name, ty, value)?;
        Ok(Binding::Buffer(buffer))
    }

    fn raw_pointer(&self, mut ty: &Ty) -> ParamKind {
        let mut depth = 0;
        while let Kind::Pointer(pointee) = &ty.kind {
            (ty, depth) = (pointee.innermost(), depth + 1);
        }
        ParamKind::Raw { element: self.boundary_type(ty).ok(), depth }
    }
}
