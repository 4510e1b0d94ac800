fn main() {
    locality_build::build("kernels.yaml");
}
