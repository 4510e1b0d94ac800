//! Writes the gather and scatter loops of one variant in C.
//!
//! Each transform is one small function that calls the next, so the C compiler evaluates the
//! user's expressions, and with optimisation makes of a chain the loop that a user would write.

use locality_core::ir::Scalar;
use locality_core::ir::{CType, ParamKind};

use super::plan::{Link, Plan, Quantity, Source, View};
use super::text::{c_type, convert, replace_subscripts, scalar_type, split_subscript, word_member};
use crate::harness::arguments::first_word;
use crate::harness::element;

pub const PRELUDE: &str = include_str!("prelude.c");
pub const FLAGS: [&str; 1] = ["-fno-sanitize=all"];
/// These let clamping be vectorised. gcc may then give `(float)(int)x` in a `map` the sign of `x`.
pub const TIMING_FLAGS: [&str; 2] = ["-O3", "-fno-trapping-math"];

/// Defines `PREFIX_fixed`, `PREFIX_gather`, `PREFIX_scatter` and `PREFIX_measure`.
pub fn source(plan: &Plan, prefix: &str) -> String {
    let writer = Writer { plan };
    let mut text = writer.arguments();
    for (position, view) in plan.views.iter().enumerate().filter(|(_, view)| view.copied) {
        let chain = Chain { writer: &writer, view, name: format!("lc_@_view{position}") };
        text += &chain.functions();
    }
    (text + &writer.exports()).replace("lc_@", prefix)
}

struct Writer<'a> {
    plan: &'a Plan,
}

impl Writer<'_> {
    /// A struct of the arguments, a macro that fills it in as `lc_a`, and a load from each slice.
    fn arguments(&self) -> String {
        let (mut types, mut members, mut values, mut loads) =
            (String::new(), String::new(), String::new(), String::new());
        for (k, param) in self.plan.params.iter().enumerate() {
            let word = first_word(&self.plan.params, k);
            let element = match (&param.kind, param.scalar()) {
                (ParamKind::Slice { element, .. }, _) => element.clone(),
                (ParamKind::Permutation, _) => CType::Scalar(Scalar::U32),
                (_, Some(scalar)) => {
                    members += &format!("{} p{k}; ", scalar_type(scalar));
                    values += &format!(".p{k} = lc_words[{word}].{}, ", word_member(scalar));
                    continue;
                }
                (ParamKind::Value(complex @ CType::Complex(_)), _) => {
                    members += &format!("{} p{k}; ", c_type(complex));
                    values += &format!(".p{k} = *({} *)lc_words[{word}].p, ", c_type(complex));
                    continue;
                }
                (_, None) => continue,
            };
            types += &format!("typedef {} lc_@_t{k};\n", c_type(&element));
            members += &format!("lc_@_t{k} *p{k}; int64_t n{k}; ");
            values += &format!(".p{k} = lc_words[{word}].p, .n{k} = lc_words[{word} + 1].n, ");
            loads += &format!(
                "static inline lc_@_t{k} lc_@_load{k}(lc_@_args *a, int64_t i)
{{ return lc_reach(a->ruler, {k}, i, a->n{k}) ? a->p{k}[i] : (lc_@_t{k}){{0}}; }}\n"
            );
        }
        format!(
            "{types}typedef struct {{ {members}lc_ruler ruler; int64_t shift; }} lc_@_args;
#define lc_@_unpack lc_@_args *lc_a = &(lc_@_args){{ {values}.shift = 0 }};
{loads}"
        )
    }

    fn exports(&self) -> String {
        let (mut fixed, mut gather, mut scatter, mut measure) =
            (String::new(), String::new(), String::new(), String::new());
        for (k, (param, source)) in self.plan.kernel.params.iter().zip(&self.plan.sources).enumerate() {
            if let (Source::Fixed(value), Some(scalar)) = (source, param.scalar()) {
                let word = first_word(&self.plan.kernel.params, k);
                let (member, ty) = (word_member(scalar), scalar_type(scalar));
                let value = self.plan.resolve(value);
                fixed += &format!("    lc_out[{word}].{member} = ({ty})({value});\n");
                if scalar.is_integer() && self.plan.measured.iter().any(|it| it.gives == param.name) {
                    measure += &format!(
                        "    lc_undefined |= (double)({ty})({value}) != (double)(int64_t)({value});\n"
                    );
                }
            }
        }
        for (k, view) in self.plan.views.iter().enumerate() {
            let step =
                |side: &str, stages: &str| format!("    lc_@_view{k}_{side}s(lc_a, {stages} + {k});\n");
            if !view.copied {
                let reach =
                    |stages| format!("    lc_reach_runs(lc_a->ruler, {}, {stages} + {k});\n", view.slice);
                measure += &(reach("lc_reads") + &reach("lc_writes"));
                continue;
            }
            measure += &step("read", "lc_reads");
            gather += &step("read", "lc_stages");
            if view.written {
                measure += &step("write", "lc_writes");
                scatter += &step("write", "lc_stages");
            }
        }
        format!(
            "void lc_@_fixed(const lc_word *lc_words, lc_word *lc_out)
{{ lc_@_unpack\n{fixed}}}
__attribute__((flatten)) void lc_@_gather(const lc_word *lc_words, const lc_stage *lc_stages)
{{ lc_@_unpack\n{gather}}}
__attribute__((flatten)) void lc_@_scatter(const lc_word *lc_words, const lc_stage *lc_stages)
{{ lc_@_unpack\n{scatter}}}
int lc_@_measure(const lc_word *lc_words, const lc_stage *lc_reads, const lc_stage *lc_writes,
                 int64_t *lc_needs, unsigned char *lc_stored)
{{ lc_@_unpack int lc_undefined = 0; lc_a->ruler = (lc_ruler){{ lc_needs, &lc_undefined, lc_stored }};
{measure}    return lc_undefined;\n}}\n"
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Read,
    Write,
}

/// What a read is for, which also names its functions. Only the gather's loop is split into blocks.
const GATHERED: &str = "read";
/// The element that a `map` replaces.
const REPLACED: &str = "old";

/// The test that lengths are being measured, and not overlap.
const IS_SIZING: &str = "lc_a->ruler.needs && !lc_a->ruler.stored";

/// Writes the functions of one view.
struct Chain<'a> {
    writer: &'a Writer<'a>,
    view: &'a View,
    name: String,
}

fn count(quantity: &Quantity) -> String {
    match quantity {
        Quantity::Param(position) => format!("(int64_t)lc_a->p{position}"),
        Quantity::Given(text) => format!("(int64_t)({text})"),
    }
}

/// The product of the strides among `links`.
fn step(links: &[Link]) -> String {
    let stride = |link: &Link| match link {
        Link::Stride(stride) => format!(" * {}", count(stride)),
        _ => String::new(),
    };
    format!("(1{})", links.iter().map(stride).collect::<String>())
}

/// For a link that splits indices into blocks: the block, the pitch, and a test that the block is positive.
fn blocks(links: &[Link], level: usize) -> Option<(String, String, String)> {
    let (block, pitch) = match &links[level] {
        Link::Block { block, pitch } => (count(block), pitch),
        Link::Rows { width, pitch } => {
            // In a window of a window, the rows already lie a pitch apart.
            let mut earlier = links[..level].iter().enumerate().rev();
            let window =
                earlier.find_map(
                    |(at, link)| if let Link::Rows { pitch, .. } = link { Some((at, pitch)) } else { None },
                );
            let (first, row) = window.unwrap_or((0, width));
            (format!("({} * {})", count(row), step(&links[first..level])), pitch)
        }
        _ => return None,
    };
    let param = if let Quantity::Param(position) = pitch { *position as i64 } else { -1 };
    let test = format!("lc_is_block(lc_a->ruler, {param}, {block})");
    Some((block, count(pitch), test))
}

/// The first link into blocks, if indices reach it in even steps. Loops are split at its edges.
fn split_level(links: &[Link]) -> Option<usize> {
    let is_even = |link: &Link| {
        matches!(link, Link::Scale(_) | Link::ScaleEach { .. } | Link::Stride(_) | Link::Offset(_))
    };
    links.iter().position(|link| !is_even(link)).filter(|&level| blocks(links, level).is_some())
}

/// The index that the link at `level` makes of `index`, in a loop that is split at the link `split`.
fn next_index(links: &[Link], level: usize, index: &str, split: Option<usize>) -> String {
    match (&links[level], blocks(links, level)) {
        (_, Some(_)) if split == Some(level) => format!("{index} + lc_a->shift"),
        (_, Some((block, pitch, test))) => {
            format!("{test} ? {index} + lc_floor_divide({index}, {block}) * ({pitch} - {block}) : 0")
        }
        (Link::Stride(stride), _) => format!("({index}) * {}", count(stride)),
        (Link::Offset(offset), _) => format!("{index} + {}", count(offset)),
        (Link::Permute { table, group }, _) => format!(
            "(int64_t)lc_@_load{table}(lc_a, lc_floor_divide({index}, {group})) * {group} + {index} % {group}"
        ),
        _ => index.to_owned(),
    }
}

/// A slice must hold all that a permutation names, used or not, so measuring makes `access` to the last of it.
fn whole_permutation(link: &Link, access: impl Fn(&str) -> String) -> String {
    let Link::Permute { table, group } = link else { return String::new() };
    let last = access(&format!("(int64_t)lc_a->n{table} * {group} - 1"));
    format!("if ({IS_SIZING} && lc_a->n{table}) {last};\n    ")
}

impl Chain<'_> {
    fn functions(&self) -> String {
        let Chain { name, view, .. } = self;
        let mut text = match view.element {
            CType::Record(_) => format!("typedef lc_@_t{} {name}_t;\n", view.slice),
            _ => format!("typedef {} {name}_t;\n", c_type(&view.element)),
        };
        let writer = |level: usize| {
            format!(
                "static inline void {name}_write{level}(lc_@_args *lc_a, int64_t lc_i, {name}_t lc_value)"
            )
        };
        if view.written {
            (0..=view.write.len()).for_each(|level| text += &format!("{};\n", writer(level)));
        }
        let replaces = view.write.iter().any(|link| matches!(link, Link::Map { .. }));
        for purpose in [GATHERED].into_iter().chain(replaces.then_some(REPLACED)) {
            for level in (0..=view.read.len()).rev() {
                let value = self.read(purpose, level);
                text += &format!(
                    "static inline {name}_t {name}_{purpose}{level}(lc_@_args *lc_a, int64_t lc_i) {{ {value}; }}\n"
                );
            }
        }
        text += &self.loops(Side::Read);
        if view.written {
            for level in (0..=view.write.len()).rev() {
                text += &format!("{}\n{{ {}; }}\n", writer(level), self.write(level));
            }
            text += &self.loops(Side::Write);
        }
        text
    }

    /// The kernel's element type, then each type that it is converted to.
    fn types(&self) -> Vec<Scalar> {
        let own = self.view.element.scalar();
        own.map_or(Vec::new(), |own| [own].into_iter().chain(self.view.conversions.clone()).collect())
    }

    /// `value` times what `link` multiplies by.
    fn scaled(&self, link: &Link, value: &str) -> String {
        let ty = scalar_type(element::parts(&self.view.element)[0].1);
        let (factor, position) = match link {
            Link::Scale(Quantity::Param(position)) => (format!("lc_a->p{position}"), position),
            Link::ScaleEach { table } => (format!("lc_@_load{table}(lc_a, lc_i)"), table),
            Link::Scale(Quantity::Given(text)) => return format!("({ty})({text}) * {value}"),
            _ => return value.to_owned(),
        };
        match self.writer.plan.params[*position].kind {
            ParamKind::Value(CType::Complex(_)) | ParamKind::Slice { element: CType::Complex(_), .. } => {
                format!("lc_times_{ty}({factor}, {value})")
            }
            _ => format!("{factor} * {value}"),
        }
    }

    /// A `map`'s expression, whose own buffer is read by the function of `level`.
    fn mapped(&self, text: &str, purpose: &str, level: usize) -> String {
        replace_subscripts(text, &|array, index| {
            let slice = self.writer.plan.params.iter().position(|param| param.name == array);
            match slice.filter(|_| array != self.view.name) {
                Some(slice) => format!("lc_@_load{slice}(lc_a, {index})"),
                None => format!("{}_{purpose}{level}(lc_a, {index})", self.name),
            }
        })
    }

    fn read(&self, purpose: &str, level: usize) -> String {
        let (name, links) = (&self.name, &self.view.read);
        match links.get(level) {
            None => {
                let stored = format!("lc_@_load{}(lc_a, lc_i)", self.view.slice);
                let value = self.types().windows(2).rfold(stored, |it, pair| convert(&it, pair[1], pair[0]));
                format!("return {value}")
            }
            Some(Link::Map { text, .. }) => {
                format!("return {}", self.mapped(text, purpose, level + 1))
            }
            Some(Link::AfterMap { other }) => format!(
                "if ({IS_SIZING}) {name}_write{other}(lc_a, lc_i, 0);
    return {name}_{purpose}{}(lc_a, lc_i)",
                level + 1
            ),
            Some(link) => {
                let index =
                    next_index(links, level, "lc_i", split_level(links).filter(|_| purpose == GATHERED));
                let load = |index: &str| format!("{name}_{purpose}{}(lc_a, {index})", level + 1);
                format!("{}return {}", whole_permutation(link, load), self.scaled(link, &load(&index)))
            }
        }
    }

    fn write(&self, level: usize) -> String {
        let (name, links, slice) = (&self.name, &self.view.write, self.view.slice);
        let store = |index: &str, value: &str| format!("{name}_write{}(lc_a, {index}, {value})", level + 1);
        match links.get(level) {
            None => {
                let value = (self.types().windows(2))
                    .fold("lc_value".to_owned(), |it, pair| convert(&it, pair[0], pair[1]));
                format!(
                    "if (lc_a->ruler.needs) lc_reach_once(lc_a->ruler, {slice}, lc_i, lc_a->n{slice});
    else lc_a->p{slice}[lc_i] = {value}"
                )
            }
            Some(Link::Map { text, outer }) => {
                let (name, index, rest) = split_subscript(text).unwrap_or_default();
                let (operator, value) = rest.split_once('=').unwrap_or_default();
                let value = match (operator.trim(), value.trim().trim_end_matches(';')) {
                    ("", value) => value.to_owned(),
                    (operator, value) => format!("{name}[{index}] {operator} ({value})"),
                };
                let [index, value] = [index, &value].map(|text| self.mapped(text, REPLACED, *outer));
                store(&index, &value)
            }
            Some(Link::AfterMap { other }) => {
                format!(
                    "if ({IS_SIZING}) {name}_{GATHERED}{other}(lc_a, lc_i);\n    {}",
                    store("lc_i", "lc_value")
                )
            }
            Some(link) => {
                let index = next_index(links, level, "lc_i", split_level(links));
                whole_permutation(link, |last| store(last, "lc_value"))
                    + &store(&index, &self.scaled(link, "lc_value"))
            }
        }
    }

    /// Moves the runs of one stage, with no division inside a block.
    fn loops(&self, side: Side) -> String {
        let name = &self.name;
        let (word, links, one) = match side {
            Side::Read => (
                "read",
                &self.view.read,
                format!(
                    "{name}_t lc_value = {name}_read0(lc_a, lc_i); if (!lc_a->ruler.needs) lc_data[lc_i] = lc_value;"
                ),
            ),
            Side::Write => (
                "write",
                &self.view.write,
                format!("{name}_write0(lc_a, lc_i, lc_a->ruler.needs ? ({name}_t){{0}} : lc_data[lc_i]);"),
            ),
        };
        let split = split_level(links).and_then(|level| Some((level, blocks(links, level)?)));
        let (start, edge) = split.map_or_else(Default::default, |(level, (block, pitch, test))| {
            let index =
                (0..level).fold("lc_i".to_owned(), |index, level| next_index(links, level, &index, None));
            let step = step(&links[..level]);
            let start = format!("if (!{test}) return; int64_t lc_block = lc_floor_divide({index}, {block});");
            let edge = format!(
                "while ({index} >= (lc_block + 1) * {block}) lc_block++;
            lc_a->shift = lc_block * ({pitch} - {block});
            int64_t lc_left = (lc_block + 1) * {block} - ({index});
            if ({step} > 0 && lc_i + (lc_left + {step} - 1) / {step} < lc_end)
                lc_stop = lc_i + (lc_left + {step} - 1) / {step};"
            );
            (start, edge)
        });
        format!(
            "static inline void {name}_{word}s(lc_@_args *lc_a, const lc_stage *lc_one)
{{
    {name}_t *restrict lc_data = lc_one->data;
    for (size_t lc_run = 0; lc_run < lc_one->count; lc_run++) {{
        int64_t lc_i = lc_one->runs[lc_run][0], lc_end = lc_one->runs[lc_run][1];
        {start}
        while (lc_i < lc_end) {{
            int64_t lc_stop = lc_end;
            {edge}
            for (; lc_i < lc_stop; lc_i++) {{ {one} }}
        }}
    }}
}}\n"
        )
    }
}
