"""The values that a tuned setting may take, as the numbered rungs of a ladder."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import suggestion

STEPS = 32  # A range is cut into so many steps, on its own scale.
RANGE_KEYS = ("low", "high", "log", "integer")


@dataclass(frozen=True)
class Ladder:
    """The given values are the rungs `first` to `last`. Any others continue a range beyond its ends."""

    values: tuple[Any, ...]
    first: int
    last: int
    is_list: bool
    widens: bool = False
    """Whether a search may climb past the given values."""

    @property
    def given(self) -> tuple[Any, ...]:
        return self.values[self.first : self.last + 1]

    @property
    def middle(self) -> Any:
        return self.given[len(self.given) // 2]

    @property
    def is_count(self) -> bool:
        """Whether it is a range of whole numbers."""
        return not self.is_list and all(isinstance(value, int) for value in self.values)

    def holds(self, value: Any) -> bool:
        return value in self.given if self.is_list else is_number(value) and self.given[0] <= value <= self.given[-1]

    def reaches(self, value: Any) -> bool:
        """Whether a search may come to this value."""
        return self.holds(value) or (self.widens and is_number(value))

    def moved(self, value: Any, steps: int) -> Any:
        """The value so many steps away. A move stops at an end of the range, and may pass it only from there."""
        rung = int(np.abs(np.array(self.values) - value).argmin())
        rungs = int(np.sign(steps)) * max(1, round(abs(steps) * (self.last - self.first) / STEPS))
        lowest = 0 if self.widens and rung <= self.first else self.first
        highest = len(self.values) - 1 if self.widens and rung >= self.last else self.last
        return self.values[min(max(rung + rungs, lowest), highest)]

    def end_at(self, value: Any) -> str | None:
        """Whether this is the "lowest" or the "highest" number that a search may try."""
        allowed = self.values if self.widens else self.given
        if len(allowed) < 2 or not all(map(is_number, allowed)):
            return None
        return {allowed[0]: "lowest", allowed[-1]: "highest"}.get(value)


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def ladder(given: object, widens: bool = False) -> Ladder:
    """Read a list of choices, or a range {low, high, log, integer}. Only a range can be widened."""
    if isinstance(given, list | tuple) and given:
        values = tuple(sorted(set(given)) if all(map(is_number, given)) else given)
        return Ladder(values, 0, len(values) - 1, is_list=True)
    if not isinstance(given, Mapping):
        raise InputError(f"{given!r} is no range. Give a list of values, or {{ low = 0.01, high = 1, log = true }}.")
    low, high = _ends(given)
    rungs = _rungs(low, high, bool(given.get("log")), bool(given.get("integer")))
    within = [rung for rung, value in enumerate(rungs) if low <= value <= high]
    if not within:
        raise InputError(f"no whole number lies between {low:g} and {high:g}. Widen the range, or drop `integer`.")
    return Ladder(tuple(rungs), within[0], within[-1], is_list=False, widens=widens)


def _ends(given: Mapping[str, Any]) -> tuple[float, float]:
    if unknown := [key for key in given if key not in RANGE_KEYS]:
        raise InputError(f"a range has no key {unknown[0]!r}. {suggestion(unknown[0], RANGE_KEYS)}")
    if "low" not in given or "high" not in given:
        raise InputError("a range needs both `low` and `high`. Add the one that is missing.")
    low, high = (checks.number(key, given[key], -1e300) for key in ("low", "high"))
    for key in ("log", "integer"):
        if not isinstance(given.get(key, False), bool):
            raise InputError(f"`{key}` is {given[key]!r}. Give true or false, without quotes.")
    if low >= high or (given.get("log") and low <= 0):
        raise InputError(f"low is {low:g} and high is {high:g}. Give low < high, and 0 < low on a `log` scale.")
    return low, high


def _rungs(low: float, high: float, is_log: bool, is_integer: bool) -> list[float]:
    """Evenly spaced values, rounded so that they read well. They go on for twice the range's length on each side."""
    shares = np.arange(-2 * STEPS, 3 * STEPS + 1) / STEPS
    with np.errstate(over="ignore"):
        values = low * (high / low) ** shares if is_log else low + (high - low) * shares
    finite = values[np.isfinite(values)].tolist()
    if is_integer:
        return sorted({round(value) for value in finite})
    digits = 3 + max(0, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) - 1)
    between_ends = (value for value in finite if not (math.isclose(value, low) or math.isclose(value, high)))
    return sorted({low, high, *(float(f"{value:.{digits}g}") for value in between_ends)})
