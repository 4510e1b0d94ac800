//! The C that is taken, and the messages about C that is not.

use std::collections::BTreeSet;

use locality_core::diagnostic::{Located, Result};
use locality_core::ir::{Program, Stmt, assigned_vars, walk_stmts};
use locality_core::pipeline::{front_end, on_deep_stack, rewrite};
use locality_core::request::{Kernel, Target};
use locality_tests::harness::Random;
use locality_tests::setting;

#[test]
fn cases() {
    locality_tests::run_cases("c");
}

/// The function `f` of text that needs no preprocessor.
fn kernel(text: &str) -> Kernel {
    Kernel { function: Located::nowhere("f".to_owned()), sources: vec![text.to_owned()], ..Kernel::default() }
}

fn lowered(text: &str) -> Result<Program> {
    on_deep_stack(|| Ok(front_end(&kernel(text), &Target::default())?.0))
}

#[test]
fn line_markers_place_messages_in_the_users_file() {
    let text = "# 1 \"a.c\"\n# 1 \"/usr/include/h.h\" 1 3 4\n@ not C ;\n# 2 \"a.c\" 2\n\
                # 1 \"my \\\"caf\\303\\251\\\".h\" 1\n\nint f(void) {\n# 7 \"my \\\"caf\\303\\251\\\".h\" 3 4\n\
                #pragma omp simd\nreturn x; }";
    let location = lowered(text).unwrap_err().remove(0).location;
    assert_eq!((&*location.file, location.line), ("my \"café\".h", 8));
}

#[test]
fn deep_nesting_is_taken_up_to_a_limit() {
    let forms = [
        ("(", ")"),
        ("(int)(", ")"),
        ("-(", ")"),
        ("g(", ")"),
        ("x[", "]"),
        ("(n = ", ")"),
        ("(n ? 1 : ", ")"),
        ("sizeof(", ")"),
        ("pow(", ", 2)"),
        ("({ ", "; })"),
        ("(int){", "}"),
        ("(__typeof__(", "))1"),
    ];
    for (open, close) in forms {
        let nest = |depth| {
            let value = format!("{}n{}", open.repeat(depth), close.repeat(depth));
            lowered(&format!("int g(int n) {{ return n; }} int f(int *x, int n) {{ return {value}; }}"))
        };
        assert!(nest(120).is_ok(), "{open}");
        assert_eq!(nest(300).unwrap_err()[0].message, "brackets are nested more than 256 deep");
    }
    for link in ["n + ", "- ", "n = ", "if (n) ", "if (n) n++; else "] {
        let chain = |length| lowered(&format!("void f(int n) {{ {}n; }}", link.repeat(length)));
        assert!(chain(1000).is_ok(), "{link}");
        assert_eq!(chain(20_001).unwrap_err()[0].message, "one statement is longer than 20000 tokens");
    }
}

#[test]
fn the_longest_chains_fit_the_stack() {
    for (link, tokens) in [("- ", 1), ("n = ", 2), ("n ? n : ", 4)] {
        let text = format!("void f(int *x, int n) {{ x[1] = {}n; }}", link.repeat(19_980 / tokens));
        assert!(rewrite(&kernel(&text), &Target::default()).is_ok(), "{link}");
    }
}

#[test]
fn side_effects_need_no_temporaries() {
    let program =
        lowered("void f(char *d, char *s, int n) { while (n--) *d++ = n > 0 && *s ? *s : 0, *d = *s++; }");
    let program = program.unwrap();
    let names: BTreeSet<&str> =
        assigned_vars(program.body()).iter().map(|var| &*program[*var].name).collect();
    assert_eq!(names, ["d", "n", "s"].into());
}

#[test]
fn a_format_is_matched_with_its_values() {
    let program =
        lowered("void f(long n, char c) { fprintf(stderr, \"%s: %5d %zu %.*f%%\\n\", \"5%\", n, c, 2, n); }");
    let (program, mut heads) = (program.unwrap(), Vec::new());
    walk_stmts(program.body(), &mut |stmt| heads.push(program.show_head(stmt)));
    assert_eq!(heads, ["print \"5%%: %5d %llu %.*f%%\\n\" n, c, 2, f64(n)"]);
}

#[test]
fn a_no_break_space_parts_words() {
    assert!(lowered("void\u{a0}f(int\\U000000a0n) {}").is_ok());
}

#[test]
fn a_large_switch_is_not_deep() {
    let arms: String = (0..500).map(|case| format!("case {case}: x[{case}] = n; break;")).collect();
    let program = lowered(&format!("void f(int *x, int n) {{ switch (n) {{ {arms} }} }}")).unwrap();
    assert!(!program.show_block(program.body()).contains("      "));
}

/// Later stages take time for each level of nesting, and for each loop many times over.
#[test]
fn jumps_that_cross_are_not_deep() {
    fn depth(block: &[Stmt]) -> usize {
        block.iter().flat_map(Stmt::blocks).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
    }
    const LABELS: usize = 200;
    let forms: [fn(usize) -> String; 4] = [
        |k| format!("l{k}: if (*x++) goto l{};", (7 * k + 3) % LABELS),
        |k| format!("l{k}: if (*x++) goto l{};", LABELS.min(k + 5)),
        |k| format!("if (*x++) {{ l{k}: if (*x++) goto l{}; }}", (7 * k + 3) % LABELS),
        |k| format!("case {k}: {{ int t = *x++; x[t] = t; }}"),
    ];
    for form in forms {
        let body: String = (0..LABELS).map(form).collect();
        let program =
            lowered(&format!("void f(int *x, int n) {{ switch (n) {{ default: {body} }} l{LABELS}:; }}"));
        assert!(depth(program.unwrap().body()) < 30, "{}", form(0));
    }
}

/// Damaged C and damaged line markers give a program or a message, and never a panic.
#[test]
fn damaged_text_never_panics() {
    const WHOLE: &str = "# 1 \"a.c\"\n# 1 \"/s.h\" 1 3 4\ntypedef unsigned long size_t ; \n# 2 \"a.c\" 2\n\
        #pragma pack ( ) \n enum e { A , B = 3 } ; typedef struct s { int a [ 2 ] ; union { float x ; } ; } t ; \
        typedef int v __attribute__ ( ( vector_size ( 16 ) ) ) ; \
        static const t k [ ] = { { { 1 , B } , 0x1p-3 } , [ 2 ] . x = 'a' } ; static int g ( a ) t * a ; { return a -> x ; } \
        int f ( float * p , size_t n , double m [ n ] [ n ] ) { t c = k [ 1 ] ; v w = { 1 } ; float _Complex z = 2.0i ; \
        l : switch ( n ) { case A : while ( n -- ) * p ++ = g ( & c ) ? sizeof m [ 0 ] : \"s\\n\" [ 1 ] ; \
        default : p = malloc ( 4 ) ; if ( __real__ ( z * z ) < sqrt ( w [ n ] ) ) goto l ; } return ( { n ; } ) ; }";
    const DAMAGE: &str =
        "\n#|\n# 4294967295 \"|\n# 0 \"\" 1 3\n|\"|'|\\|é|\0|{|}|(|)|;|void|0|-1|1e|4000000000|long|...|[ ]";
    lowered(WHOLE).unwrap();
    let words: Vec<&str> = WHOLE.split(' ').collect();
    let pieces: Vec<&str> = DAMAGE.split('|').chain(words.iter().copied()).collect();
    let mut random = Random::new(setting("LOCALITY_SEED", 1));
    let mut refused = 0;
    let rounds = setting("LOCALITY_FUZZ", 1000);
    for _ in 0..rounds {
        let mut text = words.clone();
        for _ in 0..=random.below(2) {
            let at = random.below(text.len());
            let end = text.len().min(at + random.pick(&[0, 1, 1, 1, 2, 3]));
            text.splice(at..end, (random.below(4) > 0).then(|| random.pick(&pieces)));
        }
        let text = text.join(" ");
        let outcome = std::panic::catch_unwind(|| lowered(&text)).unwrap_or_else(|_| panic!("on\n{text}"));
        refused += u64::from(outcome.is_err_and(|errors| !errors[0].message.is_empty()));
    }
    assert!(rounds / 2 < refused && refused < rounds, "{refused} of {rounds} were refused");
}
