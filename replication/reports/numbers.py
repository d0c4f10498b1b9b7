"""How numbers are written in tables."""

import math
from collections.abc import Callable, Sequence

NO_VALUE = "n/a"


def number(value: float, digits: int = 4) -> str:
    """A value to so many significant digits, or to three at most where it needs an exponent."""
    if math.isnan(value):
        return NO_VALUE
    if value == 0:
        return "0"
    if not 1e-3 <= abs(value) < 10**digits:
        return f"{value:.{min(digits, 3) - 1}e}"
    return f"{value:#.{digits}g}".rstrip(".")


def difference(value: float) -> str:
    return f"+{number(value, 3)}" if value > 0 else number(value, 3)


def ratio(value: float) -> str:
    """A ratio near 1 gets the decimals, six at most, that show how far from 1 it is."""
    if value == 1:
        return "1"
    if not 0.5 < value < 2:
        return number(value, 3)
    decimals = 1 - math.floor(math.log10(abs(value - 1)))
    return f"{value:.{min(max(decimals, 3), 6)}f}"


def p_value(value: float) -> str:
    if math.isnan(value):
        return NO_VALUE
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def interval(estimate: float, low: float, high: float, write: Callable[[float], str] = number) -> str:
    """An estimate, followed by its interval if it has one."""
    return write(estimate) if math.isnan(low) else f"{write(estimate)} [{write(low)}, {write(high)}]"


def decimals_for(values: Sequence[float]) -> int:
    """The decimals that give the middle one of these values four digits, so that a table can have them throughout."""
    sizes = sorted(abs(value) for value in values if math.isfinite(value) and value)
    return min(max(3 - math.floor(math.log10(sizes[len(sizes) // 2])), 0), 6) if sizes else 0


def plus_minus(value: float, deviation: float, decimals: int) -> str:
    """A value with its deviation, if it has one. One that would be unreadable at these decimals gets an exponent."""
    if math.isnan(value):
        return NO_VALUE
    exponent = 0
    if math.isfinite(value) and (abs(value) >= 1e6 or (decimals > 1 and 0 < abs(value) < 10.0 ** (1 - decimals))):
        exponent, decimals = int(f"{value:.2e}".partition("e")[2]), 2
    shown = [f"{each / 10.0**exponent:.{decimals}f}" for each in (value, deviation) if math.isfinite(each)] or ["inf"]
    if not exponent:
        return " ± ".join(shown)
    return f"({' ± '.join(shown)})e{exponent:+03d}" if len(shown) > 1 else f"{shown[0]}e{exponent:+03d}"
