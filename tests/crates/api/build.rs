fn main() -> Result<(), locality_build::Error> {
    locality_build::build("kernels.yaml");
    let second = locality_build::Builder::new("second/kernels.yaml").name("second");
    second.include_dir("second/include").define("GAIN", "100").try_build()
}
