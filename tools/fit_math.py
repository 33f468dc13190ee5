"""Write library/math_fits.cl: the polynomials and split constants of the math library.

    python tools/fit_math.py

Each polynomial minimizes the largest weighted error on its interval. Its coefficients are
rounded one by one from the lowest, and the rest are fitted again to make up for each rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
import numpy as np

OUTPUT = Path(__file__).parent.parent / "src/lanewise/library/math_fits.cl"
DIGITS = {"float": 24, "double": 53}
POINTS = 300
CHUNK_BITS, CHUNK_COUNT, CHUNK_SCALE = 24, 50, 512  # as math_trig.cl reads them

mp.mp.prec = 256
Real = Callable[[mp.mpf], mp.mpf]


@dataclass
class Fit:
    """`weight` turns an error in the polynomial into a relative error in the result."""

    name: str
    meaning: str
    function: Real
    weight: Real
    shapes: dict[str, tuple[float, float, int]]  # by type: the interval, and how many terms


def both(low: float, high: float, float_terms: int, double_terms: int) -> dict:
    return {"float": (low, high, float_terms), "double": (low, high, double_terms)}


def odd_series(name: str, function: Real, shapes: dict) -> Fit:
    """P such that f(r) = r + r^3 P(r^2)."""
    return Fit(
        name,
        f"({name}(r) - r) / r^3, where x = r^2",
        lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x * mp.sqrt(x) / function(mp.sqrt(x)),
        shapes,
    )


def scaled_erfc(x: mp.mpf) -> mp.mpf:
    a = 2 * (1 + x) / (1 - x)
    return (a + 2) * mp.exp(a * a) * mp.erfc(a)


def stirling(x: mp.mpf) -> mp.mpf:
    a = 1 / mp.sqrt(x)
    return a * (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2)


FITS = [
    Fit(
        "exp",
        "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        both(-0.347, 0.347, 5, 10),
    ),
    odd_series("sinh", mp.sinh, both(0, 1, 3, 7)),
    Fit(
        "log",
        "(log(1 + x) - x) / x^2",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        {"float": (-0.293, 0.4143, 8)},
    ),
    odd_series("atanh", mp.atanh, both(0, 0.02944, 3, 7)),
    Fit(
        "atanh_rest",
        "(atanh(r) - r - (1.0 / 3) r^3) / r^3, where x = r^2 and the third is rounded",
        lambda x: (mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 1) / x - 1.0 / 3,
        lambda x: x,
        {"double": (0, 0.02944, 8)},
    ),
    Fit(
        "rcbrt",
        "1 / cbrt(1 + x)",
        lambda x: 1 / mp.cbrt(1 + x),
        lambda x: mp.cbrt(1 + x),
        both(-0.293, 0.4143, 5, 11),
    ),
    odd_series("sin", mp.sin, both(0, 0.64, 3, 6)),
    Fit(
        "cos",
        "(cos(r) - 1) / x, where x = r^2",
        lambda x: (mp.cos(mp.sqrt(x)) - 1) / x,
        lambda x: x / mp.cos(mp.sqrt(x)),
        both(0, 0.64, 3, 7),
    ),
    odd_series("asin", mp.asin, both(0, 0.25, 5, 12)),
    odd_series("atan", mp.atan, both(0, 1, 8, 19)),
    Fit(
        "erf",
        "-log(erfc(x)) / x",
        lambda x: -mp.log(mp.erfc(x)) / x,
        lambda x: x * mp.erfc(x) / mp.erf(x),
        {"float": (0, 4.2, 8), "double": (0, 6.2, 21)},
    ),
    Fit(
        "erfc",
        "(a + 2) exp(a^2) erfc(a), where x = (a - 2) / (a + 2)",
        scaled_erfc,
        lambda x: 1 / scaled_erfc(x),
        {"float": (-1, 0.68, 10), "double": (-1, 0.87, 24)},
    ),
    Fit(
        "rgamma",
        "(1 / gamma(1 + x) - 1) / x",
        lambda x: (mp.rgamma(1 + x) - 1) / x,
        lambda x: 1,
        both(-0.5, 0.5, 8, 15),
    ),
    Fit(
        "stirling",
        "a (lgamma(a) - (a - 1/2) log(a) + a - log(2 pi) / 2), where x = 1 / a^2",
        stirling,
        mp.sqrt,
        both(0, 1 / 144, 2, 5),
    ),
]

# A constant, and the names of what is left of it after each rounding.
SPLITS = [
    (mp.log(2), ["ln2_low"]),
    (mp.log(10), ["ln10_low"]),
    (mp.pi / 2, ["half_pi_low", "half_pi_lowest"]),
]


def rounded(number: mp.mpf, type: str) -> mp.mpf:
    with mp.workprec(DIGITS[type]):
        return +number


def literal(number: mp.mpf, type: str) -> str:
    return f"{np.float32(number)!s}f" if type == "float" else repr(float(number))


def minimax_step(basis: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Lawson's method: least squares, with the worst points weighted more in each round."""
    scale = np.abs(basis).max(axis=0)
    basis = basis / scale
    emphasis = np.ones(len(residual))
    for _ in range(40):
        root = np.sqrt(emphasis)
        step = np.linalg.lstsq(basis * root[:, None], residual * root, rcond=1e-15)[0]
        error = np.abs(basis @ step - residual)
        emphasis *= error / error.max() + 0.01
        emphasis /= emphasis.max()
    return step / scale


def solve(fit: Fit, type: str) -> tuple[list[mp.mpf], float]:
    """The coefficients, and their error in units of the type's largest rounding error."""
    low, high, terms = fit.shapes[type]
    angles = (np.arange(POINTS) + 0.5) * np.pi / POINTS
    points = [mp.mpf(x) for x in (low + high + (high - low) * np.cos(angles)) / 2]
    weights = [abs(fit.weight(x)) for x in points]
    targets = [w * fit.function(x) for w, x in zip(weights, points, strict=True)]
    rows = [[w * x**k for k in range(terms)] for w, x in zip(weights, points, strict=True)]
    basis = np.array(rows, float)
    coefficients = [mp.mpf(0)] * terms

    def residual() -> np.ndarray:
        pairs = zip(targets, rows, strict=True)
        return np.array([target - mp.fdot(row, coefficients) for target, row in pairs], float)

    # The residual is exact, so repeating a step in double precision gains digits.
    for first in [0, 0, *range(terms)]:
        for k, change in enumerate(minimax_step(basis[:, first:], residual()), first):
            coefficients[k] += change
        coefficients[first] = rounded(coefficients[first], type)
    return coefficients, np.abs(residual()).max() * 2.0 ** DIGITS[type]


def horner(name: str, variable: str, literals: list[str], type: str) -> list[str]:
    *rest, highest = literals
    lines = [f"{type} {name} = {highest};"]
    return lines + [f"{name} = mad({name}, {variable}, {c});" for c in reversed(rest)]


def evaluation(literals: list[str], type: str) -> list[str]:
    """Long polynomials run as two chains, of even and odd terms, to halve their latency."""
    if len(literals) < 10:
        return [*horner("p", "x", literals[1:], type), f"return mad(p, x, {literals[0]});"]
    return [
        f"{type} square = x * x;",
        *horner("odd", "square", literals[1::2], type),
        *horner("even", "square", literals[2::2], type),
        f"return mad(mad(even, x, odd), x, {literals[0]});",
    ]


def polynomial(fit: Fit, type: str) -> str:
    coefficients, error = solve(fit, type)
    low, high, _ = fit.shapes[type]
    print(f"{fit.name:12}{type:8}{error:.3f}")
    body = evaluation([literal(c, type) for c in coefficients], type)
    return (
        f"// {fit.meaning}, on [{low:g}, {high:.4g}]\n"
        f"{type} __{fit.name}_fit({type} x) {{\n"
        + "".join(f"    {line}\n" for line in body)
        + "}\n"
    )


def split_constants() -> str:
    lines = ["// What rounding takes from a constant. The argument only chooses the type."]
    for constant, names in SPLITS:
        for type in DIGITS:
            rest = constant
            for name in names:
                rest -= rounded(rest, type)
                lines.append(f"{type} __{name}({type} x) {{ return {literal(rest, type)}; }}")
    return "\n".join(lines) + "\n"


def two_over_pi() -> str:
    with mp.workprec(2 * CHUNK_BITS * CHUNK_COUNT):
        bits = int(mp.ldexp(2 / mp.pi, CHUNK_BITS * CHUNK_COUNT))
    chunks = ["0", "0"]
    for i in range(1, CHUNK_COUNT + 1):
        chunk = bits >> CHUNK_BITS * (CHUNK_COUNT - i) & (1 << CHUNK_BITS) - 1
        chunks.append(f"{chunk:#08x}p{CHUNK_SCALE - CHUNK_BITS * i}")
    lines = [", ".join(chunks[i : i + 6]) for i in range(0, len(chunks), 6)]
    return (
        f"// Two zeros, then 2^{CHUNK_SCALE} * 2 / pi as a sum of {CHUNK_BITS}-bit pieces.\n"
        f"constant double __two_over_pi[{len(chunks)}] = {{\n"
        + "".join(f"    {line},\n" for line in lines)
        + "};\n"
    )


def main() -> None:
    parts = ["// Written by tools/fit_math.py: change that script, not this file.\n"]
    parts += [polynomial(fit, type) for fit in FITS for type in fit.shapes]
    OUTPUT.write_text("\n".join([*parts, split_constants(), two_over_pi()]))


if __name__ == "__main__":
    main()
