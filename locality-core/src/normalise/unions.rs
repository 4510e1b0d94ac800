//! Makes each access to a part of a small local union one to the whole, so that it can be a variable.
//!
//! ```text
//! u.half.high = h; f(u.whole)   =>   u.whole = (u.whole & 0xffffffff) | (h << 32); f(u.whole)
//! ```

use std::collections::BTreeMap;

use super::bits::reinterpret;
use super::locals::plain_locals;
use super::propagate::constant_address;
use crate::ir::{
    BinaryOp, BufferId, Expr, ExprKind, Program, Scalar, StmtKind, rewrite_exprs, rewrite_stmts,
};
use crate::target::layout::DataLayout;

/// Returns whether there were any.
pub fn join_parts(program: &mut Program, layout: &DataLayout) -> bool {
    let unions =
        plain_locals(program).into_iter().filter_map(|(buffer, local)| Some((buffer, local.as_one_word()?)));
    let unions: BTreeMap<BufferId, Scalar> = unions.collect();
    // The word that holds a part, and how far up in it that lies.
    let word_of = |pointer: &Expr, part: &Expr| {
        let (buffer, start) = constant_address(pointer)?;
        let word = *unions.get(&buffer).filter(|word| word.bytes() > part.ty().bytes())?;
        let address = Expr::new(ExprKind::Address(buffer), Scalar::Pointer, pointer.loc());
        let value = Expr::new(ExprKind::Deref(address.clone()), word, pointer.loc());
        Some((address, value, layout.shift_of(8 * start as u32, part.scalar().bits(), word.bits())))
    };
    let bits_of = |part: &Expr| Scalar::integer(part.ty().bytes(), false);
    for function in program.functions.iter_mut().filter(|_| !unions.is_empty()) {
        rewrite_exprs(&mut function.body, &mut |part| {
            let ExprKind::Deref(pointer) = part.kind() else { return None };
            let (_, word, shift) = word_of(pointer, part)?;
            Some(reinterpret(word.shifted(BinaryOp::Shr, shift).cast(bits_of(part)), part.scalar()))
        });
        function.body = rewrite_stmts(std::mem::take(&mut function.body), &mut |mut stmt, out| {
            if let StmtKind::StoreThrough { pointer, value } = &mut stmt.kind
                && let Some((address, word, shift)) = word_of(pointer, value)
            {
                let placed = |bits: Expr| bits.cast(word.scalar()).shifted(BinaryOp::Shl, shift);
                let (mask, bits) = (
                    placed(Expr::int(bits_of(value), -1)),
                    placed(reinterpret(value.clone(), bits_of(value))),
                );
                (*pointer, *value) = (address, (word & !mask) | bits);
            }
            out.push(stmt);
        });
    }
    !unions.is_empty()
}
