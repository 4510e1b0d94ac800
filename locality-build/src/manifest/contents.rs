//! `data:`, which gives the `locality` command what is in an array.

use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Located, Result};

use super::reader::Reader;
use super::yaml::{Node, Value};

/// The numbers in one array.
#[derive(Clone, Debug)]
pub enum Contents {
    /// As they were written.
    Listed(Vec<f64>),
    /// In a text file, which a build never reads.
    File(Located<PathBuf>),
}

impl Contents {
    /// Numbers, or else the path of a file of them from `folder`.
    pub fn new(text: &Located<String>, folder: &Path) -> Contents {
        let file = || Located { value: folder.join(&text.value), location: text.location.clone() };
        numbers(&text.value).map_or_else(|_| Contents::File(file()), Contents::Listed)
    }

    pub(super) fn read(reader: &mut Reader, node: &Node, folder: &Path) -> Option<Contents> {
        match &node.value {
            Value::List(items) if !items.is_empty() => {
                Some(Contents::Listed(items.iter().filter_map(|item| reader.number(item)).collect()))
            }
            Value::Text(_) => Some(Contents::new(&reader.text(node)?, folder)),
            _ => reader.expected("a list of numbers, or the path of a file of them", node),
        }
    }

    /// There is at least one.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        match self {
            Contents::Listed(numbers) => Ok(numbers.clone()),
            Contents::File(Located { value: path, location }) => {
                let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
                text.and_then(|text| numbers(&text)).map_err(|why| {
                    let message = format!("cannot read numbers from `{}`: {why}", path.display());
                    Diagnostic::error(location, message).into()
                })
            }
        }
    }
}

/// They stand between commas or white space.
fn numbers(text: &str) -> std::result::Result<Vec<f64>, String> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',' || c == '\u{feff}');
    let number = |word: &str| word.parse().map_err(|_| format!("`{word:.20}` is not a number"));
    let numbers =
        words.filter(|word| !word.is_empty()).map(number).collect::<std::result::Result<Vec<_>, _>>()?;
    if numbers.is_empty() { Err("it holds none".to_owned()) } else { Ok(numbers) }
}
