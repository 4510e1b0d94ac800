//! The target's data layout: sizes, alignments, byte order, and where a struct's members go.

use crate::ir::{Scalar, Type};

/// What C leaves to the target. `int` and `float` have 4 bytes on every target that is taken, and
/// `long long` and `double` have 8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub pointer_bytes: u32,
    pub long_bytes: u32,
    /// How often `long` stands in the type that `size_t` names.
    pub longs_in_size_t: u32,
    pub char_is_signed: bool,
    pub is_big_endian: bool,
    /// The alignment of a `long long` in a struct.
    pub long_long_align: u32,
    /// The alignment of a `double` in a struct.
    pub double_align: u32,
    /// A vector is aligned to its size, but to no more than this.
    pub vector_align: u32,
    /// What the `aligned` attribute gives without a number.
    pub default_align: u32,
    /// Whether every enum has the smallest type that holds its values.
    pub has_short_enums: bool,
    pub bit_fields: BitFields,
}

/// The rule by which bit-fields share storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitFields {
    /// Each takes the next free bits that a load of its type can reach.
    SystemV,
    /// The same, but one without a name also aligns its struct.
    Arm,
    /// Neighbours share a unit only if their types have one size, and nothing else shares it.
    Microsoft,
}

impl Default for DataLayout {
    /// x86-64 Linux.
    fn default() -> Self {
        DataLayout {
            pointer_bytes: 8,
            long_bytes: 8,
            longs_in_size_t: 1,
            char_is_signed: true,
            is_big_endian: false,
            long_long_align: 8,
            double_align: 8,
            vector_align: 64,
            default_align: 16,
            has_short_enums: false,
            bit_fields: BitFields::SystemV,
        }
    }
}

impl DataLayout {
    /// The alignment of a number or a vector in a struct.
    pub fn align_of(&self, ty: Type) -> u32 {
        match ty.scalar {
            _ if ty.is_vector() => ty.bytes().min(self.vector_align),
            Scalar::F64 => self.double_align,
            Scalar::I64 | Scalar::U64 | Scalar::Index => self.long_long_align,
            Scalar::Pointer => self.pointer_bytes,
            narrow => narrow.bytes(),
        }
    }

    /// How far a value is shifted right to bring `width` of its bits to the low end. They start at
    /// bit `first` in the order of memory, and the value has `whole` bits.
    pub fn shift_of(&self, first: u32, width: u32, whole: u32) -> u32 {
        if self.is_big_endian { whole - first - width } else { first }
    }
}

/// A member of a struct or union that is yet to be placed.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Of its type.
    pub bytes: u64,
    /// After its attributes and any packing.
    pub align: u32,
    /// For a bit-field.
    pub width: Option<u32>,
    pub is_named: bool,
    /// Whether a bit-field may lie across two units of its type, as under `packed` or `#pragma pack`.
    pub is_packed: bool,
}

/// Where the members of a struct or union lie.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    /// The first bit of each member, in the order of memory.
    pub starts: Vec<u64>,
    pub bytes: u64,
    pub align: u32,
}

/// Lays out a struct or union whose alignment is at least `least_align`.
pub fn place(members: &[Member], is_union: bool, least_align: u32, rule: BitFields) -> Placement {
    let mut placement = Placement { align: least_align, ..Placement::default() };
    let (mut cursor, mut end) = (Cursor::default(), 0);
    for member in members {
        if is_union {
            cursor = Cursor::default();
        }
        let aligns_whole = match (member.width, rule) {
            (None, _) | (_, BitFields::Arm) => true,
            (Some(_), BitFields::SystemV) => member.is_named,
            (Some(width), BitFields::Microsoft) => width > 0 || cursor.open_unit.is_some(),
        };
        if aligns_whole {
            placement.align = placement.align.max(member.align);
        }
        placement.starts.push(match (member.width, rule) {
            (None, _) => cursor.take_whole(member),
            (Some(width), BitFields::Microsoft) => cursor.take_from_unit(member, width.into()),
            (Some(width), _) => cursor.take_bits(member, width.into()),
        });
        end = cursor.end.max(end);
    }
    placement.bytes = end.div_ceil(8).next_multiple_of(placement.align.into());
    placement
}

/// The part of a struct that is taken. Each method gives the first bit of what it takes.
#[derive(Default)]
struct Cursor {
    /// The first free bit.
    end: u64,
    /// Under Microsoft's rule, the size of the unit that ends there, and its first free bit.
    open_unit: Option<(u64, u64)>,
}

impl Cursor {
    fn align_for(&mut self, member: &Member) {
        self.end = self.end.next_multiple_of(8 * u64::from(member.align));
    }

    fn take_whole(&mut self, member: &Member) -> u64 {
        self.align_for(member);
        let start = self.end;
        (self.end, self.open_unit) = (start.saturating_add(8 * member.bytes).min(1 << 60), None);
        start
    }

    fn take_bits(&mut self, member: &Member, width: u64) -> u64 {
        let lies_across = self.end % (8 * u64::from(member.align)) + width > 8 * member.bytes;
        if width == 0 || (lies_across && !member.is_packed) {
            self.align_for(member);
        }
        self.end += width;
        self.end - width
    }

    fn take_from_unit(&mut self, member: &Member, width: u64) -> u64 {
        let start = match self.open_unit.take() {
            None if width == 0 => return self.end,
            Some(_) if width == 0 => {
                self.align_for(member);
                return self.end;
            }
            Some((bytes, free)) if bytes == member.bytes && free + width <= self.end => free,
            _ => self.take_whole(member),
        };
        self.open_unit = Some((member.bytes, start + width));
        start
    }
}
