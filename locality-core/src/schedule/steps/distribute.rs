//! `distribute: i`
//!
//! ```text
//! for i  { f(i); g(i) }   =>   for i  f(i);  for i  g(i)
//! ```

use super::Rewrite;
use crate::analysis::dependence::{Order, Place, Region};
use crate::ir::{Block, Expr, For, Program, Scalar, Site, Stmt, StmtKind, any_expr, assigned_vars};
use crate::request::mistake;
use crate::request::steps::Distribute;
use crate::schedule::graph::{Edge, Graph};
use crate::schedule::refusal::with_accesses;
use crate::schedule::{Outcome, Refusal, Session};

impl Rewrite for Distribute {
    fn rewrite(&self, session: &mut Session) -> Outcome {
        let site = session.find(&self.0)?;
        let mut graph = Graph::of(session, &site)?;
        let mut parts = graph.components(&Edge::is_private);
        if parts.len() < 2 {
            if split_branches(&mut session.program, &site) {
                graph = Graph::of(session, &site)?;
            }
            parts = graph.components(&|edge| stays_in_a_register(&session.program, &graph, edge));
        }
        if parts.len() < 2 {
            return Err(inseparable(&session.program, &graph));
        }
        separate(session, &site, &parts)
    }
}

/// Makes one loop for each list of statements.
pub(super) fn separate(session: &mut Session, site: &Site, parts: &[Vec<usize>]) -> Outcome {
    let (body, var) = (site.body(&session.program), session.program.read(site.counted(&session.program).var));
    let mut order = Order::new(site.clone());
    for (at, statement) in body.each().enumerate() {
        let part = parts.iter().position(|part| part.contains(&at)).unwrap_or_default();
        order.place(statement, vec![Expr::index(part as i64), var.clone(), Expr::index(at as i64)]);
    }
    session.rearrange(&order, |session, _| {
        let (counted, loc) = (site.counted(&session.program), site.stmt(&session.program).loc);
        let copy = |part: &Vec<usize>| For {
            body: part.iter().map(|at| counted.body[*at].clone()).collect(),
            ..counted.clone()
        };
        Ok(parts.iter().map(|part| copy(part).at(loc)).collect())
    })
}

/// Whether an edge hands on an index, or a temporary that only one plain statement needs: neither
/// is worth an array and a loop.
fn stays_in_a_register(program: &Program, graph: &Graph, edge: &Edge) -> bool {
    let place = edge.dependence.source.place;
    let is_plain = |at: usize| graph.statements[at].loops(program).is_empty();
    let mut readers = graph.edges.iter().filter(|other| other.from == edge.from && other.to != edge.from);
    let mut inputs = graph.edges.iter().filter(|other| other.to == edge.from && !other.is_private());
    edge.is_private()
        && matches!(place, Place::Var(_))
        && (place.scalar(program) == Scalar::Index
            || (is_plain(edge.from)
                && is_plain(edge.to)
                && readers.all(|other| other.to == edge.to)
                && inputs.next().is_none()))
}

fn inseparable(program: &Program, graph: &Graph) -> Refusal {
    let backward = graph.edges.iter().find(|edge| edge.to < edge.from);
    match backward.or(graph.edges.iter().find(|edge| edge.to != edge.from)) {
        Some(Edge { dependence, .. }) => {
            let message = format!("nothing can be separated, because of the {}", dependence.show(program));
            with_accesses(mistake(message), dependence, program).into()
        }
        None => Refusal::because("nothing can be separated, because the loop has one statement"),
    }
}

/// Puts each part of a branch in the body under a test of its own, and says whether there was one.
fn split_branches(program: &mut Program, site: &Site) -> bool {
    let (counted, mut body) = (site.counted(program).clone(), Block::new());
    let original = program.clone();
    let region = Region::of(&original, site);
    let is_affine = |condition: &Expr| region.is_function_of(condition, &[counted.var]);
    counted
        .body
        .iter()
        .for_each(|stmt| split(program, stmt.clone(), &Expr::bool(true), &is_affine, &mut body));
    let has_changed = body.len() > counted.body.len();
    if has_changed {
        site.counted_mut(program).body = body;
    }
    has_changed
}

fn split(
    program: &mut Program,
    stmt: Stmt,
    guard: &Expr,
    is_affine: &dyn Fn(&Expr) -> bool,
    out: &mut Block,
) {
    let loc = stmt.loc;
    let StmtKind::If { condition, then, otherwise, .. } = stmt.kind else {
        return out.push(if guard.as_int().is_some() {
            stmt
        } else {
            Stmt::branch(guard.clone(), vec![stmt], Vec::new(), loc)
        });
    };
    // The statements under a test may change what it reads, so its result is kept.
    let taken = if is_affine(&condition) {
        condition
    } else {
        let flag = program.new_var("taken", Scalar::Bool);
        out.push(Stmt::assign(flag, guard.clone() & condition, loc));
        program.read(flag)
    };
    for (block, test) in [(then, taken.clone()), (otherwise, !taken)] {
        let guard = guard.clone() & test;
        for mut run in runs(block) {
            match run.len() {
                1 => split(program, run.remove(0), &guard, is_affine, out),
                _ => out.push(Stmt::branch(guard.clone(), run, Vec::new(), loc)),
            }
        }
    }
}

/// The block, cut wherever no variable passes from before to after.
fn runs(mut block: Block) -> Vec<Block> {
    let mut runs = Vec::new();
    for at in (0..block.len()).rev() {
        let earlier = assigned_vars(&block[..at]);
        if !any_expr(&block[at..], &mut |part| part.as_var().is_some_and(|var| earlier.contains(&var))) {
            runs.insert(0, block.split_off(at));
        }
    }
    runs
}
