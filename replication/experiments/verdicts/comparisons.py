"""The tests that make findings from the values of runs.

A run that failed has NaN for its measures. A finding with one such value never holds, so it cannot hide in a mean.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replication.core.errors import InputError
from replication.experiments.analysis import statistics
from replication.experiments.analysis.statistics import Interval
from replication.experiments.verdicts.findings import (
    EQUIVALENT,
    INCONCLUSIVE,
    LOSES,
    NO_EFFECT,
    UNSTABLE,
    WINS,
    Finding,
    for_information,
)

RELAPSE = 10.0  # A run that ends more than this many percent above its own best is unstable.
ROUNDING = 1e-9  # A change of fewer percent than this is no change.
EXPONENT_MARGIN = 0.25  # An exponent that comes this near to a power counts as reaching it.


def _numbers(values: ArrayLike) -> np.ndarray:
    """The values as a flat array of floats, with NaN for every kind of missing value."""
    flat = np.asarray(values, object).ravel()
    return np.where(pd.isna(flat), np.nan, flat).astype(float)


def _unusable(what: str, *columns: np.ndarray) -> Finding | None:
    """The finding for values that give no effect, since there are none or since a run failed. Otherwise None."""
    lengths = [len(column) for column in columns]
    if len(set(lengths)) > 1:
        raise InputError(f"{what!r} pairs {lengths[0]} values with {lengths[1]}. Give one of each for every seed.")
    if not lengths[0]:
        return Finding(what, NO_EFFECT, "{}", None, obstacle="there are no runs")
    failures = np.count_nonzero(~np.isfinite(columns).all(axis=0))
    if failures:
        return Finding(what, NO_EFFECT, "{}", False, obstacle=f"{failures} of {lengths[0]} runs gave no value")
    return None


def _lies_below(effect: Interval, limit: float) -> bool | None:
    """Whether the whole interval is under the limit. A single run has no interval, and so cannot say."""
    return None if np.isnan(effect.high) else effect.high < limit


def always(what: str, cases: ArrayLike) -> Finding:
    """Test that something is true in every case.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    cases : array_like of bool
        One for each run or problem.

    Returns
    -------
    Finding
        The share of true cases with its 95% interval. It holds if all are true.

    Examples
    --------
    >>> from replication.experiments import always
    >>> print(always("Runs without a rise", [True] * 10))
    Runs without a rise, of 10: 100% [69%, 100%] (holds)
    """
    cases = _numbers(cases)
    what = f"{what}, of {len(cases)}"
    return _unusable(what, cases) or Finding(what, statistics.share(cases != 0), "{:.0f}%", bool(cases.all()))


def mostly(what: str, cases: ArrayLike) -> Finding:
    """Test that something is true in most cases.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    cases : array_like of bool
        One for each run or problem.

    Returns
    -------
    Finding
        The share of true cases. It holds if the 95% interval of that share lies above one half.

    Examples
    --------
    >>> from replication.experiments import mostly
    >>> mostly("Runs that converge", [True] * 9 + [False]).holds
    True
    """
    return sometimes(what, cases, 50)


def sometimes(what: str, cases: ArrayLike, margin: float) -> Finding:
    """Holds if the interval for the share of true cases lies above `margin` percent. It tests "this can happen"."""
    finding = always(what, cases)
    return finding if finding.obstacle else replace(finding, holds=finding.effect.low > margin)


def lower(what: str, ours: ArrayLike, theirs: ArrayLike, by: float = 0.0) -> Finding:
    """Test that our values are lower than theirs.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    ours, theirs : array_like
        Values that are not negative. They are paired by position, so give both in the same order of seeds.
    by : float, default 0
        The percentage by which ours must be lower.

    Returns
    -------
    Finding
        The paired change in percent. It holds if the whole 95% interval lies below −`by`.

    Examples
    --------
    >>> from replication.experiments import lower
    >>> lower("Error", [0.90, 0.81, 0.72], [1.0, 0.9, 0.8], by=5).value
    '-10.00% [-10.00%, -10.00%]'
    """
    ours, theirs = _numbers(ours), _numbers(theirs)
    if unusable := _unusable(what, ours, theirs):
        return unusable
    _refuse_negative(what, ours, theirs)
    effect = statistics.change(ours, theirs)
    return Finding(what, effect, "{:+.2f}%", _lies_below(effect, -by - ROUNDING))


def outcome_of(effect: Interval, wins_below: float, loses_above: float) -> str:
    """Where the whole interval of an effect lies: below the margin, above it, within it, or across one of its ends."""
    if effect.high < wins_below:
        return WINS
    if effect.low > loses_above:
        return LOSES
    return EQUIVALENT if wins_below <= effect.low and effect.high <= loses_above else INCONCLUSIVE


def _curves(runs: Iterable[ArrayLike]) -> list[np.ndarray]:
    return [_numbers(run) if np.size(run) else np.array([np.nan]) for run in runs]


def unstable_runs(runs: Iterable[ArrayLike], relapse: float = RELAPSE) -> np.ndarray:
    """For each run's value or curve, whether it failed or ended more than `relapse` percent above its own best."""
    return np.array(
        [not np.isfinite(run[-1]) or run[-1] > (1 + relapse / 100) * np.nanmin(run) for run in _curves(runs)], bool
    )


def compared(
    what: str, ours: Iterable[ArrayLike], theirs: Iterable[ArrayLike], margin: float, *, relapse: float = RELAPSE
) -> Finding:
    """Compare our runs with a rival's, seed by seed, against a margin.

    Ours wins if the whole 95% interval of the paired change lies below −`margin` percent. It loses if the interval lies
    above +`margin`, is equivalent if the interval lies between the two, and is otherwise inconclusive. Before all of
    these it is unstable, if any run is. That counts against the claim if the run is ours, and for neither side if it is
    theirs.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    ours, theirs : iterable
        For each seed, in the same order, a value that is not negative, or a whole curve whose last value is compared.
        Only a curve can show that a run ended far above its own best.
    margin : float
        The smallest difference that matters, in percent. State it before you see the runs.
    relapse : float, default 10
        A run is unstable if it failed, or ended more than so many percent above its own best.

    Returns
    -------
    Finding
        The paired change in percent, with its `outcome`. It holds if ours wins.

    Examples
    --------
    >>> from replication.experiments import compared
    >>> compared("Error", [0.199, 0.301, 0.250], [0.2, 0.3, 0.25], margin=2).outcome
    'equivalent'
    """
    limits = -margin - ROUNDING, margin + ROUNDING
    return _comparison(what, ours, theirs, statistics.change, "{:+.2f}%", limits, relapse)


def compared_by_factor(
    what: str, ours: Iterable[ArrayLike], theirs: Iterable[ArrayLike], factor: float, *, relapse: float = RELAPSE
) -> Finding:
    """Compare values that differ by multiples, as `compared` does those that differ by percents.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    ours, theirs : iterable
        For each seed, in the same order, a value that is not negative, or a whole curve whose last value is compared.
        Only a curve can show that a run ended far above its own best.
    factor : float
        The margin runs from 1/`factor` to `factor`.
    relapse : float, default 10
        A run is unstable if it failed, or ended more than so many percent above its own best.

    Returns
    -------
    Finding
        The paired ratio, with its `outcome`. It holds if the whole 95% interval lies below 1/`factor`.

    Examples
    --------
    >>> from replication.experiments import compared_by_factor
    >>> compared_by_factor("Steps", [10, 12, 11], [50, 55, 60], factor=2).outcome
    'wins'
    """
    return _comparison(what, ours, theirs, statistics.ratio, "{:.3g}×", (1 / factor, factor), relapse)


def _comparison(
    what: str,
    ours: Iterable[ArrayLike],
    theirs: Iterable[ArrayLike],
    effect_of: Callable[[np.ndarray, np.ndarray], Interval],
    number_format: str,
    limits: tuple[float, float],
    relapse: float,
) -> Finding:
    if not limits[0] <= limits[1]:
        raise InputError(f"The margin of {what!r} is empty. Give a margin of at least 0, or a factor of at least 1.")
    sides = _curves(ours), _curves(theirs)
    last = [np.array([run[-1] for run in side]) for side in sides]
    unusable = _unusable(what, *last)
    if unusable and unusable.holds is None:
        return unusable
    if not unusable:
        _refuse_negative(what, *last)
    effect = NO_EFFECT if unusable else effect_of(*last)
    our_count, their_count = (int(unstable_runs(side, relapse).sum()) for side in sides)
    if our_count or their_count:
        obstacle = f"of {len(sides[0])} runs each, {our_count} unstable against the rival's {their_count}"
        return Finding(what, effect, number_format, False if our_count else None, obstacle=obstacle, outcome=UNSTABLE)
    outcome = outcome_of(effect, *limits)
    return Finding(what, effect, number_format, None if outcome == INCONCLUSIVE else outcome == WINS, outcome=outcome)


def _refuse_negative(what: str, *columns: np.ndarray) -> None:
    smallest = min(column.min() for column in columns)
    if smallest < 0:
        raise InputError(
            f"{what!r} is judged by ratios, but has the negative value {smallest:g}. Give a measure that cannot be "
            "negative, such as an error or a gap to the optimum."
        )


def measured(what: str, values: ArrayLike, number_format: str = "{:.4g}") -> Finding:
    """Reports the geometric mean of the values. It tests nothing, and so does not count towards the verdict."""
    values = _numbers(values)
    if unusable := _unusable(what, values):
        return for_information(unusable)
    _refuse_negative(what, values)
    return Finding(what, statistics.geometric_mean(values), number_format, None, decides=False)


def at_most(what: str, ratios: ArrayLike, limit: float) -> Finding:
    """Test that ratios stay below a limit.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    ratios : array_like
        One for each seed. None may be negative.
    limit : float
        The largest ratio that is allowed.

    Returns
    -------
    Finding
        Their geometric mean. It holds if the whole 95% interval lies below the limit.

    Examples
    --------
    >>> from replication.experiments import at_most
    >>> at_most("Cost over MU's", [1.2, 1.3, 1.25], limit=2).holds
    True
    """
    finding = replace(measured(what, ratios, "{:.3g}×"), decides=True)
    return finding if finding.obstacle else replace(finding, holds=_lies_below(finding.effect, limit))


def near(what: str, values: ArrayLike, targets: ArrayLike, within: float, comparable: bool = True) -> Finding:
    """Test that values come near a published one.

    Parameters
    ----------
    what : str
        The words under which the finding is shown.
    values : array_like
        One for each seed. None may be negative.
    targets : array_like
        The published value, or several of which any will do.
    within : float
        The share of a target by which the geometric mean of the values may differ from it.
    comparable : bool, default True
        With False, as on other data than the source's, the values are reported and decide nothing.

    Returns
    -------
    Finding
        The geometric mean with its 95% interval.

    Examples
    --------
    >>> from replication.experiments import near
    >>> near("Error", [0.137, 0.139, 0.138], [0.1379], within=0.02).holds
    True
    """
    finding = replace(measured(what, values), decides=True)
    if not comparable:
        return replace(finding, holds=None)
    if finding.obstacle:
        return finding
    targets = _numbers(targets)
    return replace(finding, holds=bool((abs(finding.effect.estimate - targets) <= within * targets).any()))


def grows_no_faster(what: str, sizes: ArrayLike, costs: ArrayLike, power: float) -> Finding:
    """Holds unless the whole interval for the exponent of cost in size lies above the power."""
    sizes, costs = _numbers(sizes), _numbers(costs)
    if unusable := _unusable(what, sizes, costs):
        return unusable
    effect = statistics.exponent(sizes, costs)
    return Finding(what, effect, "{:.2f}", effect.low <= power)


def grows_as_fast(what: str, sizes: ArrayLike, costs: ArrayLike, power: float) -> Finding:
    """Holds if the interval for the exponent of cost in size comes within `EXPONENT_MARGIN` of the power, or above."""
    finding = grows_no_faster(what, sizes, costs, power)
    return finding if finding.obstacle else replace(finding, holds=finding.effect.high >= power - EXPONENT_MARGIN)
