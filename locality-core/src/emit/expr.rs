//! Expressions: leaves, accesses, brackets, and the helpers that stand in for missing operators.

use super::Emitter;
use super::names::Named;
use super::prelude::{scalar_name, tag};
use super::wrap::wrapped;
use crate::ir::{BufferId, Expr, ExprKind, Loc, Scalar, Type, VarId};
use crate::target::Family;

/// How tightly a piece of C holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binds {
    Choice,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// A C expression.
pub struct Code(pub String, pub Binds);

impl Code {
    /// The text, in brackets if it holds together less tightly than `needed`.
    pub fn within(self, needed: Binds) -> String {
        if self.1 < needed { format!("({})", self.0) } else { self.0 }
    }

    pub fn cast(self, ty: &str) -> Code {
        Code(format!("({ty}){}", self.within(Binds::Prefix)), Binds::Prefix)
    }
}

/// Marks a `Call` with no operands that stands for C with no counterpart in the IR.
const VERBATIM: &str = "=";

/// An integer in the narrowest type that C gives it, which may be narrower than `scalar`.
fn integer(value: i128, scalar: Scalar) -> Code {
    let text = match scalar {
        Scalar::Bool => (value != 0).to_string(),
        Scalar::U32 | Scalar::U64 if value == u32::MAX.into() => "UINT32_MAX".to_owned(),
        Scalar::U64 if value == u64::MAX.into() => "UINT64_MAX".to_owned(),
        Scalar::U32 | Scalar::U64 => format!("{value}u"),
        Scalar::I32 if value == i32::MIN.into() => "INT32_MIN".to_owned(),
        _ if value == i32::MAX.into() => "INT32_MAX".to_owned(),
        _ if value == i64::MIN.into() => "INT64_MIN".to_owned(),
        _ if value == i64::MAX.into() => "INT64_MAX".to_owned(),
        _ => value.to_string(),
    };
    let power = near_power_of_two(value, scalar).filter(|_| !text.contains("INT"));
    power.unwrap_or(Code(text, if value < 0 { Binds::Prefix } else { Binds::Atom }))
}

/// A 64-bit limit that nobody would know by its digits, as `(1LL << 61) - 1`.
fn near_power_of_two(value: i128, scalar: Scalar) -> Option<Code> {
    let exponent = (value.abs() + 4).ilog2();
    let rest = value - value.signum() * (1 << exponent);
    if scalar.bytes() < 8 || !(31..63).contains(&exponent) || rest.abs() > 4 {
        return None;
    }
    let (sign, one) = (if value < 0 { "-" } else { "" }, if scalar.is_signed() { "1LL" } else { "1ULL" });
    let power = format!("{sign}({one} << {exponent})");
    Some(match rest {
        0 => Code(power, if value < 0 { Binds::Prefix } else { Binds::Atom }),
        _ => Code(format!("{power} {} {}", if rest < 0 { '-' } else { '+' }, rest.abs()), Binds::Sum),
    })
}

fn float(value: f64, scalar: Scalar) -> Code {
    let (suffix, size) = (if scalar == Scalar::F32 { "f" } else { "" }, value.abs());
    let text = match scalar {
        _ if value.is_nan() => {
            let payload = (value.to_bits() & ((1 << 51) - 1)) >> if scalar == Scalar::F32 { 29 } else { 0 };
            format!("__builtin_nan{suffix}(\"{payload:#x}\")")
        }
        _ if value.is_infinite() => format!("__builtin_inf{suffix}()"),
        Scalar::F32 => format!("{:?}f", size as f32),
        _ => format!("{size:?}"),
    };
    if value.is_sign_negative() { Code(format!("-{text}"), Binds::Prefix) } else { Code(text, Binds::Atom) }
}

impl Emitter<'_> {
    pub fn var(&mut self, var: VarId) -> String {
        self.names.get(self.program, Named::Var(var))
    }

    /// A C variable or call of our own, for use in an expression.
    pub fn verbatim(name: &str, ty: Type) -> Expr {
        Expr::call(&format!("{VERBATIM}{name}"), Vec::new(), ty, Loc::NONE)
    }

    /// C with the expression's value and, after C's promotions, its type.
    pub fn expr(&mut self, expr: &Expr) -> Code {
        let own = match self.isa.table().family {
            Family::Iso => self.iso_expr(expr),
            Family::Arm | Family::Wasm => self.native_expr(expr),
            Family::Generic | Family::X86 => None,
        };
        own.unwrap_or_else(|| self.usual_expr(expr))
    }

    fn usual_expr(&mut self, expr: &Expr) -> Code {
        let ty = expr.ty();
        match expr.kind() {
            ExprKind::Int(value) if ty.bytes() == 8 => {
                integer(*value, ty.scalar).cast(scalar_name(ty.scalar))
            }
            ExprKind::Int(value) => integer(*value, ty.scalar),
            ExprKind::Float(bits) => float(f64::from_bits(*bits), ty.scalar),
            ExprKind::Var(var) => Code(self.var(*var), Binds::Atom),
            ExprKind::Load(buffer, offset) if offset.ty().is_vector() => {
                self.load_lanes(*buffer, offset, None, ty)
            }
            ExprKind::Load(buffer, offset) => self.read(*buffer, offset, ty),
            ExprKind::Begin(_) => self.expr(&Expr::index(0)),
            ExprKind::End(buffer) => Code(self.end(*buffer), Binds::Atom),
            ExprKind::Present(buffer) => {
                Code(format!("{} != NULL", self.pointer(*buffer)), Binds::Comparison)
            }
            ExprKind::Call(name, operands) => match name.strip_prefix(VERBATIM) {
                Some(name) => Code(name.to_owned(), Binds::Atom),
                // The `long` of `lrint` and `lround` may be shorter where the file is compiled.
                None if name.starts_with("lr") && ty.scalar == Scalar::I64 && !self.is_plain => {
                    self.library_call(&format!("l{name}"), operands, ty)
                }
                None => self.library_call(name, operands, ty),
            },
            ExprKind::Bitcast(operand) => self.bitcast(operand, ty),
            ExprKind::Masked(mask, load) => self.masked_load(mask, load),
            ExprKind::AnyLane(mask) => self.any_lane(mask),
            ExprKind::CountLanes(mask) => self.x86_count_lanes(mask),
            ExprKind::Compress(mask, value) => self.x86_compress(mask, value),
            ExprKind::Lookup(table, numbers) => self.x86_look_up(table, numbers),
            ExprKind::ElementAddress(buffer, offset) => self.address(*buffer, offset).cast("uintptr_t"),
            ExprKind::Lane(vector, lane) => {
                Code(format!("{}[{lane}]", self.within(vector, Binds::Atom)), Binds::Atom)
            }
            _ if ty.is_vector() => self.vector_operation(expr),
            _ => self.scalar_operation(expr),
        }
    }

    pub fn within(&mut self, expr: &Expr, needed: Binds) -> String {
        self.expr(expr).within(needed)
    }

    /// As [`Self::within`], for a place where C converts a constant to the right type itself.
    pub fn loose_within(&mut self, expr: &Expr, needed: Binds) -> String {
        match expr.kind() {
            ExprKind::Int(value) => integer(*value, expr.scalar()).within(needed),
            ExprKind::Begin(_) => "0".to_owned(),
            _ => self.within(expr, needed),
        }
    }

    pub fn loose(&mut self, expr: &Expr) -> String {
        self.loose_within(expr, Binds::Choice)
    }

    /// The address of an element.
    pub fn address(&mut self, buffer: BufferId, offset: &Expr) -> Code {
        Code(format!("&{}[{}]", self.pointer(buffer), self.loose(offset)), Binds::Prefix)
    }

    fn read(&mut self, buffer: BufferId, offset: &Expr, ty: Type) -> Code {
        if ty.is_vector() { self.load_vector(buffer, offset, ty) } else { self.element(buffer, offset, ty) }
    }

    /// The scalar of type `ty` at an offset, which can also be assigned to.
    pub fn element(&mut self, buffer: BufferId, offset: &Expr, ty: Type) -> Code {
        let address = self.address(buffer, offset).0;
        if scalar_name(ty.scalar) == scalar_name(self.program[buffer].element) {
            return Code(address[1..].to_owned(), Binds::Atom);
        }
        Code(format!("*({} *){address}", self.prelude.unaligned(ty)), Binds::Prefix)
    }

    fn bitcast(&mut self, operand: &Expr, ty: Type) -> Code {
        let (from, to) = (self.prelude.ty(operand.ty()), self.prelude.ty(ty));
        match operand.kind() {
            _ if operand.ty().is_vector() && ty.is_vector() => self.expr(operand).cast(&to),
            ExprKind::Load(buffer, offset) if !offset.ty().is_vector() && ty.scalar != Scalar::Bool => {
                self.read(*buffer, offset, ty)
            }
            _ if ty.scalar == Scalar::Bool => self.expr(operand).cast(&to),
            _ => self.helper(&format!("bits_as_{}", tag(ty)), ty, &[operand], |_, _| {
                format!("return ((union {{ {from} from; {to} to; }}){{a}}).to;")
            }),
        }
    }

    /// Calls an inline function of operands `a`, `b`, .., which is defined on first use by the
    /// statements that `body` makes from those parameters.
    pub fn helper(
        &mut self,
        stem: &str,
        result: Type,
        operands: &[&Expr],
        body: impl FnOnce(&mut Self, &[Expr]) -> String,
    ) -> Code {
        let name = format!("lc_{stem}_{}", tag(operands[operands.len() - 1].ty()));
        if !self.prelude.has(&name) {
            let (mut parameters, mut declared) = (Vec::new(), Vec::new());
            for (operand, letter) in operands.iter().zip(["a", "b", "c"]) {
                parameters.push(Self::verbatim(letter, operand.ty()));
                declared.push(format!("{} {letter}", self.prelude.ty(operand.ty())));
            }
            let (body, result) = (body(self, &parameters), self.prelude.ty(result));
            self.define(&name, &format!("{result} {name}({})", declared.join(", ")), &body);
        }
        let operands: Vec<String> = operands.iter().map(|operand| self.loose(operand)).collect();
        Code(format!("{name}({})", operands.join(", ")), Binds::Atom)
    }

    /// A [`Self::helper`] whose body is one expression.
    pub fn formula(
        &mut self,
        stem: &str,
        result: Type,
        operands: &[&Expr],
        value: impl FnOnce(&mut Self, &[Expr]) -> Expr,
    ) -> Code {
        self.helper(stem, result, operands, |this, parameters| {
            let value = value(this, parameters);
            format!("return {};", this.loose(&value))
        })
    }

    pub fn define(&mut self, name: &str, head: &str, body: &str) {
        let indent = |line: &str| wrapped(line, if line.starts_with('#') { 0 } else { 4 });
        let body = if body.contains('\n') || head.len() + body.len() > 100 {
            format!("\n{}", body.lines().map(indent).collect::<String>())
        } else {
            format!(" {body} ")
        };
        let is_extreme = ["lc_min_", "lc_max_"].iter().any(|stem| name.starts_with(stem));
        let linkage = if is_extreme { "LC_EXTREME" } else { "LC_INLINE" };
        self.prelude.declare(name, &format!("{linkage} {head} {{{body}}}"));
    }
}
