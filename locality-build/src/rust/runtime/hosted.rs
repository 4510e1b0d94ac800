//! What `std` tells of the machine.

/// The name of the highest instruction set that may be used, or any other text.
pub(super) fn limit() -> std::string::String {
    std::env::var("LOCALITY_ISA").unwrap_or_default()
}
