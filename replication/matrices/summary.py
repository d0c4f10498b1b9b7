"""One pass over V that measures it and finds its invalid entries."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from replication.core import checks
from replication.core.errors import InputError
from replication.kernels.compiling import for_size
from replication.kernels.sums import tally
from replication.matrices.blocked import Block

FEW_ENTRIES = 1000  # Python checks so many in about a millisecond, with nothing to compile.
SAFE_EXPONENT = 30  # While ‖V‖ is within 2**±30, its squares and products fit float32.


@dataclass(frozen=True)
class Summary:
    """What is known of some entries. The summaries of disjoint blocks add up to that of the whole."""

    norm: float = 0.0  # This is ‖V‖ / 2**exponent, which can neither overflow nor vanish.
    exponent: int = 0
    nonzero: int = 0
    non_finite: int = 0
    negative: int = 0
    first_non_finite: tuple[int, int, float] = (2**63, 0, 0.0)  # row, column, value
    smallest: tuple[float, int, int] = (0.0, 0, 0)  # value, row, column

    def __add__(self, other: "Summary") -> "Summary":
        exponent = max((each.exponent for each in (self, other) if each.norm), default=0)
        return Summary(
            math.hypot(self.norm_over(exponent), other.norm_over(exponent)),
            exponent,
            self.nonzero + other.nonzero,
            self.non_finite + other.non_finite,
            self.negative + other.negative,
            min(self.first_non_finite, other.first_non_finite),
            min(self.smallest, other.smallest),
        )

    def norm_over(self, exponent: int) -> float:
        """‖V‖ / 2**exponent."""
        return math.ldexp(self.norm, self.exponent - exponent)

    @property
    def scaling_exponent(self) -> int:
        """The even power of two by which V is divided before any work. It is 0 for data of ordinary size."""
        exponent = self.exponent + checks.extreme_exponent(self.norm, 0)
        return exponent if abs(exponent) > SAFE_EXPONENT else 0

    def checked(self) -> "Summary":
        """This summary, unless an entry is negative or not finite."""
        if self.non_finite:
            row, column, value = self.first_non_finite
            raise InputError(
                f"V has {checks.entries(self.non_finite, 'non-finite')}; the first is {value} at "
                f"{checks.place((row, column))}. To leave missing values out, pass mask=np.isfinite(V), or --missing "
                "on the command line."
            )
        if self.negative:
            value, row, column = self.smallest
            raise InputError(
                f"V has {checks.entries(self.negative, 'negative')}; the smallest is {value:g} at "
                f"{checks.place((row, column))}. NMF needs V >= 0: clip or shift it."
            )
        return self


def summarise_entries(blocks: Iterable[Block], first_column: int = 0) -> Summary:
    """The summary of blocks whose columns are counted from `first_column`."""
    return sum((_summarise_block(block, first_column) for block in blocks), Summary())


def _summarise_block(block: Block, first_column: int) -> Summary:
    entries = block.entries
    values = (entries if isinstance(entries, np.ndarray) else entries.data).ravel("K")
    values = checks.frozen(values.astype(checks.working_dtype("V", values.dtype), copy=False))
    squares, nonzero, invalid = for_size(tally, len(values), FEW_ENTRIES)(values)
    if invalid:
        return _summarise_invalid(block, first_column)
    exponent = 0
    if nonzero and not 1e-200 < squares < 1e200:
        exponent = checks.extreme_exponent(float(values.max()), 0)
        squares, _, _ = tally(checks.frozen(np.ldexp(values, -exponent)))
    return Summary(math.sqrt(squares), exponent, int(nonzero))


def _summarise_invalid(block: Block, first_column: int) -> Summary:
    if isinstance(block.entries, np.ndarray):
        rows, columns = np.nonzero(~np.isfinite(block.entries) | (block.entries < 0))
        values = block.entries[rows, columns]
    else:
        stored = block.entries.tocoo()
        rows, columns, values = stored.row, stored.col, stored.data
    non_finite = np.flatnonzero(~np.isfinite(values))
    reported = non_finite[np.argmin(rows[non_finite])] if len(non_finite) else np.argmin(values)
    row = block.rows.start + int(rows[reported])
    column = first_column + block.columns.start + int(columns[reported])
    value = float(values[reported])
    if len(non_finite):
        return Summary(non_finite=len(non_finite), first_non_finite=(row, column, value))
    return Summary(negative=int((values < 0).sum()), smallest=(value, row, column))
