//! The choices that make one case. A failure is shrunk by replaying them with some made simpler.

use locality_tests::harness::Random;

pub struct Choices {
    /// `None` in a replay, where each choice past the given ones is the first.
    random: Option<Random>,
    pub made: Vec<usize>,
    next: usize,
}

impl Choices {
    pub fn seeded(seed: u64) -> Choices {
        Choices { random: Some(Random::named(seed, "loops")), made: Vec::new(), next: 0 }
    }

    pub fn replay(made: Vec<usize>) -> Choices {
        Choices { random: None, made, next: 0 }
    }

    pub fn below(&mut self, end: usize) -> usize {
        if self.next == self.made.len() {
            self.made.push(self.random.as_mut().map_or(0, |random| random.below(end.max(1))));
        }
        self.next += 1;
        self.made[self.next - 1] % end.max(1)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Whether something happens that does so once in so many times.
    pub fn once_in(&mut self, times: usize) -> bool {
        self.below(times) + 1 == times
    }
}

/// The simplest choices that are found in a few hundred tries and still fail.
pub fn shrink(mut made: Vec<usize>, mut fails: impl FnMut(&[usize]) -> bool) -> Vec<usize> {
    let mut tries = 0..300;
    for at in (0..made.len()).rev().chain(0..made.len()) {
        if made.get(at).is_some_and(|choice| *choice > 0) && tries.next().is_some() {
            let mut simpler = made.clone();
            simpler[at] = 0;
            // What the old choice went on to draw may be left over.
            let without =
                |count: usize| [&simpler[..=at], simpler.get(at + 1 + count..).unwrap_or(&[])].concat();
            made = (0..3).map(without).find(|simpler| fails(simpler)).unwrap_or(made);
        }
    }
    made
}
