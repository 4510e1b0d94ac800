//! Pure expressions.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{BufferId, Loc, Scalar, Type, VarId};

/// An immutable tree that is cheap to clone. Comparison and hashing ignore source lines.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: ExprKind,
    ty: Type,
    loc: Loc,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ExprKind {
    /// A scalar integer or `Bool`, inside its type's range.
    Int(i128),
    /// The bits of the value as an `f64`, which holds every `f32`.
    Float(u64),
    Var(VarId),
    /// Consecutive elements from a scalar offset, or a gather from a vector of offsets.
    Load(BufferId, Expr),
    /// The least valid offset of a buffer. It is 0 unless a view moves it.
    Begin(BufferId),
    /// One past the greatest valid offset, in scalars: at most 2^60, and 0 for a buffer that is
    /// absent or freed.
    End(BufferId),
    /// Whether an optional slice was given, or an alias is bound.
    Present(BufferId),
    Unary(UnaryOp, Expr),
    Binary(BinaryOp, Expr, Expr),
    /// Converts each lane's value. To `Bool`, it compares with zero.
    Cast(Expr),
    /// The same bytes as another type.
    Bitcast(Expr),
    /// The condition is a `Bool`, or a mask as wide as the values. With a mask, both are evaluated.
    Select(Expr, Expr, Expr),
    /// A pure function of the C library, a compiler builtin or a SIMD intrinsic, by its C name.
    Call(Arc<str>, Vec<Expr>),
    /// One scalar in every lane.
    Splat(Expr),
    /// One scalar for each lane.
    Vector(Vec<Expr>),
    Lane(Expr, u32),
    /// Picks lanes from two vectors of one type laid end to end; the result may have another
    /// lane count.
    Shuffle(Expr, Expr, Vec<u32>),
    /// The lanes of a `Load` that a mask chooses. The others are zero, and are not read.
    Masked(Expr, Expr),
    /// Whether any lane of a mask is set.
    AnyLane(Expr),
    /// How many lanes of a mask are set, as an `I64`.
    CountLanes(Expr),
    /// The lanes of a vector that a mask chooses, moved to the front in order. Any values follow them.
    Compress(Expr, Expr),
    /// For each `U8` of the second vector, that lane of the first, which has 16 `U8`. Any value past those.
    Lookup(Expr, Expr),
    /// Two vectors of signed integers as one, with each lane saturated to half its width. Each 16 bytes
    /// of the result hold the lanes from those 16 bytes of the first, and then of the second.
    Pack(Expr, Expr),
    /// The address of an element as a `U64`, for aligning accesses. Nothing is read.
    ElementAddress(BufferId, Expr),

    // These exist only before `normalise`. Pointers also take `Select` and the comparisons.
    /// A pointer to the start of a buffer.
    Address(BufferId),
    Null,
    /// A pointer moved by an `I64` count of items of this many bytes.
    Advance(Expr, Expr, u32),
    /// The first pointer minus the second, as an `I64` count of items of this many bytes.
    Distance(Expr, Expr, u32),
    /// A pointer as a `U64`, for tests of alignment.
    AddressBits(Expr),
    /// The size of the block that a pointer leads into as a `U64`, or 0 for NULL.
    BytesHeld(Expr),
    /// The first operand, which is the address of an array in a struct. The second is the array's size in bytes.
    MemberArray(Expr, Expr),
    /// A pointer to the start of one block: the address of its `Family`, and its `I64` number.
    Member(Expr, Expr),
    /// The pointer that was read from an address, given the `U64` that stood there. Where it has one
    /// buffer, an `I64` may give its offset instead, in steps of its alignment.
    Recalled(Expr, Expr),
    /// The pointer at an address, or NULL where nothing can be read there.
    Peek(Expr),
    /// What a pointer points at, read as this expression's type.
    Deref(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UnaryOp {
    Neg,
    /// Logical for `Bool`, bitwise for integers.
    Not,
    /// For integers it wraps at the least value.
    Abs,
    Sqrt,
    /// To the nearest whole number, with ties to even.
    RoundEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Truncates, as in C.
    Div,
    Rem,
    /// `Index` only. A divisor below 1 counts as 1, so that a guard can compute it before testing it.
    FloorDiv,
    FloorMod,
    /// `a < b ? a : b`, which fixes the result for NaN and for zeros of either sign.
    Min,
    /// `a > b ? a : b`.
    Max,
    /// Logical and lazy for `Bool`, bitwise for integers.
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// Of two `I32` that each hold two `I16`, the product of the low halves plus that of the high ones.
    DotPairs,
    /// Of two `U64` that each hold eight `U8`, the sum of the absolute differences of those.
    SumDifferences,
    /// Of integers of 8 or 16 bits, the value of their type that is nearest to the exact result.
    AddSaturated,
    SubSaturated,
    /// Of unsigned integers of 8 or 16 bits, half their sum, rounded up.
    Mean,
    /// Of integers of 16 bits, the high half of their product.
    MulHigh,
    /// Of integers of 64 bits, the product of their low halves, which have a sign if the type has.
    MulHalves,
    Eq,
    Ne,
    Lt,
    Le,
    /// Whether the exact result lies outside the operands' integer type.
    AddOverflows,
    SubOverflows,
    MulOverflows,
}

impl BinaryOp {
    /// Whether the result is a `Bool` or a mask.
    pub fn is_test(self) -> bool {
        use BinaryOp::*;
        matches!(self, Eq | Ne | Lt | Le | AddOverflows | SubOverflows | MulOverflows)
    }
}

impl Expr {
    /// Exactly this node, with nothing folded.
    pub fn new(kind: ExprKind, ty: impl Into<Type>, loc: Loc) -> Expr {
        Expr(Arc::new(Node { kind, ty: ty.into(), loc }))
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn ty(&self) -> Type {
        self.0.ty
    }

    pub fn scalar(&self) -> Scalar {
        self.0.ty.scalar
    }

    pub fn loc(&self) -> Loc {
        self.0.loc
    }

    /// The same expression on another source line.
    pub fn at(&self, loc: Loc) -> Expr {
        Expr::new(self.kind().clone(), self.ty(), loc)
    }

    /// Whether both are one node, which is quicker to tell than equality.
    pub fn is_same(&self, other: &Expr) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn as_int(&self) -> Option<i128> {
        match self.kind() {
            ExprKind::Int(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self.kind() {
            ExprKind::Float(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    pub fn as_var(&self) -> Option<VarId> {
        match self.kind() {
            ExprKind::Var(var) => Some(*var),
            _ => None,
        }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        std::ptr::eq(a, b) || (a.ty == b.ty && a.kind == b.kind)
    }
}

impl Eq for Expr {}

impl Ord for Expr {
    fn cmp(&self, other: &Expr) -> Ordering {
        let (a, b) = (&*self.0, &*other.0);
        if std::ptr::eq(a, b) {
            return Ordering::Equal;
        }
        match a.kind.cmp(&b.kind) {
            Ordering::Equal => a.ty.cmp(&b.ty),
            unequal => unequal,
        }
    }
}

impl PartialOrd for Expr {
    fn partial_cmp(&self, other: &Expr) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind().hash(state);
        self.ty().hash(state);
    }
}
