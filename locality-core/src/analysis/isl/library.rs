//! The functions of the system's isl, opened when first needed.

use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::sync::OnceLock;

use libloading::Library;

/// Any of isl's objects.
pub(super) type Raw = *mut c_void;

/// Releases 0.23 and later share one ABI.
const FILE_NAMES: [&str; 4] = [
    "libisl.so.23",
    "libisl.23.dylib",
    "/opt/homebrew/lib/libisl.23.dylib",
    "/usr/local/lib/libisl.23.dylib",
];

macro_rules! functions {
    ($($name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Functions {
            $(pub $name: unsafe extern "C" fn($($param),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Functions {
            fn open(file_name: &str) -> Option<Functions> {
                // SAFETY: isl runs nothing when it is loaded, the signatures are those of its
                // headers, and the library stays open for as long as the pointers live.
                unsafe {
                    let library = Library::new(file_name).ok()?;
                    Some(Functions {
                        $($name: *library.get(concat!("isl_", stringify!($name)).as_bytes()).ok()?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    ctx_alloc() -> Raw;
    ctx_free(Raw);
    ctx_last_error(Raw) -> c_int;
    ctx_set_max_operations(Raw, c_ulong);
    options_set_on_error(Raw, c_int) -> c_int;
    options_set_ast_build_scale_strides(Raw, c_int) -> c_int;

    map_read_from_str(Raw, *const c_char) -> Raw;
    map_copy(Raw) -> Raw;
    map_free(Raw) -> Raw;
    map_reverse(Raw) -> Raw;
    map_intersect(Raw, Raw) -> Raw;
    map_apply_range(Raw, Raw) -> Raw;
    map_lex_gt_map(Raw, Raw) -> Raw;
    map_equate(Raw, c_int, c_int, c_int, c_int) -> Raw;
    map_order_lt(Raw, c_int, c_int, c_int, c_int) -> Raw;
    map_project_out(Raw, c_int, c_uint, c_uint) -> Raw;
    map_dim(Raw, c_int) -> c_int;
    map_is_empty(Raw) -> c_int;
    map_union(Raw, Raw) -> Raw;
    map_deltas(Raw) -> Raw;

    set_read_from_str(Raw, *const c_char) -> Raw;
    set_copy(Raw) -> Raw;
    set_free(Raw) -> Raw;
    set_dim_min_val(Raw, c_int) -> Raw;
    set_dim_max_val(Raw, c_int) -> Raw;
    union_map_read_from_str(Raw, *const c_char) -> Raw;

    val_free(Raw) -> Raw;
    val_zero(Raw) -> Raw;
    val_is_int(Raw) -> c_int;
    val_get_num_si(Raw) -> c_long;
    id_free(Raw) -> Raw;
    id_get_name(Raw) -> *const c_char;

    ast_build_from_context(Raw) -> Raw;
    ast_build_set_options(Raw, Raw) -> Raw;
    ast_build_free(Raw) -> Raw;
    ast_build_node_from_schedule_map(Raw, Raw) -> Raw;
    ast_node_free(Raw) -> Raw;
    ast_node_get_type(Raw) -> c_int;
    ast_node_for_get_iterator(Raw) -> Raw;
    ast_node_for_get_init(Raw) -> Raw;
    ast_node_for_get_cond(Raw) -> Raw;
    ast_node_for_get_inc(Raw) -> Raw;
    ast_node_for_get_body(Raw) -> Raw;
    ast_node_if_get_cond(Raw) -> Raw;
    ast_node_if_get_then(Raw) -> Raw;
    ast_node_if_has_else(Raw) -> c_int;
    ast_node_if_get_else(Raw) -> Raw;
    ast_node_block_get_children(Raw) -> Raw;
    ast_node_user_get_expr(Raw) -> Raw;
    ast_node_list_n_ast_node(Raw) -> c_int;
    ast_node_list_get_ast_node(Raw, c_int) -> Raw;
    ast_node_list_free(Raw) -> Raw;
    ast_expr_free(Raw) -> Raw;
    ast_expr_get_type(Raw) -> c_int;
    ast_expr_get_val(Raw) -> Raw;
    ast_expr_get_id(Raw) -> Raw;
    ast_expr_get_op_type(Raw) -> c_int;
    ast_expr_get_op_n_arg(Raw) -> c_int;
    ast_expr_get_op_arg(Raw, c_int) -> Raw;
}

/// `None` on a machine without isl.
pub(super) fn functions() -> Option<&'static Functions> {
    static FUNCTIONS: OnceLock<Option<Functions>> = OnceLock::new();
    FUNCTIONS.get_or_init(|| FILE_NAMES.into_iter().find_map(Functions::open)).as_ref()
}
