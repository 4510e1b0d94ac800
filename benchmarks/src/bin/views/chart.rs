//! The README's chart: for each view, the speed of three methods beside copy-then-call.

use std::fmt::Write;

/// A view, with the geometric mean speed-up of ours and of the thesis's method.
pub type Bars = (&'static str, [f64; 2]);

const SERIES: [(&str, &str); 2] =
    [("locality", "#2563eb"), ("index formula pasted into each access", "#9ca3af")];
const WIDTH: f64 = 720.0;
const LEFT: f64 = 110.0;
const TOP: f64 = 66.0;
const BAR: f64 = 14.0;
const ROW: f64 = 40.0;

pub fn svg(rows: &[Bars], caption: &str) -> String {
    let most = rows.iter().flat_map(|(_, bars)| *bars).fold(1.0, f64::max);
    let x = |ratio: f64| LEFT + ratio / most * (WIDTH - LEFT - 60.0);
    let bottom = TOP + ROW * rows.len() as f64;
    let height = bottom + 44.0;
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#111827\">\n\
         <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#ffffff\"/>\n\
         <text x=\"16\" y=\"24\" font-size=\"15\" font-weight=\"bold\">Speed relative to copy-then-call (higher is faster)</text>\n"
    );
    let mut line = |text: String| writeln!(out, "{text}").expect("a string can be written to");
    for (position, (label, colour)) in SERIES.iter().enumerate() {
        let left = LEFT + 90.0 * position as f64;
        line(format!("<rect x=\"{left}\" y=\"38\" width=\"12\" height=\"12\" fill=\"{colour}\"/>"));
        line(format!("<text x=\"{}\" y=\"48\">{label}</text>", left + 17.0));
    }
    let even = x(1.0);
    line(format!(
        "<path d=\"M{even:.1} {}V{bottom}\" stroke=\"#374151\" stroke-dasharray=\"3 3\"/>",
        TOP - 6.0
    ));
    line(format!(
        "<text x=\"{even:.1}\" y=\"{}\" text-anchor=\"middle\">copy-then-call</text>",
        bottom + 13.0
    ));
    for (row, (view, bars)) in rows.iter().enumerate() {
        let top = TOP + ROW * row as f64;
        line(format!(
            "<text x=\"{}\" y=\"{}\" text-anchor=\"end\">{view}</text>",
            LEFT - 8.0,
            top + BAR + 4.0
        ));
        for (position, (ratio, (_, colour))) in bars.iter().zip(SERIES).enumerate() {
            let (y, end) = (top + (BAR + 1.0) * position as f64, x(*ratio));
            line(format!(
                "<rect x=\"{LEFT}\" y=\"{y}\" width=\"{:.1}\" height=\"{BAR}\" fill=\"{colour}\"/>",
                end - LEFT
            ));
            line(format!(
                "<text x=\"{:.1}\" y=\"{}\">{ratio:.2}x</text>",
                end.max(even) + 5.0,
                y + BAR - 3.0
            ));
        }
    }
    line(format!(
        "<text x=\"16\" y=\"{}\" fill=\"#4b5563\">{}</text>",
        height - 10.0,
        caption.replace(['<', '&'], " ")
    ));
    out + "</svg>\n"
}
