"""The powers of two by which a problem differs from the caller's, so that its numbers stay within range."""

import math
from dataclasses import dataclass

import numpy as np

from replication.nmf.objective import FactorName

# A row or column of V is silent if all of it is under 2**SILENT times V's largest entry, as a pause in a spectrogram
# may be. It is then scaled up to 2**AUDIBLE times that entry.
SILENT, AUDIBLE = -100, -40


@dataclass(frozen=True, eq=False)
class Units:
    """The caller's W and H are divided by 2 to these powers, V by their product, and the objective by 2**objective.

    Beyond that, single rows and columns of V may have been raised by further powers, and those of W and H with them.
    """

    W: int = 0
    H: int = 0
    raised_rows: np.ndarray | None = None
    raised_columns: np.ndarray | None = None
    objective: float = 0.0

    def scaled(self, name: FactorName, factor: np.ndarray) -> np.ndarray:
        """A factor of the caller's, in the problem's units."""
        exponent, raised = self._exponents(name)
        with np.errstate(over="ignore"):
            factor = np.ldexp(factor, -exponent) if exponent else factor
            # A start need not be tiny in the silent rows or columns, so scaling it up is capped at its largest entry.
            return factor if raised is None else np.minimum(np.ldexp(factor, raised), factor.max())

    def restored(self, name: FactorName, factor: np.ndarray) -> np.ndarray:
        """A factor of the problem, in the caller's units."""
        exponent, raised = self._exponents(name)
        if not exponent and raised is None:
            return factor
        with np.errstate(over="ignore"):
            restored = np.ldexp(factor, exponent if raised is None else exponent - raised)
        return np.nan_to_num(restored, copy=False)  # This keeps an overflow at the largest finite number.

    def _exponents(self, name: FactorName) -> tuple[int, np.ndarray | None]:
        return (self.W, self.raised_rows) if name == "W" else (self.H, self.raised_columns)


def silent_lines(V: np.ndarray, axis: int) -> np.ndarray | None:
    """The exponents that raise the all but zero columns (axis 0) or rows (axis 1) of V, or None if it has none.

    The Itakura–Saito loss of a line does not depend on its scale, so this changes neither the loss nor the answer.
    """
    largest = V.max(axis=axis, keepdims=True)
    exponents = np.frexp(largest)[1] - math.frexp(largest.max())[1]
    is_silent = (exponents < SILENT) & (largest > 0)
    return np.where(is_silent, AUDIBLE - exponents, 0) if is_silent.any() else None


def times_power_of_two(value: float | np.ndarray, exponent: float) -> np.ndarray:
    """value · 2**exponent, although that power may be out of range and its exponent fractional."""
    whole = math.ceil(exponent)
    with np.errstate(over="ignore"):
        return np.ldexp(value * 2.0 ** (exponent - whole), whole)
