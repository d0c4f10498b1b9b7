"""Summaries and tests over seeds. Every interval is at 95%, and is not adjusted for multiple comparisons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def mean(values: ArrayLike) -> Interval:
    """The mean with Student's t interval. One value has no interval, and nor has a sample with an infinite value."""
    sample = pd.Series(np.asarray(values, float))
    if len(sample) < 2 or not np.isfinite(sample).all():
        with np.errstate(invalid="ignore"):  # The mean of +∞ and −∞ is NaN.
            return Interval(float(sample.mean(skipna=False)), np.nan, np.nan)
    centre, half = float(sample.mean()), float(stats.t.ppf(0.975, len(sample) - 1) * _standard_error(sample))
    return Interval(centre, centre - half, centre + half)


def _standard_error(sample: pd.Series) -> float:
    """The values are scaled first, so that their squares neither overflow nor vanish."""
    scale = sample.abs().max() or 1.0
    return float(scale * (sample / scale).sem())


def t_test(differences: ArrayLike) -> float:
    """The two-sided p-value of Student's test that paired differences have mean zero. It is NaN without an interval."""
    sample = pd.Series(np.asarray(differences, float))
    if len(sample) < 2 or not np.isfinite(sample).all():
        return np.nan
    spread = _standard_error(sample)
    if spread == 0:
        return 1.0 if sample.mean() == 0 else 0.0
    return float(2 * stats.t.sf(abs(sample.mean()) / spread, len(sample) - 1))


def holm(p_values: ArrayLike, family_size: int | None = None) -> np.ndarray:
    """Holm's adjusted p-values. A NaN is no test. The tests of a larger family that are not given count as p = 1."""
    raw = np.asarray(p_values, float)
    tests = np.count_nonzero(~np.isnan(raw))
    ascending = np.argsort(raw)[:tests]
    multipliers = (family_size or tests) - np.arange(tests)
    adjusted = np.full(len(raw), np.nan)
    adjusted[ascending] = np.minimum(np.maximum.accumulate(multipliers * raw[ascending]), 1)
    return adjusted


def friedman(scores: pd.DataFrame) -> float:
    """The p-value of Friedman's test that the columns rank alike within the rows, by permuting each row.

    It is NaN with fewer than three columns or three rows, and if every row is one tie.
    """
    if min(scores.shape) < 3 or (scores.nunique(axis=1) == 1).all():
        return np.nan

    def spread(*columns: np.ndarray, axis: int) -> np.ndarray:
        return sum(np.square(column.sum(axis)) for column in columns)  # type: ignore[return-value]

    ranks = list(scores.rank(axis=1).to_numpy().T)
    test = stats.permutation_test(ranks, spread, permutation_type="samples", alternative="greater", rng=0)
    return float(test.pvalue)


def geometric_mean(values: ArrayLike) -> Interval:
    """Student's t interval on the logarithms. One value has no interval."""
    logs = np.log(np.maximum(np.asarray(values, float), 1e-300))
    half = stats.t.ppf(0.975, len(logs) - 1) * logs.std(ddof=1) / np.sqrt(len(logs)) if len(logs) > 1 else np.nan
    return Interval(*np.exp(np.minimum(logs.mean() + np.array([0, -half, half]), 700)).tolist())


def ratio(ours: ArrayLike, theirs: ArrayLike) -> Interval:
    """The geometric mean of `ours` over `theirs`, over pairs that share a seed."""
    return geometric_mean(np.maximum(np.asarray(ours, float), 1e-300) / np.maximum(np.asarray(theirs, float), 1e-300))


def change(ours: ArrayLike, theirs: ArrayLike) -> Interval:
    """By how many percent `ours` exceeds `theirs`, over pairs that share a seed."""
    return Interval(*(100 * (each - 1) for each in ratio(ours, theirs)))


def share(cases: ArrayLike) -> Interval:
    """The percentage of true cases, with Clopper and Pearson's interval."""
    test = stats.binomtest(np.count_nonzero(cases), np.size(cases))
    return Interval(*(100 * float(each) for each in (test.statistic, *test.proportion_ci())))


def exponent(sizes: ArrayLike, costs: ArrayLike) -> Interval:
    """The slope of log cost on log size."""
    line = stats.linregress(np.log(np.asarray(sizes, float)), np.log(np.asarray(costs, float)))
    half = stats.t.ppf(0.975, np.size(sizes) - 2) * line.stderr
    return Interval(float(line.slope), float(line.slope - half), float(line.slope + half))


def paired(runs: pd.DataFrame, by: str = "solver", value: str = "final") -> pd.DataFrame:
    """One row for each seed and one column for each solver, in their order."""
    return runs.pivot(index="seed", columns=by, values=value)[runs[by].unique()]


def bands(runs: pd.DataFrame, by: Sequence[str], y: str, *beside: str, thin: bool = False) -> pd.DataFrame:
    """The median and the range of a column within each group of runs, as a table for ``reports.lines``.

    Parameters
    ----------
    runs : pandas.DataFrame
        A row for each run, as ``Experiment.grid`` returns it.
    by : sequence of str
        The columns whose values make a group. The runs of a group usually differ only in their seeds.
    y : str
        The column to summarise. Each cell is a number, or a curve with a value for each iteration. A curve that ended
        early keeps its last value.
    *beside : str
        Further columns of the same form, such as ``"seconds"``, of which only the median is taken.
    thin : bool, default False
        Keep only about 100 iterations, evenly spaced on a logarithmic axis.

    Returns
    -------
    pandas.DataFrame
        A row for each group, or for each group and ``iteration`` if `y` holds curves. It has the columns of `by`, the
        medians of `y` and `beside` under their own names, and the least and greatest `y` with the suffixes ``_low``
        and ``_high``.

    Examples
    --------
    >>> import pandas as pd
    >>> from replication import experiments
    >>> runs = pd.DataFrame({"solver": "mu", "error": [[1.0, 0.5], [1.0, 0.3], [1.0, 0.2]]})
    >>> experiments.bands(runs, ["solver"], "error")
      solver  iteration  error  error_low  error_high
    0     mu          0    1.0        1.0         1.0
    1     mu          1    0.3        0.2         0.5
    """
    parts = []
    for key, group in runs.groupby(list(by), sort=False):
        length = max(map(np.size, group[y]))
        stacks = {name: np.array([_padded(curve, length) for curve in group[name]]) for name in (y, *beside)}
        columns = dict(zip(by, key, strict=True))
        if np.ndim(group[y].iloc[0]):
            columns["iteration"] = range(length)
        columns |= {name: np.median(stack, axis=0) for name, stack in stacks.items()}
        table = pd.DataFrame(columns | {f"{y}_low": stacks[y].min(axis=0), f"{y}_high": stacks[y].max(axis=0)})
        if thin:
            table = table.iloc[np.unique(np.geomspace(1, length, 120).round().astype(int)) - 1]
        parts.append(table)
    return pd.concat(parts, ignore_index=True)


def _padded(curve: ArrayLike, length: int) -> np.ndarray:
    return np.pad(np.atleast_1d(curve), (0, length - np.size(curve)), "edge")


def profile(costs: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's performance profile, from one row of seconds for each problem; infinite for a miss."""
    ratios = costs.div(costs.min(axis=1), axis=0)
    widest = 1.5 * max(ratios[np.isfinite(ratios)].max().fillna(1).max(), 2)
    factors = np.geomspace(1, widest, 100)
    shares = {name: (ratios[name].to_numpy() <= factors[:, None]).mean(axis=1) for name in costs}
    return pd.concat(
        pd.DataFrame({"solver": name, "seconds_factor": factors, "seconds_share": each})
        for name, each in shares.items()
    )
