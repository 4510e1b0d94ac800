//! Operations on vectors, in the compilers' generic vector extensions.

use super::Emitter;
use super::expr::{Binds, Code};
use super::prelude::{scalar_name, tag};
use crate::ir::{BinaryOp, BufferId, Expr, ExprKind, Loc, Scalar, Type, UnaryOp};

impl Emitter<'_> {
    pub fn vector_operation(&mut self, expr: &Expr) -> Code {
        let ty = expr.ty();
        let name = self.prelude.ty(ty);
        match expr.kind() {
            ExprKind::Unary(UnaryOp::Neg, operand) => self.prefix("-", operand),
            ExprKind::Unary(UnaryOp::Not, operand) => self.prefix("~", operand),
            ExprKind::Unary(op, operand) => {
                self.each_lane(&format!("{op:?}").to_lowercase(), ty, &[operand], |p| {
                    Expr::unary(*op, p[0].clone())
                })
            }
            ExprKind::Binary(op, left, right) if op.is_test() => self.operator(*op, left, right).cast(&name),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Cast(operand)
                if operand.scalar().is_float() && !ty.scalar.is_float() || ty.scalar == Scalar::Bool =>
            {
                self.each_lane(&format!("to_{}", ty.scalar.name()), ty, &[operand], |p| {
                    p[0].clone().cast(ty.scalar)
                })
            }
            ExprKind::Cast(operand) => {
                Code(format!("__builtin_convertvector({}, {name})", self.loose(operand)), Binds::Atom)
            }
            ExprKind::Select(condition, then, otherwise) if !condition.ty().is_vector() => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.within(part, Binds::Or));
                Code(format!("{condition} ? {then} : {otherwise}"), Binds::Choice)
            }
            ExprKind::Select(mask, then, otherwise) => {
                self.formula("select", ty, &[mask, then, otherwise], |p| {
                    let [mask, then, otherwise] = [0, 1, 2].map(|at| p[at].clone().bitcast(ty.mask()));
                    (Expr::binary(
                        BinaryOp::Xor,
                        otherwise.clone(),
                        mask & Expr::binary(BinaryOp::Xor, then, otherwise),
                    ))
                    .bitcast(ty)
                })
            }
            ExprKind::Splat(value) => self.helper(&format!("splat{}", ty.lanes), ty, &[value], |_, _| {
                format!("return ({name}){{{}}};", vec!["a"; ty.lanes as usize].join(", "))
            }),
            ExprKind::Vector(lanes) => {
                let lanes: Vec<String> = lanes.iter().map(|lane| self.loose(lane)).collect();
                Code(format!("({name}){{{}}}", lanes.join(", ")), Binds::Prefix)
            }
            ExprKind::Shuffle(a, b, lanes) => {
                let lanes: String = lanes.iter().map(|lane| format!(", {lane}")).collect();
                Code(
                    format!("__builtin_shufflevector({}, {}{lanes})", self.loose(a), self.loose(b)),
                    Binds::Atom,
                )
            }
            _ => unreachable!("pointers end at `normalise`"),
        }
    }

    /// Applies a scalar operation to each lane.
    fn each_lane(
        &mut self,
        stem: &str,
        ty: Type,
        operands: &[&Expr],
        operation: impl Fn(&[Expr]) -> Expr,
    ) -> Code {
        self.formula(stem, ty, operands, |vectors| {
            let lane =
                |lane| operation(&vectors.iter().map(|vector| vector.clone().lane(lane)).collect::<Vec<_>>());
            Expr::new(ExprKind::Vector((0..ty.lanes).map(lane).collect()), ty, Loc::NONE)
        })
    }

    pub fn gather(&mut self, buffer: BufferId, offsets: &Expr, ty: Type) -> Code {
        let name = format!("lc_gather_{}_{}", ty.scalar.name(), tag(offsets.ty()));
        let (vector, index) = (self.prelude.ty(ty), self.prelude.ty(offsets.ty()));
        let lanes: Vec<String> = (0..ty.lanes).map(|lane| format!("p[at[{lane}]]")).collect();
        let head = format!("{vector} {name}(const {} *p, {index} at)", scalar_name(ty.scalar));
        self.define(&name, &head, &format!("return ({vector}){{{}}};", lanes.join(", ")));
        Code(format!("{name}({}, {})", self.pointer(buffer), self.loose(offsets)), Binds::Atom)
    }

    /// A masked store or a scatter.
    pub fn store_lanes(
        &mut self,
        buffer: BufferId,
        offset: &Expr,
        value: &Expr,
        mask: Option<&Expr>,
    ) -> String {
        let ty = value.ty();
        let mask = mask.cloned().unwrap_or(Expr::int(ty.mask().scalar, -1).splat(ty.lanes));
        let name = format!("lc_store_{}_{}_{}", tag(offset.ty()), tag(ty), tag(mask.ty()));
        let [index, vector, mask_type] = [offset.ty(), ty, mask.ty()].map(|ty| self.prelude.ty(ty));
        let head = format!(
            "void {name}({} *p, {index} at, {vector} value, {mask_type} mask)",
            scalar_name(ty.scalar)
        );
        let at = if offset.ty().is_vector() { "at[k]" } else { "at + k" };
        self.define(
            &name,
            &head,
            &format!("for (int k = 0; k < {}; k++) if (mask[k]) p[{at}] = value[k];", ty.lanes),
        );
        format!(
            "{name}({}, {}, {}, {})",
            self.pointer(buffer),
            self.loose(offset),
            self.loose(value),
            self.loose(&mask)
        )
    }
}
