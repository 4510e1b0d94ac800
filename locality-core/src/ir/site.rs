//! Where statements stand in a program.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::ir::{Block, For, FunctionId, Program, Stmt, StmtKind, has_loop};

/// A counted loop, by the name of its variable. Unlike a [`Site`], it holds while the program changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopName(Arc<str>);

impl From<&str> for LoopName {
    fn from(name: &str) -> LoopName {
        LoopName(name.into())
    }
}

impl Deref for LoopName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for LoopName {
    fn as_ref(&self) -> &str {
        self
    }
}

impl fmt::Display for LoopName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self)
    }
}

/// Consecutive statements of one block. It is stale once the program changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    function: FunctionId,
    /// For each enclosing statement, its position in its block and which of its blocks to enter.
    path: Vec<(usize, usize)>,
    first: usize,
    end: usize,
}

impl Site {
    /// The whole body of the entry.
    pub fn everything(program: &Program) -> Site {
        Site::body_of(program, FunctionId::ENTRY)
    }

    pub fn body_of(program: &Program, function: FunctionId) -> Site {
        Site { function, path: Vec::new(), first: 0, end: program[function].body.len() }
    }

    pub fn function(&self) -> FunctionId {
        self.function
    }

    /// Each statement in here that passes `test`, at any depth, in program order.
    pub fn search(&self, program: &Program, test: &dyn Fn(&Stmt) -> bool) -> Vec<Site> {
        let mut found = Vec::new();
        self.clone().gather(self.stmts(program), test, &mut found);
        found
    }

    /// [`Site::search`] in `stmts`, which start here. The site moves along with it.
    fn gather(&mut self, stmts: &[Stmt], test: &dyn Fn(&Stmt) -> bool, found: &mut Vec<Site>) {
        for (at, stmt) in (self.first..).zip(stmts) {
            found.extend(test(stmt).then(|| self.with_range(at..at + 1)));
            for (number, block) in stmt.blocks().into_iter().enumerate() {
                self.path.push((at, number));
                self.first = 0;
                self.gather(block, test, found);
                self.path.pop();
            }
        }
    }

    /// Each counted loop in here, at any depth, in program order.
    pub fn loops(&self, program: &Program) -> Vec<Site> {
        self.search(program, &|stmt| matches!(stmt.kind, StmtKind::For(_)))
    }

    /// The names of those loops.
    pub fn loop_names(&self, program: &Program) -> Vec<LoopName> {
        self.loops(program).iter().map(|site| site.name(program)).collect()
    }

    /// The counted loops around these statements, outermost first.
    pub fn outer_loops(&self, program: &Program) -> Vec<Site> {
        self.ancestors().map(|(site, _)| site).filter(|site| site.as_loop(program).is_some()).collect()
    }

    /// The counted loops in here that are around `inner`, outermost first.
    pub fn loops_around(&self, inner: &Site, program: &Program) -> Vec<Site> {
        inner.outer_loops(program).into_iter().filter(|site| self.holds(site)).collect()
    }

    /// Whether the loop here holds no other.
    pub fn is_innermost(&self, program: &Program) -> bool {
        !has_loop(&self.counted(program).body)
    }

    /// The loop that is the whole body of the one here.
    pub fn only_inner(&self, program: &Program) -> Option<Site> {
        let body = self.as_loop(program).map(|_| self.body(program))?;
        (body.range().len() == 1 && body.as_loop(program).is_some()).then_some(body)
    }

    /// The loop here, and each loop that is the whole body of the one before.
    pub fn perfect_nest(&self, program: &Program) -> Vec<Site> {
        std::iter::successors(Some(self.clone()), |outer| outer.only_inner(program)).collect()
    }

    /// Each of these statements alone.
    pub fn each(&self) -> impl Iterator<Item = Site> + '_ {
        self.range().map(|at| self.with_range(at..at + 1))
    }

    /// The positions of these statements in their block.
    pub fn range(&self) -> Range<usize> {
        self.first..self.end
    }

    /// Other statements of the same block.
    pub fn with_range(&self, range: Range<usize>) -> Site {
        Site { function: self.function, path: self.path.clone(), first: range.start, end: range.end }
    }

    /// These statements and those that follow them in their block.
    pub fn and_rest(&self, program: &Program) -> Site {
        self.with_range(self.first..self.parent(program).len())
    }

    /// All of one block of the first statement: 0 for a body or `then`, 1 for `else`.
    pub fn block(&self, program: &Program, block: usize) -> Site {
        let end = self.stmt(program).blocks()[block].len();
        Site {
            function: self.function,
            path: [&self.path[..], &[(self.first, block)]].concat(),
            first: 0,
            end,
        }
    }

    /// The body of the loop here.
    pub fn body(&self, program: &Program) -> Site {
        self.block(program, 0)
    }

    /// The enclosing statements, outermost first, each with the number of the block that leads here.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = (Site, usize)> + '_ {
        self.path.iter().enumerate().map(|(depth, &(at, block))| {
            (
                Site { function: self.function, path: self.path[..depth].to_vec(), first: at, end: at + 1 },
                block,
            )
        })
    }

    /// Whether `inner` is among these statements or inside one.
    pub fn holds(&self, inner: &Site) -> bool {
        let positions = inner.path.get(self.path.len()).map_or(inner.range(), |&(at, _)| at..at + 1);
        inner.path.starts_with(&self.path) && self.first <= positions.start && positions.end <= self.end
    }

    /// The least site that holds both.
    pub fn span(&self, other: &Site) -> Site {
        let depth = self.path.iter().zip(&other.path).take_while(|(a, b)| a == b).count();
        let [a, b] =
            [self, other].map(|site| site.path.get(depth).map_or(site.range(), |&(at, _)| at..at + 1));
        Site {
            function: self.function,
            path: self.path[..depth].to_vec(),
            first: a.start.min(b.start),
            end: a.end.max(b.end),
        }
    }

    fn parent<'a>(&self, program: &'a Program) -> &'a Block {
        self.path.iter().fold(&program[self.function].body, |block, &(at, inner)| block[at].blocks()[inner])
    }

    pub fn stmts<'a>(&self, program: &'a Program) -> &'a [Stmt] {
        &self.parent(program)[self.range()]
    }

    /// The first statement.
    pub fn stmt<'a>(&self, program: &'a Program) -> &'a Stmt {
        &self.stmts(program)[0]
    }

    /// The first statement, if it is a counted loop.
    pub fn as_loop<'a>(&self, program: &'a Program) -> Option<&'a For> {
        self.stmts(program).first()?.as_loop()
    }

    /// The loop here, for a site that was found as one.
    pub fn counted<'a>(&self, program: &'a Program) -> &'a For {
        self.as_loop(program).expect("the site of a loop")
    }

    /// The name of the loop here.
    pub fn name(&self, program: &Program) -> LoopName {
        LoopName::from(program[self.counted(program).var].name.as_str())
    }

    /// Puts `block` in the place of these statements.
    pub fn replace(&self, program: &mut Program, block: Block) {
        self.parent_mut(program).splice(self.range(), block);
    }

    /// The loop here, to change it in place.
    pub fn counted_mut<'a>(&self, program: &'a mut Program) -> &'a mut For {
        match &mut self.parent_mut(program)[self.first].kind {
            StmtKind::For(counted) => counted,
            _ => unreachable!("the site of a loop"),
        }
    }

    fn parent_mut<'a>(&self, program: &'a mut Program) -> &'a mut Block {
        let mut parent = &mut program[self.function].body;
        for &(at, inner) in &self.path {
            parent = parent[at].blocks_mut().swap_remove(inner);
        }
        parent
    }
}
