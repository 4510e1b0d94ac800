//! `--set`.

use std::collections::BTreeSet;

use locality_core::diagnostic::{self, Diagnostic};

/// What to do when no guess suits a kernel.
pub const HOW_TO_GIVE: &str = "give scalars that the kernel accepts, with `sizes: {n: 64}` in the manifest or `--set n=64`, \
     and arrays with `data: {plan: [4, 16]}` or `--data plan=4,16`";

#[derive(clap::Args)]
pub struct Scalars {
    /// Give scalar arguments, as in n=1000,gain=0.5
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = assignment)]
    pub set: Vec<(String, f64)>,
}

fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE, such as n=1000")?;
    let value = value.trim().parse().map_err(|_| format!("`{value}` is not a number"))?;
    Ok((name.trim().to_owned(), value))
}

impl Scalars {
    /// Fails if one of them is not among the `known` parameters.
    pub fn check_names(&self, known: &BTreeSet<&str>) -> diagnostic::Result<()> {
        let Some((name, _)) = self.set.iter().find(|(name, _)| !known.contains(name.as_str())) else {
            return Ok(());
        };
        Err(Diagnostic::unlocated(format!("there is no scalar parameter `{name}`"))
            .suggest(name, known)
            .into())
    }
}

/// The last value that is given for `name`.
pub fn given(values: &[(String, f64)], name: &str) -> Option<f64> {
    values.iter().rfind(|(other, _)| other == name).map(|(_, value)| *value)
}
