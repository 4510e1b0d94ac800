//! `Index` expressions as polynomials, since subscripts multiply run-time values.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use crate::ir::{BinaryOp, Expr, ExprKind, Loc, Scalar, UnaryOp, VarId};

/// A sum of products of atoms with whole coefficients. An atom is any `Index` expression that is
/// not a constant, sum, difference or product.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    /// In the order of their products. Each product is sorted, and no coefficient is zero.
    terms: Vec<(Product, i128)>,
}

/// Shared, since proofs spend most of their time in copying and adding polynomials. Users run that
/// unoptimised, which is also why the busiest loops here use no adaptors.
type Product = Arc<[Expr]>;

fn compare(a: &[Expr], b: &[Expr]) -> Ordering {
    let mut at = 0;
    while at < a.len() && at < b.len() {
        match a[at].cmp(&b[at]) {
            Ordering::Equal => at += 1,
            unequal => return unequal,
        }
    }
    a.len().cmp(&b.len())
}

/// The product without the factors, if it has them all.
fn without(product: &[Expr], factors: &[Expr]) -> Option<Product> {
    if !factors.first().is_none_or(|first| product.contains(first)) {
        return None;
    }
    let mut left = product.to_vec();
    for factor in factors {
        left.remove(left.iter().position(|atom| atom == factor)?);
    }
    Some(left.into())
}

/// Past these, a product stays one atom, which bounds both the work and the coefficients.
const MOST_PRODUCT_TERMS: usize = 256;
const MOST_DEGREE: usize = 8;
const MOST_COEFFICIENT: i128 = 1 << 80;

impl Poly {
    pub fn constant(value: impl Into<i128>) -> Poly {
        Poly::scaled(Product::default(), value.into())
    }

    pub fn var(var: VarId) -> Poly {
        Poly::atom(Expr::new(ExprKind::Var(var), Scalar::Index, Loc::NONE))
    }

    fn atom(atom: Expr) -> Poly {
        Poly::scaled(Arc::new([atom]), 1)
    }

    /// `coefficient` times a sorted product of atoms.
    pub fn term(product: Vec<Expr>, coefficient: i128) -> Poly {
        Poly::scaled(product.into(), coefficient)
    }

    fn scaled(product: Product, coefficient: i128) -> Poly {
        Poly { terms: if coefficient == 0 { Vec::new() } else { vec![(product, coefficient)] } }
    }

    /// The polynomial of a scalar `Index` expression.
    pub fn of(expr: &Expr) -> Poly {
        debug_assert_eq!(expr.ty(), Scalar::Index.into());
        match expr.kind() {
            ExprKind::Int(value) => Poly::constant(*value),
            ExprKind::Unary(UnaryOp::Neg, operand) => -Poly::of(operand),
            ExprKind::Binary(BinaryOp::Add, left, right) => Poly::of(left) + Poly::of(right),
            ExprKind::Binary(BinaryOp::Sub, left, right) => Poly::of(left) - Poly::of(right),
            ExprKind::Binary(BinaryOp::Mul, left, right) => Poly::of(left) * Poly::of(right),
            _ => Poly::atom(expr.clone()),
        }
    }

    /// The canonical expression: equal polynomials give equal expressions.
    pub fn to_expr(&self) -> Expr {
        let mut terms: Vec<(&[Expr], i128)> = self.terms().collect();
        terms.sort_by_key(|(product, coefficient)| {
            (product.is_empty(), *coefficient < 0, std::cmp::Reverse(product.len()))
        });
        if terms.first().is_some_and(|(_, coefficient)| *coefficient < 0) && self.constant_term() > 0 {
            terms.rotate_right(1);
        }
        let scaled = |product: &[Expr], coefficient: i128| {
            let product = product.iter().cloned().reduce(Expr::mul).unwrap_or(Expr::index(1));
            Expr::int(Scalar::Index, coefficient) * product
        };
        let sum = terms.into_iter().fold(None, |sum: Option<Expr>, (product, coefficient)| {
            Some(match sum {
                None if coefficient == -1 => Expr::unary(UnaryOp::Neg, scaled(product, 1)),
                None => scaled(product, coefficient),
                Some(sum) if coefficient < 0 => sum - scaled(product, -coefficient),
                Some(sum) => sum + scaled(product, coefficient),
            })
        });
        sum.unwrap_or(Expr::index(0))
    }

    fn add_term(&mut self, product: Product, coefficient: i128) {
        let (terms, atoms) = (self.terms.as_mut_slice(), &*product);
        let (mut low, mut high) = (0, terms.len());
        while low < high {
            let middle = (low + high) / 2;
            match compare(&terms[middle].0, atoms) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal if terms[middle].1 == -coefficient => return drop(self.terms.remove(middle)),
                Ordering::Equal => return terms[middle].1 += coefficient,
            }
        }
        if coefficient != 0 {
            self.terms.insert(low, (product, coefficient));
        }
    }

    /// The terms after the constant one.
    fn varying(&self) -> &[(Product, i128)] {
        match self.terms.as_slice() {
            [(first, _), rest @ ..] if first.is_empty() => rest,
            all => all,
        }
    }

    /// The degree, and the largest magnitude of a coefficient.
    fn extent(&self) -> (usize, i128) {
        let (mut degree, mut largest) = (0, 0);
        for (product, coefficient) in &self.terms {
            (degree, largest) = (degree.max(product.len()), largest.max(coefficient.abs()));
        }
        (degree, largest)
    }

    fn times(mut self, factor: i128) -> Poly {
        for (_, coefficient) in &mut self.terms {
            *coefficient *= factor;
        }
        self
    }

    /// Each product of atoms with its coefficient; the constant term has the empty product.
    pub fn terms(&self) -> impl Iterator<Item = (&[Expr], i128)> {
        self.terms.iter().map(|(product, coefficient)| (&**product, *coefficient))
    }

    /// The atoms, with repeats.
    pub fn atoms(&self) -> impl Iterator<Item = &Expr> {
        self.varying().iter().flat_map(|(product, _)| product.iter())
    }

    pub fn degree(&self) -> usize {
        self.extent().0
    }

    pub fn constant_term(&self) -> i128 {
        match self.terms.as_slice() {
            [(first, constant), ..] if first.is_empty() => *constant,
            _ => 0,
        }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.varying().is_empty().then(|| self.constant_term())
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether no coefficient is larger than `limit` and every product was small enough to expand.
    pub fn is_within(&self, limit: i128) -> bool {
        self.extent().1 <= limit
            && !self.atoms().any(|atom| matches!(atom.kind(), ExprKind::Binary(BinaryOp::Mul, ..)))
    }

    /// Whether `var` occurs, inside an atom too.
    pub fn uses(&self, var: VarId) -> bool {
        self.atoms().any(|atom| atom.uses(var))
    }

    /// `(quotient, rest)` with `self == quotient * divisor + rest`, where `rest` has the terms
    /// that `divisor` does not divide. A divisor with several terms is matched by its highest.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let leading = divisor.terms().max_by_key(|(product, _)| product.len());
        let Some((factors, scale)) = leading else {
            return (Poly::default(), self.clone());
        };
        let (mut quotient, mut rest) = (Poly::default(), Poly::default());
        for term @ (product, coefficient) in &self.terms {
            match without(product, factors) {
                Some(left) if coefficient % scale == 0 => quotient.add_term(left, coefficient / scale),
                _ => rest.terms.push(term.clone()),
            }
        }
        if divisor.terms.len() > 1 {
            rest = self.clone() - quotient.clone() * divisor.clone();
        }
        (quotient, rest)
    }

    /// The quotient of [`Poly::divide`] by one atom.
    pub fn slope(&self, atom: &Expr) -> Poly {
        let mut slope = Poly::default();
        for (product, coefficient) in &self.terms {
            if let Some(left) = without(product, std::slice::from_ref(atom)) {
                slope.add_term(left, *coefficient);
            }
        }
        slope
    }

    /// `(slope, rest)` with `self == slope * var + rest`, if neither then uses `var`.
    pub fn linear_in(&self, var: VarId) -> Option<(Poly, Poly)> {
        let (slope, rest) = self.divide(&Poly::var(var));
        (!slope.uses(var) && !rest.uses(var)).then_some((slope, rest))
    }

    /// Replaces each atom for which `replace` has something.
    pub fn map_atoms(&self, replace: &mut dyn FnMut(&Expr) -> Option<Poly>) -> Poly {
        let mut sum = Poly::default();
        for (product, coefficient) in &self.terms {
            let (mut kept, mut replaced) = (Vec::new(), Vec::new());
            for atom in &**product {
                match replace(atom) {
                    Some(value) => replaced.push(value),
                    None => kept.push(atom),
                }
            }
            if replaced.is_empty() {
                sum.add_term(product.clone(), *coefficient);
                continue;
            }
            let kept = Poly::term(kept.into_iter().cloned().collect(), *coefficient);
            sum = sum + replaced.into_iter().fold(kept, Poly::mul);
        }
        sum
    }

    /// Replaces one atom where it stands as a factor.
    pub fn replace_atom(&self, atom: &Expr, value: &Poly) -> Poly {
        self.map_atoms(&mut |found| (found == atom).then(|| value.clone()))
    }

    /// `self - other`, if that is a constant.
    pub fn exceeds(&self, other: &Poly) -> Option<i128> {
        (self.varying() == other.varying()).then(|| self.constant_term() - other.constant_term())
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        common_factor(&self.terms)
    }

    /// A polynomial that is at least zero exactly where this one is, with no common factor.
    pub fn tightened(mut self) -> Poly {
        let factor = common_factor(self.varying());
        if factor > 1 {
            self.terms.retain_mut(|(_, coefficient)| {
                *coefficient = coefficient.div_euclid(factor);
                *coefficient != 0
            });
        }
        self
    }

    /// The two whose minimum this is: `a + c` and `b + c` for `min(a, b) + c`, and likewise for `c - max(a, b)`.
    pub fn sides(&self) -> Option<[Poly; 2]> {
        self.terms().find_map(|(product, coefficient)| {
            let [atom] = product else { return None };
            let ExprKind::Binary(op, left, right) = atom.kind() else { return None };
            let rest = self.clone() - Poly::term(product.to_vec(), coefficient);
            (*op == if coefficient > 0 { BinaryOp::Min } else { BinaryOp::Max })
                .then(|| [left, right].map(|side| rest.clone() + Poly::of(side) * coefficient))
        })
    }

    /// Replaces `var`, inside atoms too.
    pub fn substitute(&self, var: VarId, value: &Poly) -> Poly {
        self.map_atoms(&mut |atom| match atom.as_var() {
            Some(found) => (found == var).then(|| value.clone()),
            None => atom.uses(var).then(|| Poly::of(&canonical(&atom.substitute(var, &value.to_expr())))),
        })
    }
}

fn common_factor(terms: &[(Product, i128)]) -> i128 {
    terms.iter().fold(0, |factor, (_, coefficient)| gcd(factor, *coefficient))
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// What is at least zero exactly where `left op right` has the value `holds`, given `right - left`.
pub fn slack(op: BinaryOp, holds: bool, gap: Poly) -> Option<Poly> {
    match (op, holds) {
        (BinaryOp::Lt, true) => Some(gap - 1),
        (BinaryOp::Le, true) => Some(gap),
        (BinaryOp::Lt, false) => Some(-gap),
        (BinaryOp::Le, false) => Some(-gap - 1),
        _ => None,
    }
}

/// `expr` with all its scalar `Index` arithmetic in canonical form.
pub fn canonical(expr: &Expr) -> Expr {
    if expr.ty() != Scalar::Index.into() {
        return expr.map_operands(&mut canonical);
    }
    let mut tidy = |atom: &Expr| {
        let new = atom.map_operands(&mut canonical);
        (!new.is_same(atom)).then(|| Poly::of(&new))
    };
    Poly::of(expr).map_atoms(&mut tidy).to_expr()
}

impl Add for Poly {
    type Output = Poly;
    fn add(mut self, other: Poly) -> Poly {
        for (product, coefficient) in other.terms {
            self.add_term(product, coefficient);
        }
        self
    }
}

impl Neg for Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        self.times(-1)
    }
}

impl Sub for Poly {
    type Output = Poly;
    fn sub(self, other: Poly) -> Poly {
        self.add(other.neg())
    }
}

impl Mul for Poly {
    type Output = Poly;
    fn mul(self, other: Poly) -> Poly {
        let ((degree, largest), (other_degree, other_largest)) = (self.extent(), other.extent());
        if self.terms.len() * other.terms.len()
            > MOST_PRODUCT_TERMS.max(self.terms.len()).max(other.terms.len())
            || degree + other_degree > MOST_DEGREE
            || largest.saturating_mul(other_largest) > MOST_COEFFICIENT
        {
            let product = ExprKind::Binary(BinaryOp::Mul, self.to_expr(), other.to_expr());
            return Poly::atom(Expr::new(product, Scalar::Index, Loc::NONE));
        }
        match (degree, other_degree) {
            _ if self.is_zero() || other.is_zero() => return Poly::default(),
            (0, _) => return other.times(self.constant_term()),
            (_, 0) => return self.times(other.constant_term()),
            _ => {}
        }
        let mut sum = Poly::default();
        for (left, a) in &self.terms {
            for (right, b) in &other.terms {
                let product = match (&**left, &**right) {
                    ([], _) => right.clone(),
                    (_, []) => left.clone(),
                    (left, right) => {
                        let mut both = [left, right].concat();
                        both.sort();
                        both.into()
                    }
                };
                sum.add_term(product, a * b);
            }
        }
        sum
    }
}

macro_rules! with_constants {
    ($($name:ident $method:ident),*) => {$(
        impl $name<i128> for Poly {
            type Output = Poly;
            fn $method(self, constant: i128) -> Poly {
                self.$method(Poly::constant(constant))
            }
        }
    )*};
}

with_constants!(Add add, Sub sub, Mul mul);
