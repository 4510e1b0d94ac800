//! Takes typed values from nodes. A mistake is recorded and reading goes on, so that one run
//! reports them all.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use locality_core::diagnostic::{Diagnostic, Location};
use locality_core::request::Text;

use super::hints::{example_of, home_of};
use super::yaml::{Node, Value};

const MISSING_SPACE: &str = "put a space after the `:`";

/// Each method gives `None`, or nothing, after it has recorded why.
#[derive(Default)]
pub struct Reader {
    pub errors: Vec<Diagnostic>,
    /// Where each kernel and variant that has a mistake is named.
    pub faulty: BTreeSet<Location>,
}

/// A mapping whose keys are fixed.
pub struct Fields<'a> {
    node: &'a Node,
    entries: &'a [(Text, Node)],
    /// An unknown key or a wrong type was reported, which likely explains a missing key too.
    is_faulty: bool,
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.entries.iter().find(|(name, _)| name.value == key).map(|(_, value)| value)
    }
}

impl Reader {
    pub fn error(&mut self, error: Diagnostic) {
        self.errors.push(error);
    }

    /// Puts any errors after the first `before` down to the kernel or variant with this name.
    pub fn blame(&mut self, name: &Text, before: usize) {
        if self.errors.len() > before {
            self.faulty.insert(name.location.clone());
        }
    }

    /// Records that `node` is not `what`.
    pub fn expected<T>(&mut self, what: &str, node: &Node) -> Option<T> {
        self.error(unexpected(what, node));
        None
    }

    /// Records that `name` is none of `known`. `what` is a noun such as "key".
    pub fn unknown<T>(&mut self, what: &str, name: &Text, known: &[&str]) -> Option<T> {
        let error = Diagnostic::error(&name.location, format!("unknown {what} `{}`", name.value));
        // A transform's keys, such as `block`, are also names of steps.
        let home = home_of(&name.value).filter(|_| what == "key" && !known.contains(&"buffers"));
        self.error(match home {
            Some(home) => error.token(&name.value).help(home),
            None if name.value.contains(':') => error.token(&name.value).help(MISSING_SPACE),
            None => error.suggest(&name.value, known),
        });
        None
    }

    /// Any scalar.
    pub fn text(&mut self, node: &Node) -> Option<Text> {
        match &node.value {
            Value::Text(text) => {
                Some(Text { value: text.trim().to_owned(), location: node.location.clone() })
            }
            _ => self.expected("a name or value", node),
        }
    }

    /// One scalar, or a list of them.
    pub fn texts(&mut self, node: &Node) -> Vec<Text> {
        match &node.value {
            Value::Empty => Vec::new(),
            Value::List(items) => items.iter().filter_map(|item| self.text(item)).collect(),
            _ => self.text(node).into_iter().collect(),
        }
    }

    /// `name`, if it is an identifier in both C and Rust.
    pub fn identifier(&mut self, name: Text) -> Option<Text> {
        let text = &name.value;
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_word && text.starts_with(|c: char| !c.is_ascii_digit()) && text != "_" {
            return Some(name);
        }
        let error = Diagnostic::error(&name.location, format!("`{text}` is not an identifier")).token(text);
        self.error(error.help("use ASCII letters, digits and `_`, and do not start with a digit"));
        None
    }

    /// The identifier under an optional key.
    pub fn identifier_of(&mut self, fields: &Fields, key: &str) -> Option<Text> {
        let name = self.text(fields.get(key)?)?;
        self.identifier(name)
    }

    pub fn number(&mut self, node: &Node) -> Option<f64> {
        let number = if let Value::Text(text) = &node.value { text.parse().ok() } else { None };
        number.or_else(|| self.expected("a number", node))
    }

    pub fn integer(&mut self, node: &Node, range: RangeInclusive<i64>) -> Option<i64> {
        if let Value::Text(text) = &node.value
            && let Some(value) = text.parse().ok().filter(|value| range.contains(value))
        {
            return Some(value);
        }
        self.expected(&format!("an integer from {} to {}", range.start(), range.end()), node)
    }

    /// The value that goes with the word in `node`. `what` is a noun such as "strategy".
    pub fn choice<T: Clone>(&mut self, what: &str, node: &Node, choices: &[(&str, T)]) -> Option<T> {
        let word = self.text(node)?;
        self.named(what, &word, choices)
    }

    /// The value that goes with `word`.
    pub fn named<T: Clone>(&mut self, what: &str, word: &Text, choices: &[(&str, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(name, _)| *name == word.value).map(|(_, value)| value.clone());
        chosen
            .or_else(|| self.unknown(what, word, &choices.iter().map(|(name, _)| *name).collect::<Vec<_>>()))
    }

    pub fn flag(&mut self, node: &Node) -> Option<bool> {
        match &node.value {
            Value::Text(text) if ["true", "True", "TRUE"].contains(&text.as_str()) => Some(true),
            Value::Text(text) if ["false", "False", "FALSE"].contains(&text.as_str()) => Some(false),
            _ => self.expected("`true` or `false`", node),
        }
    }

    pub fn list<'a>(&mut self, node: &'a Node) -> &'a [Node] {
        match &node.value {
            Value::List(items) => items,
            Value::Empty => &[],
            _ => self.expected("a list, with `- ` before each entry", node).unwrap_or_default(),
        }
    }

    /// The mapping under an optional key, whose own keys the user chooses.
    pub fn entries_of<'a>(&mut self, fields: &Fields<'a>, key: &str) -> &'a [(Text, Node)] {
        fields.get(key).map(|node| self.entries(node, key)).unwrap_or_default()
    }

    /// If `node` is no mapping, the message has the example of the key `like`.
    fn entries<'a>(&mut self, node: &'a Node, like: &str) -> &'a [(Text, Node)] {
        match &node.value {
            Value::Map(entries) => entries,
            Value::Empty => &[],
            _ => {
                self.error(with_example(unexpected("a mapping of `key: value`", node), like));
                &[]
            }
        }
    }

    /// An entry such as `- stride: x`. `what` is a noun such as "transform".
    pub fn single<'a>(&mut self, what: &str, node: &'a Node) -> Option<(&'a Text, &'a Node)> {
        let Value::Map(entries) = &node.value else {
            return self.expected(&format!("a {what}, written `name: ...`"), node);
        };
        match entries.as_slice() {
            [] => self.expected(&format!("one {what}"), node),
            [(name, value)] => Some((name, value)),
            [(first, _), (second, _), ..] => {
                let (first, key) = (&first.value, &second.value);
                let error = Diagnostic::error(&second.location, format!("an entry holds one {what}"));
                self.error(error.help(format!(
                    "start a new entry with `- `, or if `{key}` belongs to `{first}`, write `{first}: {{..., {key}: ...}}`"
                )));
                None
            }
        }
    }

    /// A mapping that may have only the keys in `known`.
    pub fn fields<'a>(&mut self, node: &'a Node, known: &[&str]) -> Fields<'a> {
        let before = self.errors.len();
        let entries = self.entries(node, known[0]);
        for (key, _) in entries.iter().filter(|(key, _)| !known.contains(&key.value.as_str())) {
            self.unknown::<()>("key", key, known);
        }
        Fields { node, entries, is_faulty: self.errors.len() > before }
    }

    pub fn required<'a>(&mut self, fields: &Fields<'a>, key: &str) -> Option<&'a Node> {
        let found = fields.get(key);
        if found.is_none() && !fields.is_faulty {
            let error = Diagnostic::error(&fields.node.location, format!("the key `{key}` is missing"));
            self.error(with_example(error, key));
        }
        found
    }
}

fn unexpected(what: &str, node: &Node) -> Diagnostic {
    let error = |found: &str| Diagnostic::error(&node.location, format!("expected {what}, found {found}"));
    match &node.value {
        Value::Empty => error("nothing"),
        Value::Text(text) if text.contains(':') => {
            error(&format!("`{text}`")).token(text).help(MISSING_SPACE)
        }
        Value::Text(text) => error(&format!("`{text}`")).token(text),
        Value::List(_) => error("a list"),
        Value::Map(_) => error("a mapping"),
    }
}

fn with_example(error: Diagnostic, key: &str) -> Diagnostic {
    match example_of(key) {
        Some(example) if error.help.is_empty() => error.help(format!("for example, `{example}`")),
        _ => error,
    }
}
