//! The interpreter and the verifier of the IR.

use locality_core::analysis::interpret::{Arguments, Datum, Number, Stop, run, trace};
use locality_core::analysis::verify::verify;
use locality_core::ir::FaultKind;
use locality_core::ir::{BufferId, Expr, Label, Loc, Program, Scalar, Stmt, StmtKind};
use locality_core::pipeline::front_end;
use locality_tests::{Snippet, built};

fn normalised(c: &str) -> Program {
    let project = built(Snippet::kernel(c, "f", "{}").project());
    built(front_end(&built(project.preprocess(&project.manifest.kernels[0])), &project.target)).0
}

/// The result of a function of `n`.
fn result(body: &str, n: i64) -> Result<i128, Stop> {
    let program = normalised(&format!("#include <stdlib.h>\nlong long f(int n) {{ {body} }}"));
    Ok(run(&program, &mut Arguments::by_name(&program, |_| Some(n)), 10_000, &mut ())?[0].as_int())
}

#[test]
fn it_computes_what_c_does() {
    assert_eq!(result("return n < 2 ? n : f(n - 1) + f(n - 2);", 10), Ok(55));
    assert_eq!(
        result("return (unsigned char)(n * 100) + (1u << 33) + n / -2 + (int)1e30f;", 3),
        Ok(44 + 2 - 1 + 0x7fff_ffff)
    );
    assert_eq!(result("union { double d; int half[2]; } u = {n}; return u.half[1];", 2), Ok(0x4000_0000));
    assert_eq!(
        result("float sum = 1e8f; for (int i = 0; i < n; i++) sum += 1; return sum;", 5),
        Ok(100_000_000)
    );
}

#[test]
fn it_stops_at_a_fault_or_at_its_budget() {
    let fault = |body: &str, n| match result(body, n) {
        Err(Stop::Fault(kind, _)) => Some(kind),
        Err(Stop::Outside(_)) => Some(FaultKind::OutOfBounds),
        _ => None,
    };
    assert_eq!(fault("int a[4] = {0}; return a[n];", 4), Some(FaultKind::OutOfBounds));
    assert_eq!(fault("int *a = malloc(8); free(a); return a[n];", 0), Some(FaultKind::OutOfBounds));
    assert_eq!(fault("return 1 / n;", 0), Some(FaultKind::Division));
    assert_eq!(result("while (n) {} return 0;", 1), Err(Stop::TooLong));
}

#[test]
fn a_trace_has_the_data_of_each_instance() {
    let program = normalised("void f(int *x) { for (int i = 1; i < 3; i++) x[i] += x[i - 1]; }");
    let x = BufferId(0);
    let mut arguments =
        Arguments { slices: [(x, [1, 2, 3].map(Number::Int).into())].into(), ..Arguments::default() };
    let instances = trace(&program, &mut arguments, 100).unwrap();
    let last = instances.iter().rfind(|it| matches!(it.stmt.kind, StmtKind::Store { .. })).unwrap();
    assert_eq!((last.loops[0].value, &last.writes[..]), (1, &[Datum::Element(x, 2)][..]));
    assert!(last.reads.contains(&Datum::Element(x, 1)));
    assert_eq!(arguments.slices[&x], [1, 3, 6].map(Number::Int));
}

#[test]
fn the_verifier_finds_broken_invariants() {
    let mut program = normalised("void f(float *x) { x[0] = 1; }");
    assert!(verify(&program).is_empty());
    let (var, zero) = (program.new_var("v", Scalar::F32), Expr::zero(Scalar::I64));
    let broken = [
        (Stmt::store(BufferId(0), zero.clone(), program.read(var), Loc::NONE), "read before it is assigned"),
        (Stmt::store(BufferId(0), zero.clone(), zero.clone(), Loc::NONE), "not of its buffer's type"),
        (Stmt::assign(var, zero, Loc::NONE), "changes a type"),
        (StmtKind::Exit(Label(9)).at(Loc::NONE), "outside its block"),
    ];
    for (stmt, fault) in broken {
        *program.body_mut() = vec![stmt];
        assert!(verify(&program)[0].contains(fault), "{fault}");
    }
}
