//! The value of `loops:`.

use locality_core::schedule::Loops;

use super::reader::Reader;
use super::yaml::Node;

pub fn loops(reader: &mut Reader, node: &Node) -> Option<Loops> {
    reader.choice("value of `loops`", node, &[("auto", Loops::Auto), ("none", Loops::None), ("sica", Loops::Sica)])
}
