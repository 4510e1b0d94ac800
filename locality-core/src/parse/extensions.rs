//! What the attributes and pragmas around an item mean for it.

use super::attributes::{Attribute, Effect, attributes};
use super::pragmas::{Pragma, Settings};
use super::{ItemId, Parsed};
use crate::diagnostic::{Diagnostic, Result};

impl<'a> Parsed<'a> {
    /// The greatest alignment of a member in the item's structs, under `#pragma pack`.
    pub fn packing(&self, id: ItemId, is_clang: bool) -> Result<Option<u32>> {
        if let Some(inner) = self.pragmas_in(id).iter().find(|pragma| pragma.text.starts_with("pack")) {
            return Err(self
                .refusal(inner.loc, "`#pragma pack` inside a function or struct is not supported")
                .into());
        }
        let settings = self.settings(id, is_clang);
        match settings.active.iter().find(|setting| setting.is_about_records) {
            Some(setting) => Err(self.unsupported_pragma(setting.pragma).into()),
            None => Ok(settings.packing),
        }
    }

    /// Refuses an item whose meaning an attribute or a pragma changes in a way that is not followed.
    /// Only the attributes before its body count, unless `with_body`.
    pub fn check_extensions(&self, id: ItemId, with_body: bool, is_clang: bool) -> Result<()> {
        // The system's headers are written for the compiler, which knows more attributes than are listed.
        let is_system = self.item(id).in_system_header;
        let is_refused = |attribute: &Attribute| match attribute.effect() {
            Effect::Unknown => !is_system,
            // clang does not know it, and so ignores it.
            Effect::Unsupported => !(is_clang && attribute.name() == "scalar_storage_order"),
            _ => false,
        };
        if let Some(attribute) = attributes(self.tokens_of(id, with_body)).find(is_refused) {
            let what = if attribute.effect() == Effect::Unknown { "known" } else { "supported" };
            let message = format!("the `{}` attribute is not {what}", attribute.name());
            return Err(self.refusal(attribute.token.loc, message).token(attribute.token.text).into());
        }
        let settings = self.settings(id, is_clang).active;
        let mut refused =
            settings.iter().filter(|it| it.effect == Effect::Unsupported && !it.is_about_records);
        refused.next().map_or(Ok(()), |setting| Err(self.unsupported_pragma(setting.pragma).into()))
    }

    /// Refuses an item whose floating-point arithmetic the compiler is told it may change.
    pub fn check_exact_floats(&self, id: ItemId, is_clang: bool) -> Result<()> {
        let is_loose = |attribute: &Attribute| attribute.effect() == Effect::OnFloats && !is_clang;
        let attribute = attributes(self.tokens_of(id, false)).find(is_loose);
        let setting = self.settings(id, is_clang).active.into_iter().find(|it| it.effect == Effect::OnFloats);
        let found =
            attribute.map(|it| (it.token.loc, "attribute")).or(setting.map(|it| (it.pragma.loc, "pragma")));
        let Some((loc, what)) = found else { return Ok(()) };
        let error = self.error(loc, format!("this {what} lets the compiler change floating-point results"));
        Err(error.help("remove it, and give a variant `math: fast` if it need not be exact").into())
    }

    /// Whether another source's definition of `name` takes the place of this one's, and it may have none.
    pub fn is_weak(&self, source: usize, name: &str) -> bool {
        let is_named = |pragma: &Pragma| matches!(pragma.tokens[..], [weak, own] if (weak.text, own.text) == ("weak", name));
        let is_weak = |attribute: Attribute| attribute.name().starts_with("weak");
        self.sources[source].pragmas.iter().any(is_named)
            || self.declarations(source, name).any(|id| attributes(self.tokens_of(id, false)).any(is_weak))
    }

    /// Whether the user's code gives `name` the symbol of something else, by `asm("...")` or a pragma.
    pub fn is_renamed(&self, source: usize, name: &str) -> bool {
        let is_named = |pragma: &Pragma| matches!(pragma.tokens[..], [verb, own, _, ..] if matches!(verb.text, "redefine_extname" | "weak") && own.text == name);
        let has_label =
            |id: ItemId| self.tokens_of(id, false).iter().any(|token| token.text.trim_matches('_') == "asm");
        self.sources[source].pragmas.iter().any(is_named)
            || self.declarations(source, name).any(|id| !self.item(id).in_system_header && has_label(id))
    }

    fn unsupported_pragma(&self, pragma: &Pragma) -> Diagnostic {
        self.refusal(pragma.loc, format!("`#pragma {}` is not supported", pragma.text))
    }

    fn pragmas_in(&self, id: ItemId) -> &[Pragma<'a>] {
        let (pragmas, tokens) = (&self.sources[id.source].pragmas, &self.item(id).tokens);
        let first = pragmas.partition_point(|pragma| pragma.position <= tokens.start);
        &pragmas[first..pragmas.partition_point(|pragma| pragma.position < tokens.end).max(first)]
    }

    /// What is in force anywhere in an item.
    fn settings(&self, id: ItemId, is_clang: bool) -> Settings<'_> {
        let (source, mut settings) = (&self.sources[id.source], Settings::default());
        let start = self.item(id).tokens.start;
        for pragma in source.pragmas.iter().take_while(|pragma| pragma.position <= start) {
            // One inside a function ends with it.
            let next = source.items.partition_point(|item| item.tokens.end <= pragma.position);
            if source.items[next].tokens.start == pragma.position || pragma.text.starts_with("pack") {
                settings.apply(pragma, is_clang);
            }
        }
        for pragma in self.pragmas_in(id) {
            let mut own = Settings::default();
            own.apply(pragma, is_clang);
            settings.active.extend(own.active);
        }
        settings
    }
}
