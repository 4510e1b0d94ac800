//! Pipelines of a few stages, with every kind of temporary, border and scale.

use crate::choices::Choices;
use crate::source::Source;

/// An array of rows, which is as large as the image or half as large each way.
#[derive(Clone, Copy, PartialEq)]
struct Frame {
    name: &'static str,
    is_half: bool,
}

impl Frame {
    fn rows(self) -> &'static str {
        if self.is_half { "(m / 2)" } else { "m" }
    }

    fn columns(self) -> &'static str {
        if self.is_half { "(n / 2)" } else { "n" }
    }

    fn at(self, row: &str, column: &str) -> String {
        format!("{}[({row}) * {} + ({column})]", self.name, self.columns())
    }
}

/// Ways to get the frames `a`, `b` and `c`, all zeros, and to give them back.
const TEMPORARIES: [(&str, &str); 4] = [
    (
        "T *a = calloc(m * n, sizeof(T)), *b = calloc(m * n, sizeof(T)), *c = calloc(m * n, sizeof(T));",
        "free(a); free(b); free(c);",
    ),
    ("T *a = calloc(3 * m * n, sizeof(T)), *b = a + m * n, *c = b + m * n;", "free(a);"),
    (
        "T *all = calloc(3 * m * n + n, sizeof(T)), *c = all, *a = c + m * n + n, *b = a + m * n;",
        "free(all);",
    ),
    ("T a[m * n], b[m * n], c[m * n]; for (int i = 0; i < m * n; i++) a[i] = b[i] = c[i] = 0;", ""),
];

pub fn pipeline(choices: &mut Choices) -> Source {
    let ty = choices.pick(&["float", "float", "unsigned", "unsigned char", "double"]);
    let (allocation, release) = choices.pick(&TEMPORARIES);
    let (mut filled, mut stages) = (vec![Frame { name: "x", is_half: false }], Vec::new());
    let count = 2 + choices.below(3);
    for number in 1..=count {
        let from = filled[filled.len() - 1];
        let names = ["a", "b", "c"].into_iter().filter(|name| *name != from.name).collect::<Vec<_>>();
        let name = if number == count { "y" } else { choices.pick(&names) };
        let known = filled.iter().find(|frame| frame.name == name).copied();
        let to = known.unwrap_or(Frame { name, is_half: from.is_half != choices.once_in(6) });
        let other = choices.pick(&filled);
        stages.push(stage(choices, from, Some(other).filter(|it| it.is_half == to.is_half), to));
        stages.extend(choices.once_in(3).then(|| afterwards(choices, to)));
        filled.retain(|frame| frame.name != name);
        filled.push(to);
    }
    let repeat =
        choices.pick(&["", "", "", "", "", "for (int t = 0; t < 2; t++)", "for (int t = 0; t < inc; t++)"]);
    let c = format!(
        "typedef {ty} T;\n{}T f(int n, int m, int inc, const T *x, T *y, T *z) {{\n    T s = 1;\n    \
         if (n < 1 || m < 1) return 0;\n    {allocation}\n    {repeat} {{\n    {}\n    }}\n    {release}\n    return s;\n}}\n",
        include_str!("helpers.c"),
        stages.join("\n    ")
    );
    Source { c, function: "f".to_owned(), keys: String::new(), is_sound: true }
}

/// `at`, brought inside `0..length` in one of the usual ways.
fn inside(choices: &mut Choices, at: &str, length: &str) -> String {
    match choices.below(6) {
        0 => format!("({at}) < 0 ? -1 - ({at}) : ({at}) >= {length} ? 2 * {length} - 1 - ({at}) : ({at})"),
        1 => format!("({at}) < 0 ? -({at}) : ({at}) >= {length} ? 2 * {length} - 2 - ({at}) : ({at})"),
        _ => format!("clamp({at}, 0, {length} - 1)"),
    }
}

/// A nest that fills `to`, or its interior.
fn stage(choices: &mut Choices, from: Frame, other: Option<Frame>, to: Frame) -> String {
    let (rows, columns) = (from.rows(), from.columns());
    let (row, column) = match (from.is_half, to.is_half) {
        (false, true) => ("2 * r", "2 * i"),
        (true, false) => ("r / 2", "i / 2"),
        _ => ("r", "i"),
    };
    let near = |choices: &mut Choices, down: &str, right: &str| {
        from.at(
            &inside(choices, &format!("{row} + {down}"), rows),
            &inside(choices, &format!("{column} + {right}"), columns),
        )
    };
    let mut step = || choices.pick(&["0", "1", "-1", "2", "-2"]);
    let [down, right, up, left] = [step(), step(), step(), step()];
    let radius = choices.pick(&["1", "2", "inc", "5"]);
    let is_alike = from.is_half == to.is_half;
    let (mut border, mut taps) = (0, String::new());
    let value = match choices.below(10) {
        0 if is_alike => {
            return format!(
                "for (int i = 0; i < {rows} * {columns}; i++) {}[i] = {}[i] + 1;",
                to.name, from.name
            );
        }
        1 if is_alike => format!("{} * 3", from.at("r", "i")),
        2 | 3 if is_alike => {
            border = 2;
            format!(
                "{} - {}",
                from.at(&format!("r + {down}"), &format!("i + {right}")),
                from.at(&format!("r + {up}"), "i")
            )
        }
        4 => {
            taps = format!("for (int k = -{radius}; k <= {radius}; k++) v += {};", near(choices, "k", right));
            "v".to_owned()
        }
        5 if is_alike => {
            let term = from.at("r + k", "i");
            taps = format!(
                "for (int k = -{radius}; k <= {radius}; k++) if (r + k >= 0 && r + k < {rows}) v += {term};"
            );
            "v".to_owned()
        }
        // These stay in their column, and so may share a loop with the stage before.
        6 | 7 if is_alike => {
            let mut term = |down| from.at(&inside(choices, &format!("r + {down}"), rows), "i");
            format!("{} - {}", term(down), term(up))
        }
        _ => format!("{} + {}", near(choices, down, right), near(choices, up, left)),
    };
    let more = other
        .filter(|_| choices.once_in(3))
        .map_or(String::new(), |other| format!(" - {}", other.at("r", "i")));
    let store = format!("{} {} {value}{more};", to.at("r", "i"), choices.pick(&["=", "=", "=", "=", "+="]));
    let guard = choices.pick(&["", "", "", "", "", "", "if (x[i] > 2)", "if (r > 0)"]);
    let mut loops = [("r", to.rows()), ("i", to.columns())]
        .map(|(var, length)| format!("for (int {var} = {border}; {var} < {length} - {border}; {var}++)"));
    if choices.once_in(8) {
        loops.reverse();
    }
    format!("{} {{ T v = 0; {taps} {guard} {store} }}", loops.join(" "))
}

/// What people do to a frame between two stages.
fn afterwards(choices: &mut Choices, frame: Frame) -> String {
    let (rows, columns) = (frame.rows(), frame.columns());
    let each_row = format!("for (int r = 0; r < {rows}; r++)");
    let each_column = format!("for (int i = 0; i < {columns}; i++)");
    let [last, before_last] = [1, 2].map(|back| frame.at(&format!("{rows} - {back}"), "i"));
    match choices.below(8) {
        0 => format!(
            "{each_column} {{ {} = {}; {last} = {before_last}; }}",
            frame.at("0", "i"),
            frame.at("1", "i")
        ),
        1 => format!("{each_row} {} = {} = 7;", frame.at("r", "0"), frame.at("r", &format!("{columns} - 1"))),
        2 => format!("{each_row} {each_column} {} *= 2;", frame.at("r", "i")),
        3 => format!("{each_row} {each_column} s = larger(s, {});", frame.at("r", "i")),
        4 => format!("{each_row} {each_column} z[r * n + i] = {} + s;", frame.at("r", "i")),
        5 => format!(
            "for (int r = 1; r < {rows}; r++) {each_column} {} += {};",
            frame.at("r", "i"),
            frame.at("r - 1", "i")
        ),
        6 => format!("{each_column} z[i] = {last};"),
        _ => "s = s * 2 + z[0];".to_owned(),
    }
}
