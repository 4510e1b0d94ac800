//! Scopes, and names at file scope, which are lowered on first use and found as a linker would.

use std::collections::{BTreeSet, HashMap};

use lang_c::ast::ExternalDeclaration;

use super::declarator::declared_name;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Callee, Place, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Block, Loc};
use crate::parse::{ItemId, NameKind};

/// How many declarations at file scope may wait on one another.
const DECLARATION_DEPTH: usize = 1000;

#[derive(Clone)]
pub enum Symbol<'a> {
    Type(Ty),
    Object(Place<'a>),
    /// An enumerator or a function.
    Value(Value<'a>),
    /// Declared in a block as `extern`, or as a function.
    AtFileScope,
}

#[derive(Default)]
pub struct Scope<'a> {
    symbols: HashMap<&'a str, Symbol<'a>>,
    pub tags: HashMap<&'a str, Ty>,
    /// Zeroes the scope's objects, for a jump that passes over their declarations.
    pub zeroing: Block,
}

impl<'a> Scope<'a> {
    pub fn symbol(&self, name: &str) -> Option<Symbol<'a>> {
        self.symbols.get(name).cloned()
    }
}

impl<'a> Lowerer<'a> {
    /// The innermost scope.
    pub fn scope(&mut self) -> &mut Scope<'a> {
        self.frame.scopes.last_mut().unwrap_or(&mut self.file_scopes[self.frame.item.source])
    }

    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.scopes.push(Scope::default());
        let result = work(self);
        self.frame.scopes.pop();
        result
    }

    pub fn bind(&mut self, name: &'a str, symbol: Symbol<'a>) {
        self.scope().symbols.insert(name, symbol);
    }

    pub fn find(&mut self, name: &'a str) -> Result<Option<Symbol<'a>>> {
        match self.frame.scopes.iter().rev().find_map(|scope| scope.symbols.get(name)) {
            Some(Symbol::AtFileScope) | None => self.find_in_file(self.frame.item.source, name),
            Some(symbol) => Ok(Some(symbol.clone())),
        }
    }

    fn find_in_file(&mut self, source: usize, name: &'a str) -> Result<Option<Symbol<'a>>> {
        if let Some(symbol) = self.file_scopes[source].symbols.get(name) {
            return Ok(Some(symbol.clone()));
        }
        let Some((kind, item)) = self.best_declaration(source, name) else { return Ok(None) };
        self.check_linking(source, name, kind, item)?;
        let symbol = match kind {
            NameKind::Alias => {
                let target = self.parsed.aliased(item).unwrap_or_default();
                return self.resolving(name, item, |this| this.find_in_file(item.source, target));
            }
            NameKind::Prototype | NameKind::Function => {
                Symbol::Value(Value::Function(Callee { name, item: Some(item) }))
            }
            _ if item.source != source => return self.find_in_file(item.source, name),
            NameKind::ExternObject | NameKind::Object
                if !self.parsed.item(item).is_const && self.handled.is_none() =>
            {
                return Err(self.mutable_global(name, self.frame.loc, self.parsed.start(item)).into());
            }
            NameKind::ExternObject => {
                return Err(self.undefined(format!("the value of `{name}` is unknown"), name).into());
            }
            _ => {
                self.resolving(name, item, |this| this.lower_item(item, Some(name)))?;
                return Ok(self.file_scopes[source].symbols.get(name).cloned());
            }
        };
        self.file_scopes[source].symbols.insert(name, symbol.clone());
        Ok(Some(symbol))
    }

    /// Refuses a function or an object that may be absent or another when the program is linked.
    fn check_linking(&self, source: usize, name: &str, kind: NameKind, found: ItemId) -> Result<()> {
        if kind >= NameKind::Type || self.is_signature_only {
            return Ok(());
        }
        let is_own = |id: &ItemId| !self.parsed.item(*id).in_system_header;
        for id in self.parsed.declarations(source, name).filter(is_own) {
            self.parsed.check_extensions(id, false, self.target.is_clang)?;
        }
        let is_defined = kind.is_definition() && is_own(&found);
        if !is_defined && self.parsed.is_renamed(source, name) {
            return Err(self
                .refusal(format!("`{name}` stands for another symbol, which is not supported"))
                .token(name)
                .into());
        }
        if !is_defined && is_own(&found) && self.parsed.is_weak(source, name) {
            return Err(self
                .undefined(format!("`{name}` is weak, and may or may not be defined elsewhere"), name)
                .into());
        }
        Ok(())
    }

    /// The declaration that says most about a name: the source's own, or else another's definition.
    fn best_declaration(&self, source: usize, name: &str) -> Option<(NameKind, ItemId)> {
        let parsed = self.parsed;
        let best_in = |source| {
            let kinds =
                parsed.declarations(source, name).filter_map(|id| Some((parsed.item(id).kind_of(name)?, id)));
            kinds.min_by_key(|(kind, _)| std::cmp::Reverse(*kind))
        };
        let own = best_in(source);
        // The library here comes before a system header's inline function, which may use its internals.
        let is_inline = |kind, item| kind == NameKind::Function && parsed.item(item).in_system_header;
        let is_final = |(kind, item): (NameKind, ItemId)| {
            kind > NameKind::Object && !is_inline(kind, item) && !parsed.is_weak(source, name)
        };
        if own.is_some_and(is_final) {
            return own;
        }
        let is_external = |source: &usize| !parsed.is_static(*source, name);
        let others = (0..parsed.sources.len()).filter(|other| is_external(&source) && is_external(other));
        let links = |(kind, _): &(NameKind, ItemId)| {
            matches!(kind, NameKind::Function | NameKind::Alias)
                || (*kind == NameKind::InitialisedObject && own.is_some())
                || (*kind == NameKind::Object
                    && self.handled.is_some()
                    && own.is_some_and(|(own, _)| own < *kind))
        };
        let is_elsewhere = |(kind, item): &(NameKind, ItemId)| {
            !is_inline(*kind, *item) || item.source + 1 == parsed.sources.len()
        };
        let found = others.filter_map(best_in).filter(is_elsewhere).filter(links);
        let rank = |(_, item): &(NameKind, ItemId)| {
            (parsed.item(*item).in_system_header, parsed.is_weak(item.source, name))
        };
        found.min_by_key(rank).or(own)
    }

    /// Runs `work`, which finds the meaning that `item` gives to `name`.
    fn resolving<T>(
        &mut self,
        name: &'a str,
        item: ItemId,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        // The struct behind a typedef may use that typedef, which then finds the struct's tag.
        let waiting = self.resolving.iter().filter(|(own, of, _)| (*own, *of) == (name, item)).count();
        let is_type = self.parsed.item(item).kind_of(name) == Some(NameKind::Type);
        if self.resolving.len() > DECLARATION_DEPTH || waiting > usize::from(is_type) {
            return self.fail(format!("`{name}` is defined through itself, or through too many other names"));
        }
        self.resolving.push((name, item, self.frame.loc));
        let lowered = work(self);
        self.resolving.pop();
        lowered
    }

    /// Lowers an item's specifiers, and its declarator of `name` if it has one.
    fn lower_item(&mut self, item: ItemId, name: Option<&str>) -> Result<()> {
        if !self.is_signature_only {
            self.parsed.check_extensions(item, false, self.target.is_clang)?;
        }
        let tree = self.parsed.head(item)?;
        let (specifiers, declarators) = match &tree.declaration {
            ExternalDeclaration::Declaration(one) => (&one.node.specifiers, &one.node.declarators[..]),
            ExternalDeclaration::FunctionDefinition(function) => (&function.node.specifiers, &[][..]),
            ExternalDeclaration::StaticAssert(_) => return Ok(()),
        };
        let own = declarators.iter().find(|one| declared_name(&one.node.declarator.node) == name);
        let lowered = self.within(self.frame_for(item, tree), |this| {
            let specifiers = this.specifiers(specifiers)?;
            own.map_or(Ok(()), |one| this.at(one.span, |this| this.declare(&specifiers, &one.node)))?;
            if let ExternalDeclaration::Declaration(declaration) = &tree.declaration {
                this.confirm(declaration, 0);
            }
            Ok(())
        });
        lowered.map(drop)
    }

    /// The struct, union or enum with this tag.
    pub fn find_tag(&mut self, tag: &'a str) -> Result<Option<Ty>> {
        let source = self.frame.item.source;
        let local = self.frame.scopes.iter().rev().find_map(|scope| scope.tags.get(tag));
        if let Some(ty) = local.or(self.file_scopes[source].tags.get(tag)) {
            return Ok(Some(ty.clone()));
        }
        if let Some(item) = self.parsed.tag(source, tag).filter(|item| self.searched_for_tags.insert(*item)) {
            self.lower_item(item, None)?;
        }
        Ok(self.file_scopes[source].tags.get(tag).cloned())
    }

    /// The refusal of an object that outlives the call and may change, on a line that uses it.
    pub fn mutable_global(&self, name: &str, used_at: Loc, declared_at: Loc) -> Diagnostic {
        let mut error =
            self.refusal(format!("`{name}` is a mutable global, which cannot be made safe")).token(name);
        error.location = self.program.location(used_at);
        let handle = "to keep it between calls, list the function under the `methods` of an entry in `handles:`, \
                      with the one that sets it up as `new`";
        error.help.splice(
            0..0,
            [handle, "or declare it `const` with its value, or pass it as a parameter"].map(String::from),
        );
        if used_at == declared_at {
            error
        } else {
            error.related(&self.program.location(declared_at), "it is declared here")
        }
    }

    /// The refusal of a name that is declared, and that no source defines.
    pub fn undefined(&self, message: String, name: &str) -> Diagnostic {
        let mut error = self.refusal(message).token(name);
        let declared = self.best_declaration(self.frame.item.source, name);
        if declared.is_some_and(|(_, item)| !self.parsed.item(item).in_system_header) {
            error.help.insert(0, "list the file that defines it under `source`".to_owned());
        }
        error
    }

    pub fn unknown_name(&self, name: &str) -> Diagnostic {
        if ["__builtin_", "__atomic_", "__c11_atomic_", "__sync_"]
            .iter()
            .any(|family| name.starts_with(family))
        {
            return self.refusal(format!("`{name}` is not supported")).token(name);
        }
        let locals = self.frame.scopes.iter().flat_map(|scope| scope.symbols.keys().copied());
        let items =
            self.parsed.sources[self.frame.item.source].items.iter().filter(|item| !item.in_system_header);
        let values = items.flat_map(|item| &item.names).filter(|(_, kind)| *kind != NameKind::Type);
        let globals = values.map(|(name, _)| *name);
        let known: BTreeSet<&str> = locals.chain(globals).collect();
        self.error(format!("cannot find `{name}` in this scope")).suggest(name, known)
    }
}
