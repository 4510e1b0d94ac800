fn main() -> Result<(), locality_build::Error> {
    locality_build::build("kernels.yaml");
    locality_build::Builder::new("second/kernels.yaml").name("second").define("GAIN", "100").try_build()
}
