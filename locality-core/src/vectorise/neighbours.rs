//! Takes `a[i - 1]` and `a[i + 1]` from the vectors of `a[i]` before and after. A whole-line vector
//! at any other offset straddles two lines, and its load costs more than a shuffle.
//!
//! ```text
//! for i by 16                 =>   for i by 16
//!     f(a[i..], a[i + 1..])            next = a[i + 16..]; f(here, shuffle(here, next)); here = next
//! ```

use std::collections::{BTreeMap, BTreeSet};

use super::shuffle::shuffle;
use crate::analysis::effects::changed_buffers;
use crate::analysis::poly::{Poly, canonical};
use crate::analysis::stride::split_field;
use crate::ir::{
    Access, Block, BufferId, Expr, ExprKind, For, Loc, Program, Stmt, StmtKind, Type, assigned_vars,
    rewrite_exprs, substitute,
};
use crate::target::LINE_BYTES;

/// More would keep the shuffle units busier than the loads were.
const MOST_SHUFFLES: usize = 16;
/// Each row takes up to three registers.
const MOST_ROWS: usize = 8;

/// The loads of one iteration that lie a few elements apart.
struct Row {
    buffer: BufferId,
    /// The offset of the one that is still loaded, which is the middle one.
    centre: Poly,
    /// The distances of all from that one.
    distances: Vec<i128>,
    ty: Type,
}

/// A loop over whole vectors with its neighbouring loads shared, if that pays.
pub fn share_loads(program: &mut Program, stmt: &Stmt) -> Option<Stmt> {
    let StmtKind::For(counted) = &stmt.kind else { return None };
    let (rows, loc) = (rows(program, counted), stmt.loc);
    let shuffles: usize = rows.iter().map(|row| row.distances.len() - 1).sum();
    if rows.is_empty() || rows.len() > MOST_ROWS || shuffles > MOST_SHUFFLES {
        return None;
    }
    let mut parts = Parts { body: counted.body.clone(), ..Parts::default() };
    rows.iter().for_each(|row| parts.share(program, row, counted.step, loc));
    let Parts { mut before, top, body, bottom } = parts;
    substitute(&mut before, counted.var, &counted.start);

    // Each iteration loads the centre of the next, so the last one runs as it was.
    let step = Expr::index(counted.step);
    let shared = For {
        end: canonical(&(counted.end.clone() - step.clone())),
        body: [top, body, bottom].concat(),
        ..counted.clone()
    };
    let last = program.new_var(format!("{}_last", program[counted.var].name), program[counted.var].ty);
    let latest = counted.end.clone() - Expr::index(1);
    let value = canonical(&(latest.clone() - (latest - counted.start.clone()).floor_mod(step)));
    let mut after = counted.body.clone();
    substitute(&mut after, counted.var, &program.read(last));
    let all = [before, vec![shared.at(loc), Stmt::assign(last, value, loc)], after].concat();
    Some(Stmt::branch(counted.start.clone().less(counted.end.clone()), all, Block::new(), loc))
}

fn rows(program: &Program, counted: &For) -> Vec<Row> {
    let (stored, assigned) = (changed_buffers(program, &counted.body), assigned_vars(&counted.body));
    let mut fields: BTreeMap<_, BTreeSet<i128>> = BTreeMap::new();
    for load in counted.body.iter().flat_map(Stmt::exprs).flat_map(Expr::sure_loads) {
        let Access { buffer, ref offset, ty, .. } = load;
        let is_whole =
            ty.bytes() == LINE_BYTES && i64::from(ty.lanes) == counted.step && ty.scalar.bytes() >= 4;
        if is_whole
            && !stored.contains(&buffer)
            && !offset.ty().is_vector()
            && !offset.reads_memory()
            && !offset.uses_any(&assigned)
        {
            let (record, field) = split_field(buffer, offset);
            fields.entry((record, ty)).or_default().insert(field);
        }
    }
    let row = |(((buffer, base), ty), fields): (((BufferId, Poly), Type), BTreeSet<i128>)| {
        let ends = fields.first()? + fields.last()?;
        let middle = *fields.iter().min_by_key(|field| ((2 * **field - ends).abs(), field.abs()))?;
        let distances: Vec<i128> = fields.iter().map(|field| field - middle).collect();
        let advances = base.linear_in(counted.var)?.0.as_constant() == Some(1);
        let is_near = distances.iter().all(|distance| distance.abs() < ty.lanes.into());
        (advances && is_near && distances.len() > 1).then(|| Row {
            buffer,
            centre: base + middle,
            distances,
            ty,
        })
    };
    fields.into_iter().filter_map(row).collect()
}

/// The statements before the loop, and those of its body.
#[derive(Default)]
struct Parts {
    before: Block,
    top: Block,
    body: Block,
    bottom: Block,
}

impl Parts {
    fn share(&mut self, program: &mut Program, row: &Row, step: i64, loc: Loc) {
        let (name, lanes) = (program[row.buffer].name.clone(), row.ty.lanes);
        let [left, centre, right] =
            ["left", "centre", "right"].map(|side| program.new_var(format!("{name}_{side}"), row.ty));
        let load =
            |distance: i128| Expr::load(row.buffer, (row.centre.clone() + distance).to_expr(), row.ty, loc);
        let window =
            |a: &Expr, b: &Expr, first: i128| shuffle(a, b, (0..lanes).map(|lane| lane + first as u32));
        let reach = row.distances[0];
        if reach < 0 {
            // Only the last lanes are used, and what lies before those may not be readable.
            self.before.push(Stmt::assign(left, load(reach), loc));
            self.before.push(Stmt::assign(
                left,
                window(&program.read(left), &program.read(left), -reach),
                loc,
            ));
            self.bottom.push(Stmt::assign(left, program.read(centre), loc));
        }
        self.before.push(Stmt::assign(centre, load(0), loc));
        self.top.push(Stmt::assign(right, load(step.into()), loc));
        self.bottom.push(Stmt::assign(centre, program.read(right), loc));
        let value = |distance: i128| match distance {
            0 => program.read(centre),
            1.. => window(&program.read(centre), &program.read(right), distance),
            _ => window(&program.read(left), &program.read(centre), i128::from(lanes) + distance),
        };
        rewrite_exprs(&mut self.body, &mut |part| match part.kind() {
            ExprKind::Load(buffer, offset)
                if *buffer == row.buffer && part.ty() == row.ty && !offset.ty().is_vector() =>
            {
                (Poly::of(offset) - row.centre.clone())
                    .as_constant()
                    .filter(|distance| row.distances.contains(distance))
                    .map(value)
            }
            _ => None,
        });
    }
}
