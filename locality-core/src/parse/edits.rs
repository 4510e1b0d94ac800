//! The changes to the preprocessed sources from which the untouched original is compiled.

use lang_c::span::Span;

use super::spelling::needs_respelling;
use super::{ItemId, NameKind, Parsed, Tree};
use crate::interface::{Edit, EditKind, UNCONFIRMED};
use crate::request::Kernel;

/// Something about a type that the C compiler is to confirm.
pub struct Claim {
    /// A constant expression of C.
    pub test: String,
    /// Such as "size of this type".
    pub about: String,
}

impl Parsed<'_> {
    /// Puts a static assertion of each claim after a declaration of the item.
    pub fn claim(&self, id: ItemId, tree: &Tree, declaration: Span, claims: Vec<Claim>) {
        // The compiler would not know a name as it was respelt.
        let is_respelt =
            || self.tokens_of(id, true).iter().any(|token| token.is_word && needs_respelling(token.text));
        let Some(end) = tree.end_of(declaration).filter(|_| !claims.is_empty() && !is_respelt()) else {
            return;
        };
        for Claim { mut test, about } in claims {
            // In a function, a length that is constant here may be variable to the compiler.
            if self.item(id).body.is_some() {
                test = format!("__builtin_choose_expr(__builtin_constant_p({test}), {test}, 1)");
            }
            let message = format!("{UNCONFIRMED} the {about}");
            self.assertions.borrow_mut().insert((
                id,
                end,
                format!(" _Static_assert({test}, \"{message}\");"),
            ));
        }
    }

    pub fn withdraw_claims(&self) {
        self.assertions.take();
    }

    pub(super) fn edits(&self, kernel: &Kernel) -> Vec<Edit> {
        // An `unsafe` kernel may rely on code that nothing names, such as a constructor.
        let reached = (!kernel.is_unsafe).then(|| self.mentioned_from(self.roots(kernel)));
        let is_kept = |id: &ItemId| reached.as_ref().is_none_or(|reached| reached.contains(id));
        let mut edits = Vec::new();
        for id in
            self.item_ids().filter(|id| id.source < kernel.sources.len() && !self.item(*id).in_system_header)
        {
            let (item, source) = (self.item(id), id.source);
            if !is_kept(&id) {
                edits.push(Edit { source, bytes: item.bytes.clone(), kind: EditKind::Remove });
            } else if let Some(name) = &item.alias {
                edits.push(Edit { source, bytes: name.offset as usize..name.end(), kind: EditKind::Symbol });
            }
        }
        let assertions = self.assertions.borrow();
        for (id, at, text) in
            assertions.iter().filter(|(id, ..)| id.source < kernel.sources.len() && is_kept(id))
        {
            edits.push(Edit { source: id.source, bytes: *at..*at, kind: EditKind::Insert(text.clone()) });
        }
        edits.sort_by_key(|edit| (edit.source, edit.bytes.start, edit.bytes.end));
        edits
    }

    /// The items that are kept whether or not another names them.
    fn roots(&self, kernel: &Kernel) -> Vec<ItemId> {
        let mut roots = Vec::new();
        let of_handle = kernel.handle.iter().flat_map(|handle| &handle.functions).map(|it| &it.function);
        let functions = Vec::from_iter(of_handle.chain([&kernel.function]));
        for (source, unit) in self.sources.iter().enumerate().take(kernel.sources.len()) {
            let last_of_system = unit.items.iter().rposition(|item| item.in_system_header);
            for (index, item) in unit.items.iter().enumerate().filter(|(_, item)| !item.in_system_header) {
                let id = ItemId { source, index };
                // `struct s;` gives the tag its scope, and a static assertion is the user's own guard.
                let is_nameless = item.names.is_empty() && item.tags.is_empty();
                let is_assembly = self.tokens_of(id, false)[0].text.trim_matches('_') == "asm";
                // A header that is found through `-isystem` may use the types before it.
                let is_type = item.names.iter().all(|(_, kind)| *kind >= NameKind::Type);
                if (is_nameless && !is_assembly) || (is_type && Some(index) < last_of_system) {
                    roots.push(id);
                }
            }
            let in_pragmas = unit.pragmas.iter().filter(|pragma| pragma.text.starts_with("weak"));
            let names = in_pragmas.flat_map(|pragma| &pragma.tokens).map(|token| token.text);
            roots.extend(
                names
                    .chain(functions.iter().map(|function| function.value.as_str()))
                    .flat_map(|name| self.declarations(source, name)),
            );
        }
        roots
    }
}
