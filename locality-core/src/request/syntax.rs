//! How steps are written in `loops:`, in both directions.

use std::fmt;

use crate::diagnostic::{Diagnostic, Location};
use crate::ir::LoopName;

/// As much of YAML as steps use.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

/// The result of reading a [`Value`]. The reader of the manifest fills in the location.
pub type Parsed<T> = Result<T, Box<Diagnostic>>;

/// A step, or a part of one.
pub trait Syntax: Sized {
    fn read(value: &Value) -> Parsed<Self>;
    fn write(&self) -> Value;
}

/// An error at the step itself, whose location is filled in later.
pub fn mistake(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(&Location::default(), message)
}

fn expected<T>(what: &str, found: &Value) -> Parsed<T> {
    Err(mistake(format!("expected {what}, found `{found}`")).into())
}

impl fmt::Display for Value {
    /// YAML in flow style.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self {
            Value::Text(text) if is_plain(text) => out.write_str(text),
            Value::Text(text) => write!(out, "'{}'", text.replace('\'', "''")),
            Value::List(items) => write!(out, "[{}]", joined(items.iter().map(Value::to_string).collect())),
            Value::Map(entries) => {
                let entry = |(key, value): &(String, Value)| format!("{}: {value}", key.write());
                write!(out, "{{{}}}", joined(entries.iter().map(entry).collect()))
            }
        }
    }
}

/// Whether YAML reads `text` back as itself without quotes.
fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphanumeric() || "_(-".contains(first))
        && text.chars().all(|c| c.is_alphanumeric() || "_.+-*/() ".contains(c))
        && !text.eq_ignore_ascii_case("null")
}

impl Value {
    /// The value of each of `keys` in a map that has no others. A bare name is the first.
    pub(super) fn fields<const N: usize>(&self, keys: [&'static str; N]) -> Parsed<[Field<'_>; N]> {
        if let Value::Text(_) = self {
            return Ok(std::array::from_fn(|at| Field { key: keys[at], value: (at == 0).then_some(self) }));
        }
        let Value::Map(entries) = self else {
            return expected(&format!("a map with the keys `{}`", keys.join("`, `")), self);
        };
        if let Some((unknown, _)) = entries.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            return Err(mistake(format!("unknown key `{unknown}`")).suggest(unknown, keys).into());
        }
        let value = |wanted: &str| entries.iter().find(|(key, _)| key == wanted).map(|(_, value)| value);
        Ok(keys.map(|key| Field { key, value: value(key) }))
    }
}

/// One key of a step, and its value if that is given.
pub(super) struct Field<'a> {
    key: &'static str,
    value: Option<&'a Value>,
}

impl Field<'_> {
    pub fn read<T: Syntax>(self, default: Option<T>) -> Parsed<T> {
        let given = self.value.map(T::read).transpose()?;
        given.or(default).ok_or_else(|| mistake(format!("the key `{}` is missing", self.key)).into())
    }
}

impl Syntax for String {
    fn read(value: &Value) -> Parsed<Self> {
        match value {
            Value::Text(text) if !text.is_empty() => Ok(text.clone()),
            _ => expected("a name or an expression", value),
        }
    }

    fn write(&self) -> Value {
        Value::Text(self.clone())
    }
}

impl Syntax for LoopName {
    fn read(value: &Value) -> Parsed<Self> {
        Ok(String::read(value)?.as_str().into())
    }

    fn write(&self) -> Value {
        Value::Text(self.to_string())
    }
}

/// Keeps the arithmetic of generated bounds far from overflow.
pub const LARGEST_NUMBER: i64 = 1 << 24;

impl Syntax for i64 {
    fn read(value: &Value) -> Parsed<Self> {
        let number = if let Value::Text(text) = value { text.parse().ok() } else { None };
        match number.filter(|number| (-LARGEST_NUMBER..=LARGEST_NUMBER).contains(number)) {
            Some(number) => Ok(number),
            None => expected(&format!("a whole number no larger than {LARGEST_NUMBER}"), value),
        }
    }

    fn write(&self) -> Value {
        Value::Text(self.to_string())
    }
}

impl Syntax for bool {
    fn read(value: &Value) -> Parsed<Self> {
        let truth = if let Value::Text(text) = value { text.parse().ok() } else { None };
        truth.map_or_else(|| expected("`true` or `false`", value), Ok)
    }

    fn write(&self) -> Value {
        Value::Text(self.to_string())
    }
}

impl<T: Syntax> Syntax for Vec<T> {
    /// One item stands for a list of one.
    fn read(value: &Value) -> Parsed<Self> {
        match value {
            Value::List(items) => items.iter().map(T::read).collect(),
            _ => Ok(vec![T::read(value)?]),
        }
    }

    fn write(&self) -> Value {
        Value::List(self.iter().map(T::write).collect())
    }
}

/// A map from names, in the order written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Named<Name, T>(pub Vec<(Name, T)>);

impl<Name: Syntax + fmt::Display, T: Syntax> Syntax for Named<Name, T> {
    fn read(value: &Value) -> Parsed<Self> {
        let Value::Map(entries) = value else {
            return expected("a map from names, such as `{i: 32}`", value);
        };
        let entries = entries.iter().map(|(name, value)| Ok((Name::read(&name.write())?, T::read(value)?)));
        entries.collect::<Parsed<_>>().map(Named)
    }

    fn write(&self) -> Value {
        Value::Map(self.0.iter().map(|(name, value)| (name.to_string(), value.write())).collect())
    }
}

/// Declares a step with its [`Syntax`]: `Reverse(String)` is written as that one value, and
/// `Skew { target as "loop": String, by: i64 = 1 }` as a map, whose keys may have defaults.
macro_rules! step {
    ($(#[$doc:meta])* $step:ident($ty:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $step(pub $ty);

        impl $crate::request::Syntax for $step {
            fn read(value: &$crate::request::Value) -> $crate::request::Parsed<Self> {
                <$ty>::read(value).map($step)
            }

            fn write(&self) -> $crate::request::Value {
                self.0.write()
            }
        }
    };
    ($(#[$doc:meta])* $step:ident {
        $($(#[$about:meta])* $field:ident $(as $key:literal)?: $ty:ty $(= $default:expr)?),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $step {
            $($(#[$about])* pub $field: $ty),*
        }

        impl $crate::request::Syntax for $step {
            fn read(value: &$crate::request::Value) -> $crate::request::Parsed<Self> {
                let [$($field),*] = value.fields([$([$($key,)? stringify!($field)][0]),*])?;
                Ok($step { $($field: $field.read(None$(.or(Some($default)))?)?),* })
            }

            fn write(&self) -> $crate::request::Value {
                $crate::request::Value::Map(vec![
                    $(([$($key,)? stringify!($field)][0].to_owned(), self.$field.write())),*
                ])
            }
        }
    };
}

pub(super) use step;
