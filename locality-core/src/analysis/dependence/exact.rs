//! Exact dependences, as relations between iterations.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::{Dependence, Distance, Guard, Piece, Place, Reference, Region, Subscripts};
use crate::analysis::isl::{Answer, Failure, Isl, Map, Names};
use crate::analysis::poly::Poly;
use crate::ir::{Expr, VarId};

/// Positions in [`Region::accesses`]: the source and the sink.
pub type Pair = (usize, usize);

/// A region in isl's terms. What is not affine is left unconstrained, which only adds dependences.
pub struct Exact<'a> {
    isl: &'a Isl,
    region: &'a Region<'a>,
    subscripts: &'a Subscripts,
    pub names: Names<'a>,
    /// What holds of the loops and branches around the region.
    pub context: String,
    iterations: BTreeMap<*const Vec<Guard>, Map<'a>>,
    elements: BTreeMap<(usize, usize), Map<'a>>,
}

impl<'a> Exact<'a> {
    pub fn new(isl: &'a Isl, region: &'a Region<'a>, subscripts: &'a Subscripts) -> Self {
        let mut names = Names::new(|expr| region.is_fixed(expr));
        let context = Guard::affine_part(&region.outer, &mut names, &[]);
        Exact {
            isl,
            region,
            subscripts,
            names,
            context,
            iterations: BTreeMap::new(),
            elements: BTreeMap::new(),
        }
    }

    /// Every dependence, one for each pair of accesses and each loop that carries it.
    pub fn all(&mut self) -> Answer<Vec<Dependence>> {
        let mut found = Vec::new();
        for pair in self.region.pairs() {
            for level in self.levels(pair) {
                found.extend(self.dependence(pair, level)?);
            }
        }
        Ok(found)
    }

    /// The dependence whose instances first differ in the common loop at `level`, or in none if
    /// that is the number of common loops.
    pub fn dependence(&mut self, pair: Pair, level: usize) -> Answer<Option<Dependence>> {
        let instances = self.at_level(pair, level);
        self.describe(pair, &instances)
    }

    pub fn is_carried_at(&mut self, pair: Pair, level: usize) -> Answer<bool> {
        Ok(!self.at_level(pair, level).is_empty()?)
    }

    /// Whether the keys of a piece can be given to isl, and with `exactly` its instances too.
    pub fn is_affine(&mut self, piece: &Piece, exactly: bool) -> bool {
        piece.mapping(&mut self.names, "[]", &piece.keys, "").is_some()
            && (!exactly || piece.domain(&mut self.names).is_some())
    }

    /// A dependence whose sink would run before its source, other than those that `may_break`.
    pub fn violation(
        &mut self,
        pieces: &[Piece],
        may_break: &dyn Fn(&Reference, &Reference) -> bool,
    ) -> Answer<Option<Dependence>> {
        let accesses = &self.region.accesses;
        let owners: Vec<Option<usize>> = accesses
            .iter()
            .map(|access| pieces.iter().position(|piece| piece.site.holds(&access.site)))
            .collect();
        let mut reversed: BTreeMap<[(usize, usize); 2], Map> = BTreeMap::new();
        for (a, b) in self.region.pairs().filter(|&(a, b)| !may_break(&accesses[a], &accesses[b])) {
            let (source, sink) = owners[a].zip(owners[b]).ok_or(Failure::Unsupported)?;
            // Within one instance of a piece, nothing moves.
            let moves = |level: &usize| source != sink || *level < pieces[source].loops.len();
            for level in self.levels((a, b)).filter(moves) {
                let key = [(source, accesses[a].loops.len()), (sink, accesses[b].loops.len())];
                if let Entry::Vacant(vacant) = reversed.entry(key) {
                    let early =
                        self.mapping(&pieces[source], &accesses[a].loops, &pieces[source].keys, "0 = 0")?;
                    let late =
                        self.mapping(&pieces[sink], &accesses[b].loops, &pieces[sink].keys, "0 = 0")?;
                    vacant.insert(early.later_than(&late));
                }
                let broken = self.at_level((a, b), level).intersect(&reversed[&key]);
                if let Some(dependence) = self.describe((a, b), &broken)? {
                    return Ok(Some(dependence));
                }
            }
        }
        Ok(None)
    }

    /// Whether the iterations to which `place` is private would overlap in time.
    pub fn interleaves(&mut self, place: Place, pieces: &[Piece]) -> Answer<bool> {
        let uses = || self.region.accesses.iter().filter(move |access| access.place == place);
        let depth = uses().map(|access| access.private_depth).min().unwrap_or(0);
        let users: Vec<&Piece> =
            pieces.iter().filter(|piece| uses().any(|access| piece.site.holds(&access.site))).collect();
        if depth == 0 || matches!(users[..], [only] if only.loops.len() <= depth) {
            return Ok(false);
        }
        let mut times: Option<Map> = None;
        for piece in users {
            let domain = piece.domain(&mut self.names).ok_or(Failure::Unsupported)?;
            let time = self.mapping(piece, &piece.loops, &piece.time, &domain)?;
            let prefix = Names::tuple(&piece.loops[..depth.min(piece.loops.len())]);
            let own = self
                .isl
                .map(&format!("{{ {} -> {prefix} }}", Names::tuple(&piece.loops)))
                .reverse()
                .then(&time);
            times = Some(times.map_or(own.clone(), |others| others.union(&own)));
        }
        let times = times.ok_or(Failure::Unsupported)?;
        let after = times.later_than(&times);
        let overlapping = after.intersect(&after.reverse());
        (0..depth).try_fold(false, |found, at| Ok(found || !overlapping.less_at(at).is_empty()?))
    }

    fn mapping(&mut self, piece: &Piece, loops: &[VarId], keys: &[Expr], condition: &str) -> Answer<Map<'a>> {
        let text = piece
            .mapping(&mut self.names, &Names::tuple(loops), keys, condition)
            .ok_or(Failure::Unsupported)?;
        Ok(self.isl.map(&self.names.with_params(&text)))
    }

    /// The levels at which the source of `pair` can run before its sink and share storage with it.
    pub fn levels(&self, (a, b): Pair) -> std::ops::Range<usize> {
        let (source, sink) = (&self.region.accesses[a], &self.region.accesses[b]);
        let common = source.common_loops(sink).len();
        source.private_depth.min(sink.private_depth).min(common)..common + usize::from(a < b)
    }

    fn at_level(&mut self, (a, b): Pair, level: usize) -> Map<'a> {
        let dimensions = self.subscripts.of_access[a].len().min(self.subscripts.of_access[b].len());
        let conflicts = self.elements(a, dimensions).then(&self.elements(b, dimensions).reverse());
        let same_outside = (0..level).fold(conflicts, |map, outer| map.equal_at(outer));
        let is_carried = level < self.region.accesses[a].common_loops(&self.region.accesses[b]).len();
        if is_carried { same_outside.less_at(level) } else { same_outside }
    }

    /// From the iterations of an access to its first subscripts.
    fn elements(&mut self, at: usize, dimensions: usize) -> Map<'a> {
        let (access, isl, names) = (&self.region.accesses[at], self.isl, &mut self.names);
        let relation = self.elements.entry((at, dimensions)).or_insert_with(|| {
            let tuple = Names::tuple(&access.loops);
            // Reading is isl's slowest work, and neighbouring accesses share their guards.
            let iterations = self.iterations.entry(Arc::as_ptr(&access.guards)).or_insert_with(|| {
                let domain = Guard::affine_part(&access.guards, names, &access.loops);
                isl.map(&names.with_params(&format!("{tuple} -> {tuple} : {} and {domain}", self.context)))
            });
            let subscripts = self.subscripts.of_access[at][..dimensions].iter().enumerate();
            let output = |(at, subscript): (usize, &Poly)| {
                names.affine(&subscript.to_expr(), &access.loops).unwrap_or(format!("o{at}"))
            };
            let outputs: Vec<String> = subscripts.map(output).collect();
            iterations.then(&isl.map(&names.with_params(&format!("{tuple} -> [{}]", outputs.join(", ")))))
        });
        relation.clone()
    }

    fn describe(&self, (a, b): Pair, instances: &Map) -> Answer<Option<Dependence>> {
        if instances.is_empty()? {
            return Ok(None);
        }
        let (source, sink) = (self.region.accesses[a].clone(), self.region.accesses[b].clone());
        let common = source.common_loops(&sink);
        let ranges =
            instances.differences(common.len())?.into_iter().map(|(least, most)| Distance { least, most });
        let distances = common.iter().copied().zip(ranges).collect();
        Ok(Some(Dependence { is_reduction: source.reduces_with(&sink), source, sink, distances }))
    }
}
