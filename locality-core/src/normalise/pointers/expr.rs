//! Expressions, without their pointers.

use super::Lowering;
use super::points_to::Pointee;
use super::value::{MOST_BUFFERS, Place, Pointer};
use crate::ir::{BinaryOp, BufferKind, Expr, ExprKind, FunctionId, Loc, Scalar, Type};

impl Lowering<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Expr {
        match expr.kind() {
            ExprKind::Deref(pointer) => self.deref(pointer, expr.ty(), expr.loc()),
            ExprKind::Binary(op, a, b) if a.scalar() == Scalar::Pointer => {
                let (a, b) = (self.pointer(a), self.pointer(b));
                a.select(&mut |a| b.select(&mut |b| self.compare(*op, a, b)))
            }
            ExprKind::Cast(pointer) if pointer.scalar() == Scalar::Pointer => self
                .pointer(pointer)
                .select(&mut |it| self.compare(BinaryOp::Ne, it, None))
                .cast(expr.scalar()),
            ExprKind::Distance(a, b, size) => {
                let (a, b) = (self.pointer(a), self.pointer(b));
                a.select(&mut |a| b.select(&mut |b| self.distance(a, b, *size)))
            }
            ExprKind::AddressBits(pointer) => {
                self.pointer(pointer).select(&mut |place| self.address_bits(place))
            }
            ExprKind::BytesHeld(pointer) => {
                self.pointer(pointer).select(&mut |place| self.bytes_held(place, expr.loc()))
            }
            ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {
                self.lazily(|this| expr.map_operands(&mut |operand| this.expr(operand)))
            }
            _ => expr.map_operands(&mut |operand| self.expr(operand)),
        }
    }

    fn bytes_held(&mut self, place: Option<&Place>, loc: Loc) -> Expr {
        let none = Expr::zero(Scalar::U64);
        let Some(place) = place else { return none };
        if self.pools.contains_key(&place.buffer) {
            let message = "`realloc` of memory that a loop allocates and keeps in an array is not supported";
            self.refuse(loc, message, "allocate one block before the loop, and point into it");
        }
        let size = Expr::int(Scalar::U64, self.program[place.buffer].element.bytes());
        Expr::select(self.is_null(Some(place)), none, Expr::end(place.buffer).cast(Scalar::U64) * size)
    }

    /// Lowers what may not be evaluated, and so can have no check before its statement.
    fn lazily<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let checks = self.checks.take();
        let lowered = lower(self);
        self.checks = checks;
        lowered
    }

    fn deref(&mut self, pointer: &Expr, ty: Type, loc: Loc) -> Expr {
        let pointer = self.pointer(pointer);
        if let (Pointer::At(place), true) = (&pointer, self.checks.is_some())
            && let Some(&buffer) = self.views.get(&(place.buffer, ty))
        {
            let place = Place { buffer, ..place.clone() };
            let (check, place) = self.checked(&place, ty, loc).unwrap_or((Vec::new(), place));
            self.checks.get_or_insert_default().extend(check);
            return self.load(&place, ty, loc);
        }
        if let Pointer::At(place) = &pointer
            && let Some((check, place)) = self.checked(place, ty, loc)
            && let Some(checks) = &mut self.checks
        {
            checks.extend(check);
            return self.load(&place, ty, loc);
        }
        pointer.select(&mut |place| match place {
            Some(place) => self.load(place, ty, loc),
            None => {
                let nothing = self.program.new_buffer("NULL", ty.scalar, BufferKind::Table(Vec::new()));
                Expr::load(nothing, Expr::long(0), ty, loc)
            }
        })
    }

    pub fn pointer(&mut self, expr: &Expr) -> Pointer {
        match expr.kind() {
            ExprKind::Var(var) => self.read_pointer(*var),
            ExprKind::Address(buffer) => Pointer::At(self.start_of(*buffer)),
            ExprKind::Advance(base, count, size) => self.pointer(base).advance(&self.expr(count), *size),
            ExprKind::Select(condition, then, otherwise) => self.lazily(|this| {
                Pointer::choice(this.expr(condition), this.pointer(then), this.pointer(otherwise))
            }),
            ExprKind::Deref(address) => {
                let pointee = self.points_to.of(expr);
                self.check_storable(&pointee, expr.loc());
                let word = self.deref(address, Scalar::U64.into(), expr.loc());
                self.unpack(&word, &pointee)
            }
            ExprKind::Peek(address) => {
                let pointee = self.points_to.of(expr);
                self.check_storable(&pointee, expr.loc());
                let word = self.peek(address, expr.loc());
                self.unpack(&word, &pointee)
            }
            ExprKind::Recalled(_, given) => match self.points_to.of(expr) {
                Pointee { buffers, alignment, .. } if given.scalar() == Scalar::I64 => buffers
                    .first()
                    .map_or(Pointer::Null, |buffer| self.stepped(*buffer, given.clone(), alignment)),
                pointee => self.unpack(given, &pointee),
            },
            ExprKind::Member(family, number) => match (family.kind(), self.expr(number)) {
                (ExprKind::Address(family), number) => Pointer::At(self.member(*family, number)),
                _ => Pointer::Null,
            },
            ExprKind::MemberArray(address, _) => self.pointer(address),
            _ => Pointer::Null,
        }
    }

    /// A variable with the word at an address, or with 0 if that lies outside its buffer.
    fn peek(&mut self, address: &Expr, loc: Loc) -> Expr {
        let zero = Expr::zero(Scalar::U64);
        let word = self.pointer(address).select(&mut |place| {
            let Some(place) = place else { return zero.clone() };
            let size = self.program[place.buffer].element.bytes();
            let spill = place.offset.alignment(size, self.points_to) < size;
            let last = Expr::end(place.buffer).cast(Scalar::I64) - Expr::long(8 / size + u32::from(spill));
            let first = self.offset_in(place, size);
            // As two comparisons it would be taken for the border of an image, and its loop kept scalar.
            let is_inside = Expr::long(0).at_most((last - first.clone()) | first);
            Expr::select(is_inside, self.load(place, Scalar::U64.into(), loc), zero.clone())
        });
        self.program.define("word", word, loc, self.checks.get_or_insert_default())
    }

    /// A value as it is stored or returned.
    pub fn stored_value(&mut self, value: &Expr, loc: Loc) -> Expr {
        if value.scalar() != Scalar::Pointer {
            return self.expr(value);
        }
        self.check_storable(&self.points_to.of(value), loc);
        let pointer = self.pointer(value);
        self.pack(&pointer)
    }

    /// In memory a pointer names its buffer, which must say which storage is meant.
    fn check_storable(&mut self, pointee: &Pointee, loc: Loc) {
        let is_scratch = !pointee.is_global(self.program);
        let (message, help) = if is_scratch && self.function != FunctionId::ENTRY {
            (
                "a recursive function returns a pointer to scratch memory, or keeps one in an array or struct",
                "pass the pointer as a parameter, and return an index",
            )
        } else if self.share_a_tag(pointee) {
            ("one pointer in memory may point into too many tables", "use a pointer of its own for each")
        } else if pointee.may_be_stale && is_scratch && !pointee.buffers.iter().any(|it| self.is_family(*it))
        {
            (
                "a pointer to memory that a loop allocates is kept in an array or struct",
                "allocate one block before the loop, and point into it",
            )
        } else if pointee.buffers.last().is_some_and(|buffer| buffer.0 as usize >= MOST_BUFFERS) {
            ("the kernel has too many arrays to keep pointers to them in memory", "split the kernel")
        } else {
            return;
        };
        self.refuse(loc, message, help);
    }
}
