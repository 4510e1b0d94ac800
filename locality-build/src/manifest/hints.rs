//! Help for a manifest whose words are right and whose shape is not.

use super::KEYS;
use super::kernel::{KERNEL_KEYS, VARIANT_KEYS};
use super::transform::TRANSFORMS;
use locality_core::request::Step;

/// Where a key belongs that stands at another level.
pub fn home_of(key: &str) -> Option<String> {
    let home = if KEYS.contains(&key) && !KERNEL_KEYS.contains(&key) {
        "at the top level, with no indentation"
    } else if KERNEL_KEYS.contains(&key) {
        "to a kernel, under its name"
    } else if VARIANT_KEYS.contains(&key) {
        "to a variant, under its name in `variants:`"
    } else if super::handle::HANDLE_KEYS.contains(&key) {
        "to a handle, under its name in `handles:`"
    } else if TRANSFORMS.iter().any(|(name, _)| *name == key) {
        "in the list under a variant's `transforms:`"
    } else if Step::KEYS.contains(&key) {
        "in the list under a variant's `loops:`"
    } else {
        return None;
    };
    Some(format!("`{key}` belongs {home}"))
}

/// A key with a value of the right shape.
pub fn example_of(key: &str) -> Option<&'static str> {
    Some(match key {
        "kernels" => "kernels: {blur: {source: blur.c}}",
        "handles" => "handles: {Filter: {source: filter.c, new: filter_create}}",
        "new" => "new: filter_create",
        "methods" => "methods: {process: {function: filter_process}}",
        "function" => "process: {function: filter_process}",
        "source" => "blur: {source: blur.c}",
        "variants" => "variants: {blur_fast: {}}",
        "transforms" => "blur_strided: {transforms: [stride: src]}",
        "defines" => "defines: {TAPS: 3}",
        "sizes" => "sizes: {n: 64}",
        "fixed" => "fixed: {radius: 2}",
        "l1" => "machine: {l1: 32K}",
        "buffers" => "stride: {buffers: [src, dst], value: 3}",
        "to" => "convert: {buffers: src, to: u8}",
        "read" => "map: {buffers: src, read: \"src[2 * i]\"}",
        _ => return None,
    })
}
