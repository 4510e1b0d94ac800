//! Figures for people to read.

/// Three significant digits and a metric prefix.
pub fn with_prefix(value: f64, unit: &str) -> String {
    let power = if value > 0.0 { (value.log10() / 3.0).floor().clamp(-3.0, 5.0) } else { 0.0 };
    let power = if unit.is_empty() { power.max(0.0) } else { power };
    let scaled = value / 1000f64.powf(power);
    let decimals =
        if scaled >= 100.0 || unit.is_empty() && power == 0.0 { 0 } else { 1 + usize::from(scaled < 10.0) };
    let prefix = ["n", "µ", "m", "", "k", "M", "G", "T", "P"][(power + 3.0) as usize];
    format!("{scaled:.decimals$} {prefix}{unit}").trim_end().to_owned()
}

/// A time with three digits and its unit.
pub fn show_seconds(seconds: f64) -> String {
    with_prefix(seconds, "s")
}
