//! Messages about the user's C or manifest, as data. `locality-build` prints them.

use std::sync::Arc;

/// A place in a file that the user wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The path, as the preprocessor or the manifest reader named it.
    pub file: Arc<str>,
    /// Counted from 1; 0 where the message is about the whole file.
    pub line: u32,
    /// In characters, counted from 1; 0 where only the line is known, as after preprocessing.
    pub column: u32,
}

/// A value with the place where the user wrote it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Located<T> {
    pub value: T,
    pub location: Location,
}

impl<T> Located<T> {
    /// A value that no file holds, such as a command-line argument.
    pub fn nowhere(value: T) -> Self {
        Located { value, location: Location::default() }
    }
}

/// Whether a diagnostic stops the build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// One message, in the shape that rustc gives its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub location: Location,
    pub severity: Severity,
    pub message: String,
    /// The text to underline on the line, where the column is unknown.
    pub token: Option<String>,
    /// Other places that explain this one.
    pub related: Vec<(Location, String)>,
    /// How to fix it.
    pub help: Vec<String>,
}

/// The result of anything that a user's input can make fail.
pub type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

impl Diagnostic {
    pub fn error(location: &Location, message: impl Into<String>) -> Self {
        Diagnostic {
            location: location.clone(),
            severity: Severity::Error,
            message: message.into(),
            token: None,
            related: Vec::new(),
            help: Vec::new(),
        }
    }

    /// An error that is about no file.
    pub fn unlocated(message: impl Into<String>) -> Self {
        Diagnostic::error(&Location::default(), message)
    }

    pub fn warning(location: &Location, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(location, message) }
    }

    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    pub fn related(mut self, location: &Location, label: impl Into<String>) -> Self {
        self.related.push((location.clone(), label.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    /// Underlines `wrong` and offers the nearest of `known`, or lists them if none is near.
    pub fn suggest<S: AsRef<str>>(self, wrong: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let lower = wrong.to_lowercase();
        let nearest = known
            .iter()
            .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
            .min()
            .filter(|(distance, _)| *distance <= wrong.len().div_ceil(3));
        let this = self.token(wrong);
        match nearest {
            Some((0, name)) => this.help(format!("letter case matters: write `{name}`")),
            Some((_, name)) => this.help(format!("did you mean `{name}`?")),
            None if known.is_empty() || known.len() > MOST_LISTED => this,
            None => this.help(format!("expected one of `{}`", known.join("`, `"))),
        }
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

/// The last suggestion for C that cannot be made safe.
pub(crate) const OR_UNSAFE: &str =
    "`unsafe: true` on the kernel gives an `unsafe fn` that calls the C as it is";
