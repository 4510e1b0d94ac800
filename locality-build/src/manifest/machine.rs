//! Cache sizes: those of `machine:`, else the build machine's, else the defaults.

use std::fs::read_to_string;

use locality_core::target::Machine;

use super::reader::Reader;
use super::yaml::{Node, Value};

pub const KEYS: [&str; 4] = ["l1", "l2", "l3", "line"];

/// Sizes in bytes, in the order of [`KEYS`], where they are known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caches([Option<u64>; 4]);

impl Caches {
    pub(super) fn read(reader: &mut Reader, node: &Node) -> Caches {
        let fields = reader.fields(node, &KEYS);
        Caches(KEYS.map(|key| {
            let node = fields.get(key)?;
            let size = if let Value::Text(text) = &node.value { bytes(text) } else { None };
            size.filter(|&size| is_plausible(key, size)).or_else(|| match key {
                "line" => reader.expected("a power of two from 8 to 1024", node),
                _ => reader.expected("a size from 1K to 64G, such as `32K`", node),
            })
        }))
    }

    /// Fills in what the manifest left out, from this machine if the code is to run on it.
    pub fn completed(&self, is_native: bool) -> Machine {
        let found = if is_native { Caches::of_this_machine() } else { Caches::default() };
        let size = |position: usize, default| self.0[position].or(found.0[position]).unwrap_or(default);
        let Machine { l1, l2, l3, line } = Machine::default();
        Machine { l1: size(0, l1), l2: size(1, l2), l3: size(2, l3), line: size(3, line) }
    }

    fn of_this_machine() -> Caches {
        if cfg!(target_os = "macos") { Caches::of_macos() } else { Caches::of_linux() }
    }

    /// Apple's own CPUs have cores of two kinds, of which the first are the fast ones, and no third level.
    fn of_macos() -> Caches {
        let read = |name: &str| {
            let output = std::process::Command::new("/usr/sbin/sysctl").args(["-n", name]).output().ok()?;
            bytes(&String::from_utf8_lossy(&output.stdout))
        };
        let size =
            |name: &str| read(&format!("hw.perflevel0.{name}")).or_else(|| read(&format!("hw.{name}")));
        let sharers = read("hw.perflevel0.cpusperl2").unwrap_or(1).max(1);
        let sizes = [
            size("l1dcachesize"),
            size("l2cachesize").map(|all| all / sharers),
            size("l3cachesize"),
            size("cachelinesize"),
        ];
        Caches(std::array::from_fn(|at| sizes[at].filter(|&size| is_plausible(KEYS[at], size))))
    }

    /// What Linux says about the first CPU, on any architecture.
    fn of_linux() -> Caches {
        let mut caches = Caches::default();
        for index in 0.. {
            let read =
                |name| read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"));
            let (Ok(kind), Ok(level)) = (read("type"), read("level")) else { break };
            let size = |name, key| bytes(&read(name).ok()?).filter(|&size| is_plausible(key, size));
            if let (Ok(level @ 1..=3), "Data" | "Unified") = (level.trim().parse::<usize>(), kind.trim()) {
                caches.0[level - 1] = size("size", KEYS[level - 1]);
                caches.0[3] = caches.0[3].or(size("coherency_line_size", "line"));
            }
        }
        caches
    }
}

fn is_plausible(key: &str, size: u64) -> bool {
    match key {
        "line" => size.is_power_of_two() && (8..=1024).contains(&size),
        _ => (1 << 10..=64 << 30).contains(&size),
    }
}

/// `32768`, `32K`, `32 KiB` and `32kB` are all the same size.
fn bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g"].iter().position(|known| *known == unit.trim_end_matches(['i', 'b']))?;
    Some((number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32)) as u64)
}
