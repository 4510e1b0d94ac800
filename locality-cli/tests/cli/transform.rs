//! `locality transform`, on the examples of appendix A.4 of Hess's thesis.

use std::process::Command;

use crate::Folder;

const SOURCE: &str = "#include <stddef.h>

void f(const double* const input, double * output, size_t width, size_t height, const double new_max)
{
    double max = 0;
    for (size_t i = 0; i < width * height; i++)
        if (input[i] > max) max = input[i];
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) output[x + y * width] = input[x + y * width] * new_max / max;
}
";

const OWN: &str =
    "const double* const input, double * output, size_t width, size_t height, const double new_max";

/// Runs `commands`, the last of which writes `f_prime` to `out.c`. It must have the parameters
/// `added`; called on a 2 by 2 image of 1 to 8 with `arguments`, it must give `expected`.
#[track_caller]
fn example(commands: &[&str], added: &str, arguments: &str, expected: &str) {
    let folder = Folder::new(&[("in.c", SOURCE)]);
    commands.iter().for_each(|command| _ = folder.run(&format!("transform {command}")).ok());
    let c = folder.read("out.c");
    let unspaced = |text: &str| text.replace([' ', '\n'], "");
    let head = unspaced(&format!("void f_prime({OWN}, {added})"));
    assert!(c.starts_with(SOURCE) && unspaced(&c).contains(&head), "{c}");
    let main = format!(
        "#include <stdio.h>\n#include \"out.c\"\nint main(void) {{
            double in[] = {{1, 2, 3, 4, 5, 6, 7, 8}}, out[8] = {{0}};
            f_prime(in, out, 2, 2, {arguments});
            for (int i = 0; i < 8; i++) printf(\"%g \", out[i]);
        }}"
    );
    folder.write("main.c", &main);
    folder.run_other(Command::new("cc"), "-std=c99 -pedantic -Wall -Wextra -Werror main.c -o main").ok();
    assert_eq!(folder.run_other(Command::new(folder.path("main")), "").ok().trim(), expected);
}

#[test]
fn a_prescale() {
    let command = "-t prescale -f f -p f_prime -o input in.c out.c";
    example(&[command], "const double prescale_input_0", "8, 0.5", "2 4 6 8 0 0 0 0");
}

#[test]
fn one_stride_for_two_parameters() {
    let command = "-t stride -f f -o input,output in.c out.c";
    example(&[command], "const int stride_input_output_0", "14, 2", "2 0 6 0 10 0 14 0");
}

#[test]
fn a_stride_for_each_parameter() {
    let added = "const int stride_input_0, const int stride_output_0";
    example(&["-t stride -f f -o input;output in.c out.c"], added, "14, 2, 1", "2 6 10 14 0 0 0 0");
}

#[test]
fn results_are_fed_back_in() {
    let commands = [
        "-t permute -f f -p f1 -o input in.c 1.c",
        "-t prescale -f f1 -p f2 -o input 1.c 2.c",
        "-t postscale_vector -f f2 -p f_prime -o output 2.c out.c",
    ];
    let added =
        "const int *perm_input_0, const double prescale_input_0, const double *postscale_vec_output_0";
    example(
        &commands,
        added,
        "8, (int[]){3, 0, 2, 1}, 2, (double[]){1, 10, 100, 1000}",
        "8 20 600 4000 0 0 0 0",
    );
}

#[test]
fn a_transformation_is_applied_twice() {
    let commands =
        ["-t stride -f f -p g -o output in.c 1.c", "-t stride -f g -p f_prime -o output 1.c out.c"];
    example(&commands, "const int stride_output_0, const int stride_output_1", "4, 1, 2", "1 0 2 0 3 0 4 0");
}

#[test]
fn blocks_and_rows() {
    let added = "const int block_size_input_0, const int block_stride_input_0";
    example(&["-t blockstride -f f -o input in.c out.c"], added, "7, 3, 6", "1 2 3 7 0 0 0 0");
    let command = "-t 2Dblockstride -f f -o input,output in.c out.c";
    example(&[command], "const int block_stride_input_output_0", "7, 5", "1 2 0 0 0 6 7 0");
}

#[test]
fn a_file_is_replaced_only_on_request_and_only_by_a_good_one() {
    let c = "void g(void) {}\nvoid f(float *x, int n) { while (--n > 0) x[n - 1] += x[n]; }\n";
    let folder = Folder::new(&[("in.c", c)]);
    folder.run("transform -t stride -f f -o x in.c out.c").ok();
    let first = folder.read("out.c");
    for (arguments, message) in [
        ("-t permute -f f -o x", "`-y` overwrites it"),
        ("-y -t stride -f f -o xx", "did you mean `x`?"),
        ("-y -t stride -f ff -o x", "did you mean `f`?"),
        ("-y -t stride -f f -p g -o x", "give another with `-p`"),
        ("-y -t postscale -f f -o x", "`x` would have to be copied"),
    ] {
        folder.run(&format!("transform {arguments} in.c out.c")).fails(1, message);
        assert_eq!(folder.read("out.c"), first);
    }
    folder.run("transform -y -t permute -f f -o x in.c out.c").ok();
    assert!(folder.read("out.c").contains("perm_x_0"));
}
