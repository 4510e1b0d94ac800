//! The expressions in steps, whose names may hold dots, as `t.tile` does.

use std::fmt;
use std::iter::Peekable;
use std::vec::IntoIter;

use super::{LARGEST_NUMBER, Parsed, Syntax, Value, mistake};
use crate::ir::LoopName;

const LONGEST: usize = 200;

/// Whole-number arithmetic on loops and integer parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Number(i64),
    Name(String),
    Negative(Box<Formula>),
    Binary(Operator, Box<[Formula; 2]>),
}

/// `Div` and `Rem` round down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
}

/// Each operator with its spelling and how tightly it binds. Those of 0 are written as calls.
const OPERATORS: [(Operator, &str, u8); 7] = [
    (Operator::Add, "+", 1),
    (Operator::Sub, "-", 1),
    (Operator::Mul, "*", 2),
    (Operator::Div, "/", 2),
    (Operator::Rem, "%", 2),
    (Operator::Min, "min", 0),
    (Operator::Max, "max", 0),
];
const TIGHTEST: u8 = 3;

impl Formula {
    pub fn name(name: &str) -> Formula {
        Formula::Name(name.to_owned())
    }

    pub fn binary(op: Operator, left: Formula, right: Formula) -> Formula {
        match (op, &left) {
            (Operator::Mul, Formula::Number(1)) => right,
            _ => Formula::Binary(op, Box::new([left, right])),
        }
    }

    fn shown(&self, outer: u8) -> String {
        match self {
            Formula::Number(number) => number.to_string(),
            Formula::Name(name) => name.clone(),
            Formula::Negative(operand) => format!("-{}", operand.shown(TIGHTEST)),
            Formula::Binary(op, operands) => {
                let ([left, right], (_, sign, own)) = (&**operands, OPERATORS[*op as usize]);
                let infix = || format!("{} {sign} {}", left.shown(own), right.shown(own + 1));
                match own {
                    0 => format!("{sign}({left}, {right})"),
                    _ if own < outer => format!("({})", infix()),
                    _ => infix(),
                }
            }
        }
    }
}

impl From<i64> for Formula {
    fn from(number: i64) -> Formula {
        Formula::Number(number)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<Right: Into<Formula>> std::ops::$name<Right> for Formula {
            type Output = Formula;

            fn $method(self, right: Right) -> Formula {
                Formula::binary(Operator::$name, self, right.into())
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.shown(0))
    }
}

impl Syntax for Formula {
    fn read(value: &Value) -> Parsed<Self> {
        let text = &String::read(value)?;
        if text.len() > LONGEST {
            return Err(mistake(format!("an expression may have at most {LONGEST} characters")).into());
        }
        Parser { tokens: tokens(text).into_iter().peekable(), text }.closed_by(None)
    }

    fn write(&self) -> Value {
        Value::Text(self.to_string())
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let length =
            if is_word(first) { text.find(|c| !is_word(c)).unwrap_or(text.len()) } else { first.len_utf8() };
        tokens.push(&text[..length]);
        text = &text[length..];
    }
    tokens
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    text: &'a str,
}

fn operator(token: &str, binding: u8) -> Option<Operator> {
    OPERATORS.iter().find(|(_, sign, own)| (*sign, *own) == (token, binding)).map(|(op, ..)| *op)
}

impl Parser<'_> {
    fn wrong<T>(&self, why: &str) -> Parsed<T> {
        Err(mistake(format!("in `{}`, {why}", self.text)).into())
    }

    fn closed_by(&mut self, closer: Option<&str>) -> Parsed<Formula> {
        let (value, found) = (self.binding(1)?, self.tokens.next());
        let show = |token: Option<&str>| token.map_or("the end".to_owned(), |token| format!("`{token}`"));
        if found == closer {
            Ok(value)
        } else {
            self.wrong(&format!("expected {}, found {}", show(closer), show(found)))
        }
    }

    /// Operands joined by operators that bind at least so tightly.
    fn binding(&mut self, least: u8) -> Parsed<Formula> {
        if least == TIGHTEST {
            return self.operand();
        }
        let mut left = self.binding(least + 1)?;
        while let Some(op) = self.tokens.peek().and_then(|token| operator(token, least)) {
            self.tokens.next();
            left = Formula::binary(op, left, self.binding(least + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Formula> {
        let Some(token) = self.tokens.next() else { return self.wrong("an operand is missing") };
        if let Some(op) = operator(token, 0).filter(|_| self.tokens.next_if_eq(&"(").is_some()) {
            return Ok(Formula::binary(op, self.closed_by(Some(","))?, self.closed_by(Some(")"))?));
        }
        match token {
            "-" => Ok(match self.operand()? {
                Formula::Number(number) => Formula::Number(-number),
                operand => Formula::Negative(operand.into()),
            }),
            "(" => self.closed_by(Some(")")),
            _ if token.starts_with(|first: char| first.is_ascii_digit()) => match token.parse() {
                Ok(number @ ..=LARGEST_NUMBER) => Ok(Formula::Number(number)),
                _ => self.wrong(&format!("`{token}` is not a whole number up to {LARGEST_NUMBER}")),
            },
            _ if token.starts_with(is_word) => Ok(Formula::name(token)),
            _ => self.wrong(&format!("expected an operand, found `{token}`")),
        }
    }
}

/// The body of a loop, written `j`, or one statement of it, written `j#2`.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub of: LoopName,
    /// From 1.
    pub statement: Option<usize>,
}

impl Part {
    pub fn body(of: &LoopName) -> Part {
        Part { of: of.clone(), statement: None }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.of, self.statement.map_or(String::new(), |number| format!("#{number}")))
    }
}

impl Syntax for Part {
    fn read(value: &Value) -> Parsed<Self> {
        let text = String::read(value)?;
        let Some((name, number)) = text.split_once('#') else { return Ok(Part::body(&text.as_str().into())) };
        let number = number.parse().map_err(|_| mistake(format!("in `{text}`, a number must follow `#`")))?;
        Ok(Part { of: name.into(), statement: Some(number) })
    }

    fn write(&self) -> Value {
        Value::Text(self.to_string())
    }
}
