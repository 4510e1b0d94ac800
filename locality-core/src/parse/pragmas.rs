//! The pragmas that change a meaning. Compilers ignore those that they do not know.

use super::attributes::{Effect, attributes, effect_of_options};
use super::tokens::Token;
use crate::ir::Loc;

pub struct Pragma<'a> {
    /// The position of the token that it stands before.
    pub position: usize,
    pub loc: Loc,
    /// What follows `#pragma`.
    pub text: &'a str,
    pub tokens: Vec<Token<'a>>,
}

/// Whether a pragma that starts so may change a meaning. Headers hold thousands that do not.
pub fn may_matter(text: &str) -> bool {
    !["omp", "GCC diag", "clang diag", "GCC vis"].iter().any(|start| text.starts_with(start))
}

/// A pragma that is in force and is not honoured.
#[derive(Clone, Copy)]
pub struct Setting<'p> {
    /// The word by which a later pragma ends it.
    subject: &'p str,
    pub effect: Effect,
    /// Whether it bears on structs and unions alone.
    pub is_about_records: bool,
    pub pragma: &'p Pragma<'p>,
}

/// What the pragmas of a source have set up to some point.
#[derive(Default)]
pub struct Settings<'p> {
    /// The greatest alignment of a member.
    pub packing: Option<u32>,
    pub active: Vec<Setting<'p>>,
    /// What `pack(push)` has saved, with any label.
    saved_packing: Vec<(Option<&'p str>, Option<u32>)>,
    /// For each subject, how many settings were active at each of its `push`es.
    marks: Vec<(&'p str, usize)>,
}

impl<'p> Settings<'p> {
    pub fn apply(&mut self, pragma: &'p Pragma<'p>, is_clang: bool) {
        use Effect::{OnFloats, Unsupported};
        let words: Vec<&str> = pragma.tokens.iter().map(|token| token.text).collect();
        let has = |word: &str| words.contains(&word);
        let when = |is_on: bool, effect| if is_on { effect } else { Effect::None };
        let (subject, effect) = match words[..] {
            ["pack", ..] => return self.pack(&pragma.tokens[1..]),
            ["GCC", "optimize" | "target", ..] if !is_clang => {
                return self.add("GCC", effect_of_options(&pragma.tokens[2..]), pragma);
            }
            ["GCC", "push_options"] => return self.push("GCC"),
            ["GCC", "pop_options"] => return self.pop("GCC"),
            ["GCC", "reset_options"] => ("GCC", Effect::None),
            ["scalar_storage_order", order, ..] if !is_clang => {
                (words[0], when(order != "default", Unsupported))
            }
            ["ms_struct", state] if is_clang => (words[0], when(state == "on", Unsupported)),
            ["options", "align", ..] | ["align", ..] if is_clang => {
                ("align", when(!has("reset"), Unsupported))
            }
            ["STDC", subject @ "FLOAT_CONST_DECIMAL64", state] if !is_clang => {
                (subject, when(state == "ON", OnFloats))
            }
            _ if !is_clang => return,
            ["STDC", subject @ ("FP_CONTRACT" | "CX_LIMITED_RANGE"), state] => {
                (subject, when(state == "ON", OnFloats))
            }
            ["STDC", subject @ "FENV_ROUND", mode] => {
                (subject, when(!matches!(mode, "FE_DYNAMIC" | "FE_TONEAREST"), OnFloats))
            }
            ["float_control", _, "pop", ..] => return self.pop("float_control"),
            ["float_control", ..] => {
                if has("push") {
                    self.push("float_control");
                }
                // Turning `precise` on also lets clang fuse a product with a sum.
                return self.add("float_control", when(has("precise"), OnFloats), pragma);
            }
            ["clang", "fp", option, ..] => {
                let is_loose =
                    option != "exceptions" && ["on", "fast", "double", "extended"].into_iter().any(has);
                (option, when(is_loose, OnFloats))
            }
            ["clang", "attribute", ..] if has("pop") => return self.pop("attribute"),
            ["clang", "attribute", ..] => {
                if has("push") {
                    self.push("attribute");
                }
                let matters = attributes(&pragma.tokens).any(|attribute| attribute.effect() != Effect::None);
                return self.add("attribute", when(matters, Unsupported), pragma);
            }
            _ => return,
        };
        self.active.retain(|setting| setting.subject != subject);
        self.add(subject, effect, pragma);
    }

    fn add(&mut self, subject: &'p str, effect: Effect, pragma: &'p Pragma<'p>) {
        let is_about_records = matches!(subject, "scalar_storage_order" | "ms_struct" | "align");
        self.active.extend((effect != Effect::None).then_some(Setting {
            subject,
            effect,
            is_about_records,
            pragma,
        }));
    }

    fn push(&mut self, subject: &'p str) {
        self.marks.push((subject, self.active.iter().filter(|setting| setting.subject == subject).count()));
    }

    fn pop(&mut self, subject: &str) {
        let mark = self.marks.iter().rposition(|(own, _)| *own == subject);
        let (kept, mut seen) = (mark.map_or(0, |at| self.marks.remove(at).1), 0);
        self.active.retain(|setting| {
            seen += usize::from(setting.subject == subject);
            setting.subject != subject || seen <= kept
        });
    }

    /// Follows `#pragma pack(ARGUMENTS)`.
    fn pack(&mut self, arguments: &[Token<'p>]) {
        let stated = arguments.iter().find_map(|token| token.text.parse().ok());
        let mut words = arguments.iter().filter(|token| token.is_word).map(|token| token.text);
        match (words.next(), words.next()) {
            (Some("push"), label) => self.saved_packing.push((label, self.packing)),
            (Some("pop"), label) => {
                let saved = self.saved_packing.iter().rposition(|(own, _)| label.is_none() || *own == label);
                if let Some(at) = saved {
                    self.packing = self.saved_packing.split_off(at)[0].1;
                }
            }
            (Some(_), _) => return,
            (None, _) => self.packing = None,
        }
        self.packing = stated.or(self.packing).filter(|bytes| *bytes > 0);
    }
}
