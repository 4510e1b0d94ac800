//! Operations on vectors, in the compilers' generic extensions unless x86 has something better.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::{scalar_name, tag};
use crate::analysis::float_range::FloatRange;

use super::rounding::Rounding;
use super::x86::packed;
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Scalar, Type, UnaryOp};

impl Emitter<'_> {
    pub fn vector_operation(&mut self, expr: &Expr) -> Code {
        let ty = expr.ty();
        let name = self.prelude.ty(ty);
        match expr.kind() {
            ExprKind::Unary(op, operand) => self.vector_unary(*op, operand),
            ExprKind::Binary(op, left, right) if op.is_test() => self.operator(*op, left, right).cast(&name),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), left, right) => {
                self.x86_extreme(*op, left, right).unwrap_or_else(|| self.binary(*op, left, right))
            }
            ExprKind::Binary(BinaryOp::Mul, left, right) => {
                self.x86_multiply(left, right).unwrap_or_else(|| self.binary(BinaryOp::Mul, left, right))
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Cast(operand) => self.vector_cast(operand, ty),
            ExprKind::Select(mask, then, otherwise) if mask.ty().is_vector() => {
                self.blend(mask, then, otherwise)
            }
            ExprKind::Select(..) => self.scalar_operation(expr),
            ExprKind::Splat(value) => self.helper(&format!("splat{}", ty.lanes), ty, &[value], |_, _| {
                format!("return ({name}){{{}}};", vec!["a"; ty.lanes as usize].join(", "))
            }),
            ExprKind::Vector(lanes) => {
                let lanes: Vec<String> = lanes.iter().map(|lane| self.loose(lane)).collect();
                // The outer brackets keep the commas inside one argument of a macro.
                Code(format!("(({name}){{{}}})", lanes.join(", ")), Binds::Atom)
            }
            ExprKind::Shuffle(a, b, lanes) => self.shuffle(a, b, lanes, ty),
            ExprKind::Pack(a, b) => self.pack(a, b, ty),
            _ => unreachable!("pointers end at `normalise`"),
        }
    }

    fn vector_unary(&mut self, op: UnaryOp, operand: &Expr) -> Code {
        let ty = operand.ty();
        if op == UnaryOp::Abs
            && let Some(code) = self.x86_absolute(operand)
        {
            return code;
        }
        match op {
            UnaryOp::Neg => self.prefix("-", operand),
            UnaryOp::Not => self.prefix("~", operand),
            UnaryOp::Abs => self.formula("abs", ty, &[operand], |_, p| match ty.scalar {
                Scalar::F32 | Scalar::F64 => (p[0].clone().bitcast(ty.mask())
                    & Expr::whole(ty.mask(), ty.mask().scalar.range().1))
                .bitcast(ty),
                scalar if scalar.is_signed() => p[0].clone().greater(Expr::unary(UnaryOp::Neg, p[0].clone())),
                _ => p[0].clone(),
            }),
            UnaryOp::Sqrt if self.is_register(ty) => {
                self.instruction(&format!("sqrt{}", packed(ty.scalar)), None, ty, &[operand])
            }
            UnaryOp::Sqrt => self.each_lane("sqrt", ty, &[operand], |p| Expr::unary(op, p[0].clone())),
            UnaryOp::RoundEven => self.rounded(Rounding::Even, operand).expect("every ISA rounds to even"),
        }
    }

    fn vector_cast(&mut self, operand: &Expr, to: Type) -> Code {
        let from = operand.ty();
        if to.scalar == Scalar::Bool {
            return self.each_lane("truth", to, &[operand], |p| p[0].clone().cast(to.scalar));
        }
        if from.scalar.is_float() && !to.scalar.is_float() && !FloatRange::of(operand).fits(to.scalar) {
            return self.saturate_lanes(operand, to);
        }
        if let ExprKind::Unary(UnaryOp::RoundEven, unrounded) = operand.kind()
            && to.scalar == Scalar::I32
            && let Some(code) = self.x86_convert(unrounded, to, true)
        {
            return code;
        }
        self.convert(operand, to)
    }

    /// Converts lanes whose values fit, or integers that wrap.
    fn convert(&mut self, operand: &Expr, to: Type) -> Code {
        if self.is_plain {
            let stem = format!("to_{}", to.scalar.name());
            return self.each_lane(&stem, to, &[operand], |p| p[0].clone().cast(to.scalar));
        }
        if operand.scalar().is_integer() && to.scalar.is_integer() && operand.ty().bytes() == to.bytes() {
            return self.expr(&operand.clone().bitcast(to));
        }
        self.x86_convert(operand, to, false).unwrap_or_else(|| {
            Code(
                format!("__builtin_convertvector({}, {})", self.loose(operand), self.prelude.ty(to)),
                Binds::Atom,
            )
        })
    }

    fn saturate_lanes(&mut self, operand: &Expr, to: Type) -> Code {
        let (from, (least, greatest)) = (operand.ty(), to.scalar.range());
        let floats = FloatRange::of(operand);
        let (may_be_large, may_be_nan) = (floats.greatest >= greatest as f64, floats.may_be_nan);
        let stem = format!(
            "saturate{}{}",
            if may_be_large { "" } else { "_small" },
            if may_be_nan { "" } else { "_number" }
        );
        self.formula(&format!("{stem}_{}", to.scalar.name()), to, &[operand], |this, p| {
            let (value, past) = (p[0].clone(), Expr::whole(from, greatest + 1));
            if from.scalar == Scalar::F64 && to.scalar == Scalar::I32 {
                // A `double` holds the greatest integer, and the instruction gives the least for all below that.
                let lowered = if may_be_large {
                    Expr::whole(from, greatest).lesser(value.clone())
                } else {
                    value.clone()
                };
                let number = (lowered.clone().bitcast(from.mask()) & value.clone().equals(value.clone()))
                    .bitcast(from);
                if let Some(converted) =
                    this.x86_convert(if may_be_nan { &number } else { &lowered }, to, false)
                {
                    return Self::verbatim(&converted.0, to);
                }
            }
            if to.scalar == Scalar::I32
                && let Some(converted) = this.x86_convert(&value, to, false)
            {
                // The instruction gives the least integer for all that does not fit.
                let [is_large, is_number] = [past.at_most(value.clone()), value.clone().equals(value)]
                    .map(|mask| mask.cast(to.scalar));
                let mut result = Self::verbatim(&converted.0, to);
                if may_be_large {
                    result = Expr::binary(BinaryOp::Xor, result, is_large);
                }
                return if may_be_nan { result & is_number } else { result };
            }
            let raised = value.clone().greater(Expr::whole(from, least)).bitcast(from.mask());
            // NaN and what is too large become zero here, and the second is then put right.
            let fitting = (raised & value.clone().less(past.clone())).bitcast(from);
            let converted = Self::verbatim(&this.convert(&fitting, to).0, to);
            converted | (past.at_most(value).cast(to.mask().scalar).bitcast(to) & Expr::whole(to, greatest))
        })
    }

    pub fn masked_load(&mut self, mask: &Expr, load: &Expr) -> Code {
        let ExprKind::Load(buffer, offset) = load.kind() else { unreachable!("only a load is masked") };
        let address = (!offset.ty().is_vector()).then(|| self.address(*buffer, offset).0);
        let masked = address.and_then(|address| self.x86_masked_load(&address, mask, load.ty()));
        masked.unwrap_or_else(|| self.load_lanes(*buffer, offset, Some(mask), load.ty()))
    }

    fn blend(&mut self, mask: &Expr, then: &Expr, otherwise: &Expr) -> Code {
        let ty = then.ty();
        if let Some(code) = self.x86_blend(mask, then, otherwise) {
            return code;
        }
        self.formula("choose", ty, &[&mask.clone().bitcast(ty.mask()), then, otherwise], |_, p| {
            let [mask, then, otherwise] = [0, 1, 2].map(|at| p[at].clone().bitcast(ty.mask()));
            ((mask.clone() & then) | (!mask & otherwise)).bitcast(ty)
        })
    }

    fn shuffle(&mut self, a: &Expr, b: &Expr, lanes: &[u32], ty: Type) -> Code {
        let is_join = ty.lanes == 2 * a.ty().lanes && lanes.iter().copied().eq(0..ty.lanes);
        if is_join && let Some(joined) = self.x86_join(a, b, ty) {
            return joined;
        }
        let own = self.x86_shuffle_bytes(a, b, lanes).or_else(|| self.x86_slide(a, b, lanes));
        if let Some(code) = own.or_else(|| self.x86_interleave_words(a, b, lanes)) {
            return code;
        }
        let (count, first) = (a.ty().lanes, lanes[0]);
        if ty.lanes == count && !self.is_plain {
            let (mask, single) = (self.prelude.ty(ty.mask()), a == b);
            let lanes: String =
                lanes.iter().map(|lane| format!(", {}", if single { lane % count } else { *lane })).collect();
            let (name, b) = if single {
                ("LC_PERMUTE", String::new())
            } else {
                ("LC_SHUFFLE", format!(", {}", self.loose(b)))
            };
            return Code(format!("{name}({mask}, {}{b}{lanes})", self.loose(a)), Binds::Atom);
        }
        if ty.lanes < count
            && first < count
            && first % ty.lanes == 0
            && lanes.iter().copied().eq(first..first + ty.lanes)
        {
            let (whole, part, at) = (self.prelude.ty(a.ty()), self.prelude.ty(ty), first / ty.lanes);
            return self.helper(&format!("lanes_{first}_to_{}", first + ty.lanes - 1), ty, &[a], |_, _| {
                format!(
                    "return ((union {{ {whole} whole; {part} parts[{}]; }}){{a}}).parts[{at}];",
                    count / ty.lanes
                )
            });
        }
        let stem: String = lanes.iter().map(|lane| format!("_{lane}")).collect();
        self.formula(&format!("pick{stem}"), ty, &[a, b], |_, p| {
            let picked = lanes.iter().map(|lane| p[(lane / count) as usize].clone().lane(lane % count));
            Expr::vector(picked.collect())
        })
    }

    pub fn load_vector(&mut self, buffer: BufferId, offset: &Expr, ty: Type) -> Code {
        let (name, vector, unaligned) =
            (format!("lc_load_{}", tag(ty)), self.prelude.ty(ty), self.prelude.unaligned(ty));
        self.define(
            &name,
            &format!("{vector} {name}(const void *p)"),
            &format!("return *(const {unaligned} *)p;"),
        );
        Code(format!("{name}({})", self.address(buffer, offset).0), Binds::Atom)
    }

    pub fn store_vector(&mut self, buffer: BufferId, offset: &Expr, value: &Expr) -> String {
        let ty = value.ty();
        let (name, vector, unaligned) =
            (format!("lc_store_{}", tag(ty)), self.prelude.ty(ty), self.prelude.unaligned(ty));
        self.define(
            &name,
            &format!("void {name}(void *p, {vector} value)"),
            &format!("*({unaligned} *)p = value;"),
        );
        format!("{name}({}, {})", self.address(buffer, offset).0, self.loose(value))
    }

    /// Applies a scalar operation to each lane.
    pub fn each_lane(
        &mut self,
        stem: &str,
        ty: Type,
        operands: &[&Expr],
        operation: impl Fn(&[Expr]) -> Expr,
    ) -> Code {
        self.formula(stem, ty, operands, |_, vectors| {
            let lane =
                |lane| operation(&vectors.iter().map(|vector| vector.clone().lane(lane)).collect::<Vec<_>>());
            Expr::vector((0..ty.lanes).map(lane).collect())
        })
    }

    /// For an access made lane by lane: the end of the helper's name, its parameters after the
    /// pointer, their values, and the head of the statement that runs for lane `k` at `at_k`.
    fn lane_access(&mut self, offset: &Expr, mask: Option<&Expr>, ty: Type) -> [String; 4] {
        let mut name = format!("{}_at_{}", tag(ty), tag(offset.ty()));
        let (mut parameters, mut values) =
            (format!("{} at", self.prelude.ty(offset.ty())), self.loose(offset));
        let mut each = format!("for (int k = 0; k < {}; k++)", ty.lanes);
        if let Some(mask) = mask {
            name += &format!("_if_{}", tag(mask.ty()));
            parameters += &format!(", {} mask", self.prelude.ty(mask.ty()));
            values += &format!(", {}", self.loose(mask));
            each += " if (mask[k])";
        }
        [name, parameters, values, each]
    }

    /// A gather or a masked load.
    pub fn load_lanes(&mut self, buffer: BufferId, offset: &Expr, mask: Option<&Expr>, ty: Type) -> Code {
        let [name, parameters, values, each] = self.lane_access(offset, mask, ty);
        let (name, vector) = (format!("lc_load_{name}"), self.prelude.ty(ty));
        let head = format!("{vector} {name}(const {} *p, {parameters})", scalar_name(ty.scalar));
        let at = if offset.ty().is_vector() { "at[k]" } else { "at + k" };
        self.define(&name, &head, &format!("{vector} r = {{0}};\n{each} r[k] = p[{at}];\nreturn r;"));
        Code(format!("{name}({}, {values})", self.pointer(buffer)), Binds::Atom)
    }

    /// A scatter or a masked store.
    pub fn store_lanes(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
    ) -> String {
        let ty = value.ty();
        if let (Some(mask), false) = (mask, offset.ty().is_vector()) {
            let address = self.address(buffer, offset).0;
            if let Some(store) = self.x86_masked_store(&address, value, mask) {
                return store;
            }
        }
        let [name, parameters, values, each] = self.lane_access(offset, mask, ty);
        let (name, vector) = (format!("lc_store_{name}"), self.prelude.ty(ty));
        let head = format!("void {name}({} *p, {parameters}, {vector} value)", scalar_name(ty.scalar));
        let at = if offset.ty().is_vector() { "at[k]" } else { "at + k" };
        self.define(&name, &head, &format!("{each} p[{at}] = value[k];"));
        format!("{name}({}, {values}, {})", self.pointer(buffer), self.loose(value))
    }
}
