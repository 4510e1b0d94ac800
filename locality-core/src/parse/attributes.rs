//! The attributes of gcc and clang, by what they do to a result.

use super::tokens::{Token, after_group, text_at};

/// What an attribute or a pragma does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It changes a type, and `lower` reads it.
    OnType,
    /// It leaves the result of a valid program alone, or bears only on how names are linked.
    None,
    /// It lets the compiler give floating-point arithmetic other results than C states.
    OnFloats,
    /// It changes a meaning in a way that is not supported.
    Unsupported,
    Unknown,
}

const ON_TYPE: &str = "aligned ext_vector_type gcc_struct mode ms_struct packed vector_size";

const UNSUPPORTED: &str = "\
    address_space align arm_sve_vector_bits blocks cleanup copy cpu_dispatch cpu_specific enable_if hardbool \
    ifunc interrupt loader_uninitialized matrix_type naked neon_polyvector_type neon_vector_type noinit \
    pass_dynamic_object_size pass_object_size persistent randomize_layout riscv_rvv_vector_bits \
    scalar_storage_order target_version overflow_behavior";

const WITHOUT_EFFECT: &str = "\
    abi_tag access acquire_capability acquire_handle acquire_shared_capability alias align_value alloc_align \
    alloc_size allocating always_inline analyzer_noreturn annotate argument_with_type_tag artificial \
    assert_capability assume assume_aligned availability blocking btf_decl_tag btf_type_tag callback capability \
    cdecl cf_check cfi_canonical_jump_table code_align code_seg cold common const constructor convergent \
    counted_by counted_by_or_null deprecated designated_init destructor diagnose_as_builtin diagnose_if \
    disable_sanitizer_instrumentation disable_tail_calls dllexport dllimport enforce_tcb enum_extensibility error \
    exclusive_locks_required expected_throw export_name external_source_symbol externally_visible fallthrough \
    fastcall fd_arg fd_arg_read fd_arg_write fentry_name fentry_section flag_enum flatten force_align_arg_pointer \
    format format_arg format_matches function_return gnu_inline guarded_by hot import_module import_name \
    indirect_branch indirect_return internal_linkage leaf lifetimebound likely lockable locks_excluded long_call \
    malloc may_alias maybe_undef maybe_unused min_vector_width minsize ms_abi ms_hook_prologue musttail \
    no_address_safety_analysis no_builtin no_caller_saved_registers no_callee_saved_registers no_icf \
    no_instrument_function no_profile_instrument_function no_randomize_layout no_reorder no_sanitize \
    no_sanitize_address no_sanitize_coverage no_sanitize_memory no_sanitize_thread no_sanitize_undefined \
    no_speculative_load_hardening no_split_stack no_stack_limit no_stack_protector no_thread_safety_analysis noalias \
    nocf_check noclone nocommon nodebug noderef nodirect_extern_access nodiscard noduplicate noescape noinline noipa \
    nomerge nonallocating nonblocking nonnull nonnull_if_nonzero nonstring noplt noreturn Noreturn not_tail_called \
    nothrow null_terminated_string_arg optnone ownership_holds ownership_returns ownership_takes \
    patchable_function_entry pcs pointer_with_type_tag preserve_all preserve_most preserve_none pt_guarded_by pure \
    regcall regparm release_capability reproducible requires_capability restrict retain returns_nonnull \
    returns_twice section selectany sentinel shared short_call simd sized_by sized_by_or_null \
    speculative_load_hardening sseregparm stack_protect stdcall strict_flex_array strub suppress swift_name symver \
    sysv_abi tainted_args target_clones thiscall tls_model transparent_union try_acquire_capability \
    type_tag_for_datatype unavailable uninitialized unlikely unsafe_buffer_usage unsequenced unused used vectorcall \
    visibility warn_if_not_aligned warn_unused warn_unused_result warning weak weak_import weakref \
    zero_call_used_regs";

/// Parts of the options of `optimize` and `target` that change floating-point results.
const LOOSE_OPTIONS: [&str; 13] = [
    "fast",
    "unsafe-math",
    "associative-math",
    "reciprocal-math",
    "finite-math",
    "signed-zeros",
    "fp-contract",
    "cx-",
    "single-precision-constant",
    "excess-precision",
    "math-errno",
    "387",
    "recip",
];

#[derive(Clone, Copy)]
pub struct Attribute<'t, 'a> {
    pub token: Token<'a>,
    /// With their brackets.
    pub arguments: &'t [Token<'a>],
}

impl<'a> Attribute<'_, 'a> {
    pub fn name(&self) -> &'a str {
        self.token.text.trim_matches('_')
    }

    pub fn effect(&self) -> Effect {
        let is_in = |names: &str| names.split(' ').any(|name| name == self.name());
        match self.name() {
            "optimize" | "target" => effect_of_options(self.arguments),
            _ if is_in(ON_TYPE) => Effect::OnType,
            _ if is_in(UNSUPPORTED) => Effect::Unsupported,
            _ if is_in(WITHOUT_EFFECT) => Effect::None,
            _ => Effect::Unknown,
        }
    }

    /// The string that names what `alias` or `weakref` stands for.
    pub fn aliased(&self) -> Option<Token<'a>> {
        let name = self.arguments.get(1).filter(|_| matches!(self.name(), "alias" | "weakref"))?;
        name.text.starts_with('"').then_some(*name)
    }
}

/// Of the strings that `optimize` or `target` takes, as an attribute or a pragma.
pub fn effect_of_options(strings: &[Token]) -> Effect {
    let options =
        || strings.iter().flat_map(|string| string.text.trim_matches('"').split(',')).map(str::trim);
    let is_loose = |option: &str| {
        let is_off = option.contains("no-") || option.ends_with("=off") || option.ends_with("=standard");
        // Two of them are on until they are turned off.
        let is_strict = option.ends_with("signed-zeros") || option.ends_with("math-errno");
        LOOSE_OPTIONS.iter().any(|part| option.contains(part)) && is_off == is_strict
    };
    match () {
        _ if options().any(|option| option.contains("pack-struct") || option.contains("short-enums")) => {
            Effect::Unsupported
        }
        _ if options().any(is_loose) => Effect::OnFloats,
        _ => Effect::None,
    }
}

pub fn starts_attributes(word: &str) -> bool {
    matches!(word, "__attribute__" | "__attribute" | "__declspec")
}

/// The attributes in the brackets that follow `__attribute__` or `__declspec`.
pub fn listed<'t, 'a>(group: &'t [Token<'a>]) -> Vec<Attribute<'t, 'a>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(&token) = group.get(at) {
        at += 1;
        // C23 puts `gnu::` or the like before a name.
        if token.is_word && text_at(group, at) != ":" {
            let end = if text_at(group, at) == "(" { after_group(group, at) } else { at };
            found.push(Attribute { token, arguments: &group[at..end] });
            at = end;
        }
    }
    found
}

/// Every attribute among these tokens.
pub fn attributes<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = Attribute<'t, 'a>> {
    let starts = (0..tokens.len()).filter(|at| starts_attributes(tokens[*at].text));
    starts.flat_map(|at| listed(&tokens[at + 1..after_group(tokens, at + 1)]))
}
