//! Where in its buffer a pointer may point, which tells the fields of a struct apart, in an array of
//! structs too.

/// The offsets `start + k * stride` in bytes, for any whole `k`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reach {
    start: i64,
    stride: i64,
    /// The start and end of the array in a struct that it stays in.
    array: Option<(i64, i64)>,
}

/// More than any buffer has. It is the size of an access whose length is not a constant.
pub const ENDLESS: i64 = 1 << 60;

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Reach {
    pub fn every(stride: u64, from: u64) -> Reach {
        Reach { start: from as i64, stride: 0, array: None }.stepping(stride as i64)
    }

    pub fn constant(self) -> Option<i64> {
        (self.stride == 0).then_some(self.start)
    }

    /// Moved by any multiple of `bytes`.
    pub fn stepping(self, bytes: i64) -> Reach {
        let stride = gcd(self.stride, bytes);
        Reach { start: if stride == 0 { self.start } else { self.start.rem_euclid(stride) }, stride, ..self }
    }

    pub fn moved(self, bytes: i128) -> Reach {
        let start = i128::from(self.start) + bytes;
        if start.abs() > i128::from(ENDLESS) {
            return self.stepping(1);
        }
        let start = start as i64;
        let array = self.array.filter(|(first, end)| self.stride != 0 || (*first..=*end).contains(&start));
        Reach { start, array, ..self }.stepping(0)
    }

    /// At the start of an array of this size.
    pub fn entering(self, bytes: i64) -> Reach {
        Reach { array: self.constant().map(|start| (start, start + bytes)).or(self.array), ..self }
    }

    pub fn or(self, other: Reach) -> Reach {
        let array = self.array.zip(other.array).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Reach { array, ..self }.stepping(other.stride).stepping(self.start - other.start)
    }

    /// The first byte and the end of all accesses of this size.
    pub fn span(self, bytes: i64) -> (i64, i64) {
        match (self.constant(), self.array) {
            (Some(start), Some((_, end))) if bytes == ENDLESS => (start, end),
            (Some(start), _) => (start, start + bytes),
            (None, array) => array.unwrap_or((-ENDLESS, ENDLESS)),
        }
    }

    /// Whether two accesses of these sizes may share a byte.
    pub fn meets(self, bytes: i64, other: Reach, other_bytes: i64) -> bool {
        let (own, its) = (self.span(bytes), other.span(other_bytes));
        let period = gcd(self.stride, other.stride);
        let are_in_step = period == 0 || {
            let ahead = (other.start - self.start).rem_euclid(period);
            ahead < bytes || period - ahead < other_bytes
        };
        own.0 < its.1 && its.0 < own.1 && are_in_step
    }

    /// Where something that lies here ends up when `bytes` are copied.
    pub fn copied(self, from: Reach, to: Reach, bytes: i64) -> Reach {
        let shift = to.start - from.start;
        let moved =
            Reach { array: None, ..self }.moved(shift.into()).stepping(from.stride).stepping(to.stride);
        // A copy of unknown length may be repeated, and move it on each time.
        if bytes == ENDLESS { moved.stepping(shift) } else { moved }
    }
}
