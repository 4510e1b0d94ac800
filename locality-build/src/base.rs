//! What compiling needs of `locality-core`, with plain stand-ins for a build that leaves it out.

#[cfg(not(feature = "rewriter"))]
pub use self::plain::{CFile, Diagnostic, Result, render};
#[cfg(feature = "rewriter")]
pub use {
    crate::report::render,
    locality_core::diagnostic::{Diagnostic, Result},
    locality_core::interface::CFile,
};

#[cfg(not(feature = "rewriter"))]
mod plain {
    pub struct CFile {
        pub name: String,
        pub text: String,
        pub flags: Vec<String>,
    }

    /// An error as it is printed.
    #[derive(Clone)]
    pub struct Diagnostic(String);

    pub type Result<T> = std::result::Result<T, Vec<Diagnostic>>;

    impl Diagnostic {
        pub fn unlocated(message: impl Into<String>) -> Self {
            Diagnostic(format!("error: {}\n", message.into()))
        }

        pub fn help(self, help: impl Into<String>) -> Self {
            Diagnostic(format!("{}  = help: {}\n", self.0, help.into()))
        }
    }

    impl From<Diagnostic> for Vec<Diagnostic> {
        fn from(diagnostic: Diagnostic) -> Self {
            vec![diagnostic]
        }
    }

    pub fn render(diagnostics: &[Diagnostic], _colour: bool) -> String {
        let texts = diagnostics.iter().map(|diagnostic| diagnostic.0.as_str());
        std::collections::BTreeSet::from_iter(texts).into_iter().collect()
    }
}
