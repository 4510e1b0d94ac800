//! YAML text to a tree in which every node has its place, with aliases and merge keys resolved.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use locality_core::diagnostic::{Diagnostic, Location};
use locality_core::request::Text;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput};

const MOST_DEPTH: usize = 32;
/// Counts each node once for each alias that repeats it, and long text as several.
const MOST_NODES: usize = 250_000;
const BYTES_PER_NODE: usize = 64;

/// A value of the manifest.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub location: Location,
}

/// Scalars stay text, so `n`, `y` and `on` are names and `010` is left for C to read.
#[derive(Clone, Debug)]
pub enum Value {
    /// Nothing after the colon, `~` or `null`.
    Empty,
    Text(String),
    List(Vec<Node>),
    /// In the file's order, with no key twice.
    Map(Vec<(Text, Node)>),
}

impl Node {
    /// The place of the first key or scalar that is `word`.
    pub fn find(&self, word: &str) -> Option<&Location> {
        match &self.value {
            Value::Empty => None,
            Value::Text(text) => (text == word).then_some(&self.location),
            Value::List(items) => items.iter().find_map(|item| item.find(word)),
            Value::Map(entries) => entries.iter().find_map(|(key, value)| {
                if key.value == word { Some(&key.location) } else { value.find(word) }
            }),
        }
    }
}

/// Leaves the places out, so that a kernel keeps its hash when lines are added above it.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.value).hash(state);
        match &self.value {
            Value::Empty => {}
            Value::Text(text) => text.hash(state),
            Value::List(items) => items.hash(state),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| (&key.value, value)).collect::<Vec<_>>().hash(state)
            }
        }
    }
}

/// The document in `text`. Mistakes that leave the tree usable are added to `errors`.
pub fn parse(text: &str, file: Arc<str>, errors: &mut Vec<Diagnostic>) -> Option<Node> {
    let text = without_tabs(text.trim_start_matches('\u{feff}'), &file, errors);
    let has_tabs = !errors.is_empty();
    let mut loader =
        Loader { parser: Parser::new_from_str(&text), file, anchors: BTreeMap::new(), nodes: 0, errors };
    // The width of a tab was a guess, which may be all that is wrong with the syntax.
    loader.document().map_err(|error| loader.errors.extend((!has_tabs).then_some(*error))).ok()
}

/// Reports each line that is indented with a tab, and reads on as if it were not, so that other
/// mistakes are found in the same run. Later tabs and no-break spaces are plain spaces.
fn without_tabs(text: &str, file: &Arc<str>, errors: &mut Vec<Diagnostic>) -> String {
    let mut spaced = String::new();
    for (line, content) in (1..).zip(text.split_inclusive('\n')) {
        let (indent, rest) = content.split_at(content.len() - content.trim_start_matches([' ', '\t']).len());
        if let Some(tab) = indent.find('\t').filter(|_| !rest.trim().is_empty() && !rest.starts_with('#')) {
            let location = Location { file: file.clone(), line, column: tab as u32 + 1 };
            errors.push(
                Diagnostic::error(&location, "this line is indented with a tab").help("indent with spaces"),
            );
        }
        spaced += &indent.replace('\t', "  ");
        spaced += &rest.replace(['\t', '\u{a0}'], " ");
    }
    spaced
}

type Fallible<T> = Result<T, Box<Diagnostic>>;

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    file: Arc<str>,
    /// Each finished anchor's node, and its count towards `MOST_NODES`.
    anchors: BTreeMap<usize, (Node, usize)>,
    nodes: usize,
    errors: &'a mut Vec<Diagnostic>,
}

impl<'a> Loader<'a> {
    fn location(&self, marker: &Marker) -> Location {
        Location { file: self.file.clone(), line: marker.line() as u32, column: marker.col() as u32 + 1 }
    }

    fn next(&mut self) -> Fallible<(Event<'a>, Location)> {
        match self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default()))) {
            Ok((event, span)) => Ok((event, self.location(&span.start))),
            Err(error) => {
                let message = format!("this is not valid YAML: {}", error.info());
                let help = "check the indentation, and put a C expression in quotes if it has any of `[ ] { } , : * & #`";
                Err(Diagnostic::error(&self.location(error.marker()), message).help(help).into())
            }
        }
    }

    fn document(&mut self) -> Fallible<Node> {
        let mut document: Option<Node> = None;
        loop {
            let (event, location) = self.next()?;
            match event {
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
                Event::StreamEnd => {
                    let location = Location { file: self.file.clone(), ..Location::default() };
                    return Ok(document.unwrap_or(Node { value: Value::Empty, location }));
                }
                _ => match self.node(event, location, 0)? {
                    Node { value: Value::Empty, .. } => {}
                    node if document.is_none() => document = Some(node),
                    node => {
                        let error = Diagnostic::error(&node.location, "a manifest is one YAML document");
                        return Err(error.help("remove the `---` above").into());
                    }
                },
            }
        }
    }

    fn spend(&mut self, nodes: usize, location: &Location) -> Fallible<()> {
        self.nodes += nodes;
        if self.nodes > MOST_NODES {
            let message = format!("the manifest has more than {MOST_NODES} values once aliases are expanded");
            return Err(Diagnostic::error(location, message).into());
        }
        Ok(())
    }

    fn node(&mut self, event: Event, location: Location, depth: usize) -> Fallible<Node> {
        if depth > MOST_DEPTH {
            let message = format!("values are nested more than {MOST_DEPTH} deep");
            return Err(Diagnostic::error(&location, message).into());
        }
        let before = self.nodes;
        self.spend(1, &location)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                self.spend(text.len() / BYTES_PER_NODE, &location)?;
                let is_empty = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                (if is_empty { Value::Empty } else { Value::Text(text.into_owned()) }, anchor)
            }
            Event::SequenceStart(anchor, _) => (Value::List(self.children(depth)?), anchor),
            Event::MappingStart(anchor, _) => {
                let children = self.children(depth)?;
                (Value::Map(self.entries(children)), anchor)
            }
            Event::Alias(anchor) => return self.alias(anchor, &location, depth),
            _ => (Value::Empty, 0),
        };
        let node = Node { value, location };
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), self.nodes - before));
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, location: &Location, depth: usize) -> Fallible<Node> {
        let Some((node, nodes)) = self.anchors.get(&anchor).cloned() else {
            return Err(Diagnostic::error(location, "this alias is inside the value that it names").into());
        };
        self.spend(nodes, location)?;
        if depth + height(&node) > MOST_DEPTH {
            let message = format!("this alias nests values more than {MOST_DEPTH} deep");
            return Err(Diagnostic::error(location, message).into());
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Fallible<Vec<Node>> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd, _) => return Ok(children),
                (event, location) => children.push(self.node(event, location, depth + 1)?),
            }
        }
    }

    /// Pairs up keys and values. The map's own keys win over merged ones.
    fn entries(&mut self, children: Vec<Node>) -> Vec<(Text, Node)> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut seen = BTreeMap::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
            let Value::Text(name) = key.value else {
                self.errors.push(Diagnostic::error(&key.location, "expected a name as the key"));
                continue;
            };
            if matches!(value.value, Value::Empty) {
                value.location = key.location.clone();
            }
            if name == "<<" {
                merged.extend(self.merged(value));
            } else if let Some(first) = seen.get(&name) {
                let error = Diagnostic::error(&key.location, format!("the key `{name}` is repeated"));
                self.errors.push(error.related(first, "first given here").help("keep one, or rename one"));
            } else {
                seen.insert(name.clone(), key.location.clone());
                entries.push((Text { value: name, location: key.location }, value));
            }
        }
        merged.retain(|(key, _)| seen.insert(key.value.clone(), key.location.clone()).is_none());
        merged.extend(entries);
        merged
    }

    fn merged(&mut self, node: Node) -> Vec<(Text, Node)> {
        match node.value {
            Value::Map(entries) => entries,
            Value::List(maps) => maps.into_iter().flat_map(|map| self.merged(map)).collect(),
            _ => {
                self.errors
                    .push(Diagnostic::error(&node.location, "`<<` takes a mapping, such as `*common`"));
                Vec::new()
            }
        }
    }
}

fn height(node: &Node) -> usize {
    let below = match &node.value {
        Value::List(items) => items.iter().map(height).max(),
        Value::Map(entries) => entries.iter().map(|(_, value)| height(value)).max(),
        _ => None,
    };
    below.map_or(0, |below| below + 1)
}
