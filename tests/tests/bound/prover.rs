//! What the prover claims of random loop nests, against running them.

use locality_cli::harness::Random;
use locality_core::analysis::facts::Facts;
use locality_core::analysis::poly::Poly;
use locality_core::ir::{Binding, Expr, ExprKind, For, Program, Scalar, VarId};
use locality_core::ir::{CType, Param, ParamKind};
use locality_tests::setting;

type Values = [(VarId, i128)];

struct Nest {
    program: Program,
    params: Vec<VarId>,
    /// Each loop, with a condition that guards its body.
    levels: Vec<(For, Expr)>,
    goal: Expr,
}

fn expression(random: &mut Random, atoms: &[Expr], depth: u32) -> Expr {
    if depth == 0 {
        let constant = Expr::index(random.below(7) as i64 - 2);
        return atoms.get(random.below(atoms.len() + 1)).cloned().unwrap_or(constant);
    }
    let [a, b] =
        [depth - 1, random.below(depth as usize) as u32].map(|depth| expression(random, atoms, depth));
    let divisor = Expr::index(2 + random.below(3) as i64);
    match random.below(12) {
        0..4 => a + b,
        4..6 => a - b,
        6 => a * b,
        7 => a.lesser(b),
        8 => a.greater(b),
        9 => a.floor_div(divisor),
        10 => a.floor_mod(divisor),
        _ => Expr::select(a.clone().less(b.clone()), b - a.clone(), a),
    }
}

fn nest(random: &mut Random) -> Nest {
    let mut program = Program::default();
    let params: Vec<VarId> = ["n", "m"].map(|name| program.new_var(name, Scalar::I32)).into();
    for var in &params {
        let kind = ParamKind::Value(CType::Scalar(Scalar::I32));
        program.params.push((Param { name: program[*var].name.clone(), kind }, Binding::Var(*var)));
    }
    let mut atoms: Vec<Expr> = params.iter().map(|var| program.read(*var).cast(Scalar::Index)).collect();
    let mut levels = Vec::new();
    for name in ["i", "j"] {
        let var = program.new_var(name, Scalar::Index);
        let mut counted =
            For::new(var, expression(random, &atoms, 0), expression(random, &atoms, 1), Vec::new());
        counted.step = random.pick(&[1, 1, 2, 3]);
        atoms.push(program.read(var));
        let guard = expression(random, &atoms, 1).less(expression(random, &atoms, 0));
        levels.push((counted, if random.below(2) == 0 { guard } else { Expr::bool(true) }));
    }
    Nest { goal: expression(random, &atoms, 3), program, params, levels }
}

fn evaluate(expr: &Expr, values: &Values) -> i128 {
    let folded = expr.rewrite(&mut |part| match part.kind() {
        ExprKind::Var(var) => {
            values.iter().find(|(own, _)| own == var).map(|(_, value)| Expr::int(part.scalar(), *value))
        }
        _ => None,
    });
    folded.as_int().unwrap_or_else(|| panic!("{folded:?} is not constant"))
}

fn each_iteration(levels: &[(For, Expr)], values: &Values, visit: &mut dyn FnMut(&Values)) {
    let Some(((counted, guard), inner)) = levels.split_first() else { return visit(values) };
    for value in
        (evaluate(&counted.start, values)..evaluate(&counted.end, values)).step_by(counted.step as usize)
    {
        let values = [values, &[(counted.var, value)]].concat();
        if evaluate(guard, &values) != 0 {
            each_iteration(inner, &values, visit);
        }
    }
}

#[test]
fn sufficient_conditions_suffice_and_simplified_values_are_equal() {
    let (mut held, nests) = (0, setting("NESTS", 300));
    for seed in 0..nests {
        let Nest { program, params, levels, goal } = nest(&mut Random::new(seed));
        let mut facts = Facts::at_entry(&program);
        for (counted, guard) in &levels {
            facts.enter(counted);
            facts.assume(guard);
        }
        let (condition, simple) = (facts.sufficient(&Poly::of(&goal)), facts.simplify(&goal));
        for (n, m) in [(0, 1), (1, 1), (3, -2), (-1, 4), (2, 5), (6, 3), (7, 7)] {
            let arguments = [(params[0], n), (params[1], m)];
            let holds = condition.as_ref().is_some_and(|condition| evaluate(condition, &arguments) != 0);
            each_iteration(&levels, &arguments, &mut |values| {
                let value = evaluate(&goal, values);
                assert_eq!(
                    evaluate(&simple, values),
                    value,
                    "seed {seed}: {} at {values:?}",
                    program.show(&goal)
                );
                assert!(
                    !holds || value >= 0,
                    "seed {seed}: {} is {value} at {values:?}",
                    program.show(&goal)
                );
                held += u64::from(holds);
            });
        }
    }
    assert!(held > nests, "the conditions held in only {held} iterations");
}

#[test]
fn proofs_stop_once_their_shared_budget_is_spent() {
    let mut program = Program::default();
    let [i, j] = ["i", "j"].map(|name| program.new_var(name, Scalar::Index));
    let mut facts = Facts::default().within_budget(200);
    facts.enter(&For::new(i, Expr::index(0), Expr::index(9), Vec::new()));
    facts.enter(&For::new(j, program.read(i), Expr::index(9), Vec::new()));
    let goal = Poly::var(i) + Poly::var(j);
    let proved = (0..200).take_while(|_| facts.clone().proves(&goal)).count();
    assert!((1..200).contains(&proved) && facts.is_spent(), "{proved} proofs");
}
