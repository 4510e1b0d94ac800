//! The locality objective, from reuse distances.

use locality_core::analysis::cache::Recency;

use super::instance::Instance;

/// A fully associative cache that evicts the least recently used line. Each array starts on a line.
pub struct Model {
    /// The lines that each statement touches.
    touched: Vec<Vec<u64>>,
    capacity: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Locality {
    pub misses: u32,
    /// The misses, plus a little for each access that grows with its reuse distance. That leads
    /// the search toward a hit before a move gains one.
    pub cost: f64,
}

/// What an access at an endless distance adds to the cost.
const DISTANCE_WEIGHT: f64 = 0.1;

impl Model {
    /// `capacity` and `line` count elements.
    pub fn new(instance: &Instance, capacity: u32, line: u32) -> Model {
        let line_of = |buffer: u32, offset: i64| (u64::from(buffer) << 32) + offset as u64 / u64::from(line);
        let touched = instance.statements.iter().map(|statement| {
            statement.elements.iter().map(|(buffer, offset)| line_of(buffer.0, *offset)).collect()
        });
        Model { touched: touched.collect(), capacity: (capacity / line) as usize }
    }

    pub fn locality(&self, order: &[usize]) -> Locality {
        let mut recency = Recency::default();
        let (mut misses, mut distances) = (0, 0.0);
        for &statement in order {
            for &line in &self.touched[statement] {
                let distance = recency.touch(line, 4 * self.capacity);
                misses += u32::from(distance.is_none_or(|distance| distance >= self.capacity));
                distances +=
                    distance.map_or(1.0, |distance| distance as f64 / (distance + self.capacity) as f64);
            }
        }
        Locality { misses, cost: f64::from(misses) + DISTANCE_WEIGHT * distances }
    }
}
