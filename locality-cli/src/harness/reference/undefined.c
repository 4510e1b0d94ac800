/* Notes that the untouched original did what C leaves undefined and the safe one defines.
 *
 * The original is compiled with two checks of -fsanitize=undefined, whose library these stand in for. */
static _Thread_local int noted;

void __ubsan_handle_float_cast_overflow(void *place, void *value) { noted = 1; }
void __ubsan_handle_shift_out_of_bounds(void *place, void *value, void *count) { noted = 1; }

/* Whether it has since the last time that this was asked. */
int lc_was_undefined(void)
{
    int was = noted;
    noted = 0;
    return was;
}
