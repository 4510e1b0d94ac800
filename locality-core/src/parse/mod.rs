//! Preprocessed text to lang-c's tree.
//!
//! A source is only cut into its top-level declarations and indexed by the names that they
//! declare. Each is parsed when `lower` first asks for it, so neither the system's headers nor the
//! rest of the user's file need be C that lang-c takes.

mod attributes;
mod edits;
mod escape;
mod extensions;
mod items;
mod limits;
mod linkage;
mod mentions;
mod pragmas;
mod spelling;
mod tokens;
mod tree;

use crate::diagnostic::OR_UNSAFE;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::ir::Loc;
use crate::request::Kernel;
pub use edits::Claim;
pub use escape::unescape;
pub use items::{Item, NameKind};
use pragmas::Pragma;
pub use spelling::{AUTO_TYPE, FUNCTION_NAME, IMAGINARY_PART, OMITTED, PREFERRED_ALIGNMENT, REAL_PART};
use tokens::{Files, Token};
pub use tree::Tree;

/// The sources of one kernel, indexed by name.
#[derive(Default)]
pub struct Parsed<'a> {
    pub sources: Vec<Source<'a>>,
    files: Files,
    /// The C that confirms each [`Claim`], with its item and its offset in the source.
    assertions: RefCell<BTreeSet<(ItemId, usize, String)>>,
}

/// One translation unit.
pub struct Source<'a> {
    tokens: Vec<Token<'a>>,
    pragmas: Vec<Pragma<'a>>,
    pub items: Vec<Item<'a>>,
    /// The items that declare each object, function, typedef and enumerator.
    names: HashMap<&'a str, Vec<usize>>,
    /// The item that defines each struct, union and enum.
    tags: HashMap<&'a str, usize>,
    /// For each item, its tree with and without a function's body.
    trees: Vec<[OnceCell<Box<Result<Tree>>>; 2]>,
}

/// A top-level declaration of one of the sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId {
    pub source: usize,
    pub index: usize,
}

/// Indexes the kernel's sources, and last the functions of the C library that are written in C here.
pub fn parse(kernel: &Kernel) -> Result<Parsed<'_>> {
    let mut parsed = Parsed::default();
    for text in &kernel.sources {
        if text.len() > limits::SOURCE_BYTES {
            let megabytes = limits::SOURCE_BYTES >> 20;
            let message = format!("a source of this kernel is over {megabytes} MiB after preprocessing");
            return Err(Diagnostic::error(&kernel.name.location, message).into());
        }
        let lexed = tokens::lex(text, &mut parsed.files);
        let items = items::split(&lexed, &parsed.files);
        parsed.sources.push(Source::new(lexed, items));
    }
    parsed.add_text(include_str!("library.c"), Loc::NONE);
    Ok(parsed)
}

impl<'a> Parsed<'a> {
    /// Adds C that no file holds, all of it said to be at `loc`.
    pub fn add_text(&mut self, text: &'a str, loc: Loc) {
        let mut files = Files::default();
        let mut lexed = tokens::lex(text, &mut files);
        let mut items = items::split(&lexed, &files);
        items.iter_mut().for_each(|item| item.in_system_header = true);
        lexed.tokens.iter_mut().for_each(|token| token.loc = loc);
        self.sources.push(Source::new(lexed, items));
    }

    /// The paths that a [`Loc`] refers to.
    pub fn files(&self) -> &[Arc<str>] {
        &self.files.names
    }

    pub fn item(&self, id: ItemId) -> &Item<'a> {
        &self.sources[id.source].items[id.index]
    }

    /// The items of a source that declare `name`, in order.
    pub fn declarations(&self, source: usize, name: &str) -> impl Iterator<Item = ItemId> {
        let indices = self.sources[source].names.get(name).map_or(&[][..], Vec::as_slice);
        indices.iter().map(move |&index| ItemId { source, index })
    }

    /// The item of a source that defines a struct, union or enum.
    pub fn tag(&self, source: usize, name: &str) -> Option<ItemId> {
        self.sources[source].tags.get(name).map(|&index| ItemId { source, index })
    }

    pub fn tree(&self, id: ItemId) -> Result<&Tree> {
        self.cached_tree(id, true)
    }

    /// The tree of an item, where a function has an empty body.
    pub fn head(&self, id: ItemId) -> Result<&Tree> {
        self.cached_tree(id, false)
    }

    fn cached_tree(&self, id: ItemId, with_body: bool) -> Result<&Tree> {
        let cell = &self.sources[id.source].trees[id.index][usize::from(with_body)];
        let tree = cell.get_or_init(|| Box::new(tree::parse_item(self, id, with_body)));
        tree.as_ref().as_ref().map_err(Clone::clone)
    }

    /// The syntax error of an item that is never closed, and so hides all that follows it.
    fn check_closed(&self) -> Result<()> {
        for (source, unit) in self.sources.iter().enumerate() {
            let Some(last) = unit.items.last() else { continue };
            if unit.tokens[last.tokens.clone()].iter().map(Token::nesting).sum::<i32>() > 0 {
                self.tree(ItemId { source, index: unit.items.len() - 1 })?;
            }
        }
        Ok(())
    }

    /// Where an item starts.
    pub fn start(&self, id: ItemId) -> Loc {
        self.sources[id.source].tokens[self.item(id).tokens.start].loc
    }

    /// The text of each parameter of a function that is defined with a prototype.
    pub fn parameter_texts(&self, id: ItemId, function: &str) -> Vec<String> {
        let head = self.item(id).tokens.start..self.item(id).body.unwrap_or_default();
        let head = &self.sources[id.source].tokens[head];
        let Some(name) = head.iter().position(|token| token.text == function) else { return Vec::new() };
        if tokens::after_group(head, name + 1) != head.len() {
            return Vec::new();
        }
        let parameters = tokens::arguments(&head[name + 1..]);
        let spaced = |tokens: &[Token]| Vec::from_iter(tokens.iter().map(|token| token.text)).join(" ");
        parameters.map(|tokens| spaced(tokens).replace("* ", "*")).collect()
    }

    fn tokens_of(&self, id: ItemId, with_body: bool) -> &[Token<'a>] {
        let Item { tokens, body, .. } = self.item(id);
        &self.sources[id.source].tokens[tokens.start..body.filter(|_| !with_body).unwrap_or(tokens.end)]
    }

    fn item_ids(&self) -> impl Iterator<Item = ItemId> {
        let sources = self.sources.iter().enumerate();
        sources.flat_map(|(source, unit)| (0..unit.items.len()).map(move |index| ItemId { source, index }))
    }

    fn refusal(&self, loc: Loc, message: impl Into<String>) -> Diagnostic {
        self.error(loc, message).help(OR_UNSAFE)
    }

    fn error(&self, loc: Loc, message: impl Into<String>) -> Diagnostic {
        let file = self.files.names.get(loc.file as usize).cloned().unwrap_or_default();
        Diagnostic::error(&Location { file, line: loc.line, column: 0 }, message)
    }
}

impl<'a> Source<'a> {
    fn new(lexed: tokens::Lexed<'a>, items: Vec<Item<'a>>) -> Self {
        let (mut names, mut tags) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (index, item) in items.iter().enumerate() {
            item.names.iter().for_each(|(name, _)| names.entry(*name).or_default().push(index));
            tags.extend(item.tags.iter().map(|tag| (*tag, index)));
        }
        let trees = items.iter().map(|_| Default::default()).collect();
        Source { tokens: lexed.tokens, pragmas: lexed.pragmas, items, names, tags, trees }
    }

    /// Whether `name` is a typedef of an item before this one.
    fn is_type_before(&self, name: &str, item: usize) -> bool {
        let first = self.names.get(name).map(|indices| indices[0]);
        first.is_some_and(|index| index < item && self.items[index].kind_of(name) == Some(NameKind::Type))
    }
}
