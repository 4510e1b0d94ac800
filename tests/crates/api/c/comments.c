/** Doubles x[i] for i < n, as in <stdlib.h> and http://example.com/[doubling].
 *
 *     not_rust(x, n);
 *
 * ```
 * nor_this(x);
 * ```
 * # Not a heading
 * - one
 *   and on
 * 1. `x[0]` is *first*
 * @param n the count
 */
void commented(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }
