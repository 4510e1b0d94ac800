//! C identifiers that keep the user's names wherever those clash with nothing.

use std::collections::HashMap;

use super::Symbols;
use crate::ir::{BufferId, ExprKind, FunctionId, Program, VarId, walk_exprs};

/// Keywords, the macros and objects of the headers that a file may include, and our own locals.
const RESERVED: &str = "asm auto bool break case char const continue default do double else enum extern \
    false float for goto if inline int long register restrict return short signed sizeof static struct switch \
    true typedef typeof union unsigned void volatile while alignas alignof constexpr nullptr \
    linux unix i386 sun mips sparc errno stdin stdout stderr fprintf offsetof alloca NULL EOF BUFSIZ \
    WNOHANG WUNTRACED WSTOPPED WEXITED WCONTINUED WNOWAIT NFDBITS \
    context words heap shared status result";

/// What a name stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Named {
    Var(VarId),
    /// A buffer's pointer, or with a suffix one of the variables that go with it.
    Buffer(BufferId, &'static str),
    Function(FunctionId),
}

pub struct Names {
    given: HashMap<Named, String>,
    /// For each name in use, the last number tried after it.
    taken: HashMap<String, u32>,
}

impl Names {
    pub fn new(program: &Program, symbols: &Symbols) -> Names {
        let fixed = RESERVED.split_whitespace().chain([symbols.own, symbols.general, symbols.original]);
        let mut taken: HashMap<String, u32> = fixed.map(|name| (name.to_owned(), 1)).collect();
        for block in program.blocks() {
            walk_exprs(block, &mut |expr| {
                if let ExprKind::Call(name, _) = expr.kind() {
                    taken.insert(name.to_string(), 1);
                }
            });
        }
        Names { given: HashMap::new(), taken }
    }

    pub fn get(&mut self, program: &Program, named: Named) -> String {
        if let Some(name) = self.given.get(&named) {
            return name.clone();
        }
        let name = match named {
            Named::Var(var) => self.fresh(&program[var].name),
            Named::Buffer(buffer, "") => self.fresh(&program[buffer].name),
            Named::Buffer(buffer, suffix) => {
                let base = self.get(program, Named::Buffer(buffer, ""));
                self.fresh(&format!("{base}_{suffix}"))
            }
            // At file scope the user's own name could be one of the C library's.
            Named::Function(function) => self.fresh(&format!("{}_recursive", program[function].name)),
        };
        self.given.insert(named, name.clone());
        name
    }

    /// Lets another take the name of one whose scope has ended.
    pub fn release(&mut self, named: Named) {
        self.given.remove(&named).and_then(|name| self.taken.remove(&name));
    }

    /// A new identifier close to `wanted`.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = identifier(wanted);
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(base.clone()).or_insert(1);
            *number += 1;
            name = format!("{base}_{number}");
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

/// `text` in letters, digits and underscores, outside the families of names that headers and
/// generated types and helpers use.
fn identifier(text: &str) -> String {
    let name: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let is_like_macro = name.contains('_')
        && name.split('_').next().is_some_and(|head| head.len() > 1 && !head.contains(char::is_lowercase));
    let is_like_vector = name.split_once('x').is_some_and(|(lane, _)| {
        matches!(lane.strip_prefix(['f', 'i', 'u']), Some("8" | "16" | "32" | "64"))
    });
    let is_risky = !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || name.starts_with("lc_")
        || name.contains("_tmp") && name.starts_with(char::is_uppercase)
        || matches!(name.as_str(), "L_ctermid" | "size_t")
        || name.ends_with("_t") && name.contains("int");
    if is_risky || is_like_macro || is_like_vector { format!("v_{name}") } else { name }
}

/// `text` as a C string literal.
pub fn string_literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".to_owned(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
