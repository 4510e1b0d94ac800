fn main() -> std::process::ExitCode {
    locality_cli::main()
}
