#!/usr/bin/env python3
"""Writes float.c and double.c: the types, constants and polynomials of the math functions; and wide.c: the
constants with which both reduce large angles. Needs mpmath.

Each polynomial is the shortest that meets its target. It is fitted by least squares, reweighted toward the
minimax fit, and each coefficient is rounded before the higher ones are solved, so that they make up for it.
"""
from pathlib import Path

from mpmath import asin, atan, atanh, cbrt, cos, cosh, erf, erfc, exp, floor, ldexp, log, mp, mpf, nint, pi, sin, sinh, sqrt

mp.prec = 400
NODES = 150


def rounded(value, bits, to_whole=nint):
    """`value` with so many significant bits."""
    shift = bits - mp.frexp(value)[1]
    return ldexp(to_whole(ldexp(value, shift)), -shift)


def pieces(value, widths, to_whole=floor):
    """Numbers of these widths whose sum is `value`. Each starts where the one before it ends."""
    found, place = [], mp.frexp(value)[1]
    for width in widths:
        place -= width
        found.append(ldexp(to_whole(ldexp(value - sum(found), -place)), place))
    return found + [value - sum(found)]


def solve(points, emphasis, terms, bits):
    """The least-squares coefficients, lowest first, and the error at each point."""
    moments, sums = [mpf(0)] * (2 * terms - 1), [mpf(0)] * terms
    for (x, y, weight), extra in zip(points, emphasis):
        power = weight * weight * extra
        for k in range(2 * terms - 1):
            moments[k] += power
            if k < terms:
                sums[k] += power * y
            power *= x
    rows = [moments[k:k + terms] + [sums[k]] for k in range(terms)]
    for k in reversed(range(terms)):
        for row in range(k):
            factor = rows[row][k] / rows[k][k]
            rows[row] = [a - factor * b for a, b in zip(rows[row], rows[k])]
    found = []
    for k, row in enumerate(rows):
        found.append(rounded((row[-1] - mp.fdot(found, row[:k])) / row[k], bits))
    return found, [abs(mp.polyval(found[::-1], x) - y) * weight for x, y, weight in points]


def fit(function, weight, low, high, target, bits):
    """A polynomial whose error, times `weight`, is at most `target` units of 2^-bits; and that error."""
    nodes = [(low + high + (high - low) * cos(pi * (k + 0.5) / NODES)) / 2 for k in range(NODES)]
    points = [(x, function(x), ldexp(abs(weight(x)), bits)) for x in nodes]
    terms = 1
    while True:
        emphasis = [1] * NODES
        best = found = solve(points, emphasis, terms, bits)
        for _ in range(8 if max(best[1]) < 3 * target else 0):
            emphasis = [extra * error for extra, error in zip(emphasis, found[1])]
            found = solve(points, emphasis, terms, bits)
            best = min(best, found, key=lambda it: max(it[1]))
        if max(best[1]) <= target:
            return best[0], max(best[1])
        terms += max(1, int(log(max(best[1]) / target, 2) / 12))
        assert terms < 40


def x_to(power):
    return f"x{power}" if power > 1 else "x"


class Header:
    def __init__(self, name, bits, bias):
        self.name, self.bits, self.bias, self.text = name, bits, bias, "/* Written by derive.py. Do not edit. */\n"

    def save(self):
        Path(__file__).with_name(f"{self.name}.c").write_text(self.text)

    def literal(self, value, is_double=False):
        is_float = self.name == "float" and not is_double
        digits, exponent = float(rounded(mpf(value), 24 if is_float else 53)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'f' * is_float}"

    def constants(self, names, values, ty="real"):
        pairs = [f"{name} = {self.literal(value, ty == 'double')}" for name, value in zip(names.split(), values)]
        for at in range(0, len(pairs), 3):
            self.text += f"static const {ty} {', '.join(pairs[at:at + 3])};\n"

    def table(self, name, values):
        rows = "".join(f"    {', '.join(map(self.literal, values[at:at + 4]))},\n" for at in range(0, len(values), 4))
        self.text += f"static const real {name}[{len(values)}] = {{\n{rows}}};\n"

    def estrin(self, coefficients):
        if len(coefficients) == 1:
            return self.literal(coefficients[0])
        half = 1 << (len(coefficients) - 1).bit_length() - 1
        low, high = self.estrin(coefficients[:half]), self.estrin(coefficients[half:])
        gap = "\n        " if half > 2 else " "
        return f"({low}{gap}+ {x_to(half)} * {high})"

    def polynomial(self, name, meaning, function, weight, low, high, target, in_turn=0):
        """The lowest `in_turn` terms are added one by one, which rounds less, and the rest as a tree, which waits less."""
        coefficients, error = fit(function, weight, mpf(low), mpf(high), target, self.bits)
        in_turn = min(in_turn, len(coefficients) - 1)
        value = self.estrin(coefficients[in_turn:])
        for coefficient in reversed(coefficients[:in_turn]):
            value = f"({self.literal(coefficient)} + x *\n        {value})"
        powers = [1 << k for k in range(1, 6) if 1 << k < len(coefficients) - in_turn]
        squares = ", ".join(f"x{power} = {x_to(power // 2)} * {x_to(power // 2)}" for power in powers)
        squares = f"    real {squares};\n" if powers else ""
        self.text += f"\n/* {meaning}, to {float(error):.2f} * 2^-{self.bits} of the result. */\n"
        self.text += f"static inline real {name}(real x) {{\n{squares}    return {value[1:-1]};\n}}\n"


def write_constants(out):
    bits, bias, is_single = out.bits, out.bias, out.name == "float"
    suffix, two, half = "f" * is_single, mpf(2), bits // 2
    out.text += f"""typedef {out.name} real;
typedef unsigned{'' if is_single else ' long long'} word;
enum {{ SINGLE = {int(is_single)}, WIDTH = {32 if is_single else 64}, FRACTION = {bits - 1}, BIAS = {bias} }};

static inline real magnitude(real x) {{ return __builtin_fabs{suffix}(x); }}
static inline real root(real x) {{ return __builtin_sqrt{suffix}(x); }}
static inline real fused(real a, real b, real c) {{ return __builtin_fma{suffix}(a, b, c); }}

"""
    out.constants("LEAST_NORMAL GREATEST WHOLE", [two ** (1 - bias), (2 - two ** (1 - bits)) * two ** bias, two ** (bits - 1)])
    out.constants("TINY ROOT_HALF THIRD", [two ** -(bits + 1), sqrt(0.5), 1 / mpf(3)])
    for name, value in [("LN2", log(2)), ("LOG2_E", 1 / log(2)), ("LOG10_E", 1 / log(10)), ("POW_SCALE", 2 / (3 * log(2)))]:
        out.constants(f"{name} {name}_HEAD {name}_TAIL", [value] + pieces(value, [half]))
    out.constants("TWICE_LOG2_E TWICE_LOG2_E_LOW", pieces(2 / log(2), [bits], nint))
    # Any exponent times one of these high parts is exact, and so is any count of eighths of a turn.
    for name, value in [("LN2", log(2)), ("LOG10_2", log(2) / log(10))]:
        out.constants(f"{name}_HIGH {name}_LOW", pieces(value, [bits - bias.bit_length() - 1]))
    out.constants("EIGHTH_HIGH EIGHTH_LOW QUARTERS_PER_RADIAN", pieces(pi / 4, [bits - 2], nint) + [2 / pi])
    out.constants("QUARTER_1 QUARTER_2 QUARTER_3 QUARTER_4 QUARTER_5", pieces(pi / 2, [half] * 4, nint))
    out.constants("FUSED_QUARTER_1 FUSED_QUARTER_2 FUSED_QUARTER_3", pieces(pi / 2, [bits] * 2, nint))
    out.constants("NEAR_ANGLE NEAR_FUSED_ANGLE", [6400, 2 ** 17] if is_single else [2 ** 26, 2 ** 26])
    out.constants("ERF_END ERFC_END", [erf_end(out), 10.2 if is_single else 27.4])
    out.constants("CBRT_SLOPE CBRT_CURVE", [(cbrt(2) - cbrt(0.5)) / 2, (cbrt(2) + cbrt(0.5)) / 2 - 1])


def write_wide_constants(out):
    out.constants("WIDE_QUARTER_1 WIDE_QUARTER_2 WIDE_QUARTER_3", pieces(pi / 2, [25] * 2, nint), "double")
    out.constants("WIDE_QUARTER WIDE_QUARTERS_PER_RADIAN", [pi / 2, 2 / pi], "double")
    with mp.workprec(1400):
        words = [f"0x{int(ldexp(2 / pi, 64 * k)) % 2 ** 64:016x}" for k in range(20)]
    rows = "".join(f"    {', '.join(words[at:at + 5])},\n" for at in range(0, 20, 5))
    out.text += f"\n/* 2 / pi, from 64 bits before the point. */\nstatic const unsigned long long two_over_pi[20] = {{\n{rows}}};\n"


def erf_end(out):
    return 3.9375 if out.name == "float" else 5.9375


def write_polynomials(out):
    add, is_single = out.polynomial, out.name == "float"

    def in_square(function):
        return lambda z: function(sqrt(z))

    def odd(name, meaning, function, end, target, in_turn=0):
        """For `function(r) = r + r^3 * P(r^2)`."""
        tail, weight = in_square(lambda r: (function(r) - r) / r ** 3), in_square(lambda r: r ** 3 / function(r))
        add(name, f"({meaning} - r) / r^3 at x = r^2", tail, weight, 0, end ** 2, target, in_turn)

    reach, exp_tail = 0.3468, lambda r: (exp(r) - 1 - r) / r ** 2
    add("exp_tail", "(exp(x) - 1 - x) / x^2", exp_tail, lambda r: r * r / exp(r), -reach, reach, 0.2, 1)
    add("rough_exp_tail", "The same", exp_tail, lambda r: r * r / exp(r), -reach, reach, 2)
    add("expm1_tail", "The same for exp(x) - 1", exp_tail, lambda r: r * r / (exp(r) - 1), -reach, reach, 0.3, 1)
    odd("sinh_tail", "sinh(r)", sinh, reach, 0.2)
    add("cosh_tail", "(cosh(r) - 1) / r^2 at x = r^2", in_square(lambda r: (cosh(r) - 1) / r ** 2), lambda z: 2 * z, 0, reach ** 2, 0.2)
    odd("tanh_tail", "tanh(r)", mp.tanh, 0.625, 0.2, 1)

    ratio = 0.1716
    add("log_tail", "(2 atanh(s) - 2 s) / s^3 at x = s^2", in_square(lambda s: 2 * (atanh(s) - s) / s ** 3), lambda z: z / 2, 0, ratio ** 2, 0.2)
    # `pow` magnifies the error of a logarithm by up to the greatest exponent.
    pow_tail = in_square(lambda s: (3 * atanh(s) - 3 * s - s ** 3) / s ** 5)
    add("pow_tail", "(3 atanh(s) - 3 s - s^3) / s^5 at x = s^2", pow_tail, lambda z: z * z / 3 * out.bias * log(2), 0, ratio ** 2, 0.1, 1)
    log2_tail = in_square(lambda s: 2 * (atanh(s) - s) / s ** 3 / log(2))
    add("log2_tail", "(2 atanh(s) - 2 s) / s^3 / ln 2 at x = s^2", log2_tail, lambda z: 32 * z ** 1.5, 0, ratio ** 2, 0.5)
    add("exp2_tail", "(2^x - 1) / x", lambda r: (2 ** r - 1) / r, lambda r: r / 2 ** r, -0.5001, 0.5001, 0.3, 1)
    guess_bits = 9 if is_single else 17
    add("cbrt_guess", "cbrt(1 + x)", lambda f: cbrt(1 + f), lambda f: 1, -0.293, 0.415, 2 ** (out.bits - guess_bits))
    step = 3.1 * 2 ** -guess_bits
    add("cbrt_step", "(cbrt(1 + x) - 1) / x", lambda d: (cbrt(1 + d) - 1) / d, lambda d: d, -step, step + 6.2 * 2 ** -(out.bits // 3), 0.1)

    quarter = 0.792 if is_single else 0.7855
    odd("wide_sin_tail", "sin(r)", sin, 2 * quarter, 0.6, 1)
    odd("sin_tail", "sin(r)", sin, quarter, 0.15)
    add("cos_tail", "(cos(r) - 1 + r^2 / 2) / r^4 at x = r^2", in_square(lambda r: (cos(r) - 1 + r * r / 2) / r ** 4), lambda z: z * z, 0, quarter ** 2, 0.1)
    odd("asin_tail", "asin(r)", asin, 0.5, 0.2, 1)
    odd("atan_tail", "atan(r)", atan, 0.5, 0.15, 1)
    odd("wide_atan_tail", "atan(r)", atan, 1, 0.5, 1)

    add("erf_near", "erf(r) / r - 1 at x = r^2", in_square(lambda r: erf(r) / r - 1), in_square(lambda r: r / erf(r)), 0, 1, 0.3, 2)
    fourth_root, least = lambda t: erfc(1 + t) ** 0.25, 2 ** (-out.bits / 4)
    add("erfc_root", "erfc(1 + x)^(1/4)", fourth_root, lambda t: 4 * (fourth_root(t) + least / 4) ** 3, 0, erf_end(out) - 1, 0.4, 2)

    def scaled_erfc(t):
        a = 3 * (t + 0.5) / (0.5 - t)
        return (erfc(a) * exp(a * a) * (1 + 2 * a) - 1) / (t + 0.5)
    meaning = "(erfc(a) exp(a^2) (1 + 2 a) - 1) / v at v = x + 1/2 = a / (a + 3)"
    add("scaled_erfc", meaning, scaled_erfc, lambda t: t + 0.5, -0.5, 0.273 if is_single else 0.402, 0.2, 3)


def write_powers(out):
    out.text += "\n/* 2^(k / 64) */\n"
    out.table("roots_of_two", [2 ** (mpf(k) / 64) for k in range(64)])
    reach = 1.01 * log(2) / 128
    out.polynomial("near_exp_slope", "(exp(x) - 1) / x", lambda r: (exp(r) - 1) / r, lambda r: r, -reach, reach, 0.3)


def write_logarithms(out):
    """The numbers from the root of 1/2 to that of 2 are cut into 32 runs of as many. Those near 1 are left as
    they are, so that no sum cancels."""
    def edge(row):
        place = 2 * sqrt(0.5) + mpf(row) / 32
        return place / 2 if place < 2 else place - 1
    runs = [(edge(row), edge(row + 1)) for row in range(32)]
    reciprocals = [1 if low - 0.01 < 1 < high + 0.01 else rounded(2 / (low + high), out.bits) for low, high in runs]
    logarithms = [-log(reciprocal, 2) for reciprocal in reciprocals]
    highs = [ldexp(nint(ldexp(value, out.bits - 12)), 12 - out.bits) for value in logarithms]
    out.text += "\n/* For each run of numbers near 1: a reciprocal, and the two parts of log2 of what it takes away. */\n"
    out.table("reciprocals", reciprocals)
    out.table("log2_highs", highs)
    out.table("log2_lows", [value - high for value, high in zip(logarithms, highs)])
    rests = [end * reciprocal - 1 for run, reciprocal in zip(runs, reciprocals) for end in run]
    out.polynomial("log1p_tail", "(log(1 + x) - x) / x^2", lambda r: (log(1 + r) - r) / r ** 2, lambda r: r, min(rests), max(rests), 0.3)


for header in [Header("float", 24, 127), Header("double", 53, 1023)]:
    write_constants(header)
    write_polynomials(header)
    write_powers(header)
    write_logarithms(header)
    header.save()
wide = Header("wide", 53, 1023)
write_wide_constants(wide)
wide.save()
