//! The C that calls an untouched original with the leaves of its structs and tables put together again.

use locality_core::ir::{Implied, Making, Outline, Param, ParamKind, Shape, count_of};

/// The start of C's `lc_blocks`.
const ROWS: &str =
    "struct { struct { void *__start; __typeof__(sizeof 0) __bytes; int __rest[2]; } *__members; } *";

pub struct Call<'a> {
    params: &'a [Param],
    /// The C variable that has each parameter.
    names: &'a [String],
    before: String,
    call: String,
    after: String,
}

impl<'a> Call<'a> {
    pub fn new(function: &str, params: &'a [Param], names: &'a [String], outline: &Outline) -> Self {
        let mut this =
            Call { params, names, before: String::new(), call: String::new(), after: String::new() };
        let (mut arguments, mut last) = (Vec::new(), None);
        for (param, name) in params.iter().zip(names) {
            match outline.compound_of(&param.name) {
                None => arguments.push(name.clone()),
                Some(compound) if last.replace(compound) == Some(compound) => {}
                Some(compound) => {
                    let object = this.object(&compound.shape, &compound.name);
                    arguments.push(if compound.is_by_value {
                        format!("*{object}")
                    } else {
                        format!("(void *){object}")
                    });
                }
            }
        }
        for (position, implied) in outline.state.iter().flat_map(|state| &state.implied) {
            let argument = match implied {
                Implied::Null => "0",
                Implied::State => "*__state",
                Implied::Slot => "(void *)__state",
            };
            arguments.insert(*position, argument.to_owned());
        }
        let call = format!("{function}({})", arguments.join(", "));
        let allocate = format!(
            "*__state = __builtin_calloc(1, {} + 1)",
            outline.state.as_ref().map_or(0, |it| it.bytes)
        );
        this.call = match outline.state.as_ref().map(|state| (state.making, &state.returns)) {
            Some((Some(Making::ReturnsPointer), _)) => format!("*__state = (void *){call}"),
            Some((Some(Making::ReturnsStruct), _)) => {
                format!("{allocate}, *(__typeof__({call}) *)*__state = {call}")
            }
            Some((Some(Making::FillsFirst), _)) => format!("({allocate}, {call})"),
            Some((_, Some(_))) => format!("(__typeof__(sizeof 0)){call}"),
            _ => call,
        };
        this
    }

    /// The body of a function that gives a `result` of this type.
    pub fn statements(&self, result: Option<String>) -> String {
        let Call { before, call, after, .. } = self;
        match result {
            Some(_) if after.is_empty() => format!("{before}return {call};"),
            Some(ty) => format!("{before}{ty} __r = {call}; {after}return __r;"),
            None => format!("{before}{call};{after}"),
        }
    }

    fn leaf(&self, path: &str) -> (&'a Param, &'a str) {
        let position =
            self.params.iter().position(|param| param.name == path).expect("an original has every leaf");
        (&self.params[position], &self.names[position])
    }

    /// Declares and fills an array with one struct or with the entries of a table, and gives its name.
    fn object(&mut self, shape: &Shape, path: &str) -> String {
        let (entry, count) = match shape {
            Shape::Table(entry) => (&**entry, self.leaf(&count_of(path)).1),
            _ => (shape, "1"),
        };
        let name =
            format!("__o{}", self.leaf(&shape.leaves(path)[0]).1) + if entry == shape { "" } else { "s" };
        let (mut filling, mut closing) = (String::new(), String::new());
        self.fill(entry, path, &format!("{name}[__k]"), &mut filling, &mut closing);
        let each = format!("for (__typeof__(sizeof 0) __k = 0; __k < {count}; __k++)");
        self.before += &format!("{} {name}[{count} + 1];\n    {each} {{ {filling}}}\n    ", c_type(entry));
        self.after += &format!(" {each} {{ {closing}}} ");
        name
    }

    /// A field may be `const`, so each is copied.
    fn fill(&mut self, shape: &Shape, path: &str, place: &str, filling: &mut String, closing: &mut String) {
        let copy = |from: &str| format!("__builtin_memcpy((void *)&{place}, {from}, sizeof {place}); ");
        let pointer = |value: &str| copy(&format!("&(void *){{{value}}}"));
        match shape {
            Shape::Struct { fields, .. } => fields.iter().for_each(|(name, field)| {
                self.fill(field, &format!("{path}.{name}"), &format!("{place}.{name}"), filling, closing);
            }),
            Shape::Array(item, length) => (0..*length).for_each(|at| {
                self.fill(item, &format!("{path}[{at}]"), &format!("{place}[{at}]"), filling, closing);
            }),
            Shape::Table(_) => *filling += &pointer(&self.object(shape, path)),
            Shape::Slice | Shape::Plain { .. } => match (self.leaf(path), shape) {
                ((Param { kind: ParamKind::Rows { .. }, .. }, name), _) => {
                    *filling += &pointer(&format!("(({ROWS}){name})->__members[__k].__start"));
                }
                ((_, name), Shape::Slice) => *filling += &pointer(name),
                ((Param { kind: ParamKind::Value(_), .. }, name), _) => {
                    *filling += &copy(&format!("&{name}"))
                }
                ((param, name), _) => {
                    let given = format!("(char *){name} + __k * sizeof {place}");
                    *filling += &copy(&given);
                    if param.is_written() {
                        *closing += &format!("__builtin_memcpy({given}, (void *)&{place}, sizeof {place}); ");
                    }
                }
            },
        }
    }
}

fn c_type(shape: &Shape) -> String {
    match shape {
        Shape::Struct { name, .. } => name.clone(),
        Shape::Array(item, length) => format!("__typeof__({}[{length}])", c_type(item)),
        _ => "__typeof__(void *)".to_owned(),
    }
}
