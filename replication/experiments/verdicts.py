"""Claims, and the rules that turn runs into a verdict on each.

A rule is a function from tables of runs to findings. A finding is one effect, with its 95% interval and whether it
holds. The functions `compared`, `always`, `mostly`, `lower`, `at_most` and `near` each make one::

    @claim("My solver ends below HALS.", rule="It wins by a margin of 1%.")
    def c1(runs):
        errors = runs.pivot(index="seed", columns="solver", values="error")
        return [compared("Error against HALS's", errors["mine"], errors["hals"], margin=1)]

A run that failed has NaN for its measures. A finding with one such value never holds, so it cannot hide in a mean.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from replication.core.errors import InputError
from replication.experiments.analysis import statistics
from replication.experiments.analysis.statistics import Interval
from replication.reports import evidence

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_TESTABLE = "reproduced", "partly reproduced", "not reproduced", "not testable"
WINS, LOSES, EQUIVALENT, INCONCLUSIVE, UNSTABLE = "wins", "loses", "equivalent", "inconclusive", "unstable"
RELAPSE = 10.0  # A run that ends more than this many percent above its own best is unstable.
NO_EFFECT = Interval(np.nan, np.nan, np.nan)
ROUNDING = 1e-9  # A change of fewer percent than this is no change.
EXPONENT_MARGIN = 0.25  # An exponent that comes this near to a power counts as reaching it.


@dataclass(frozen=True)
class Finding:
    """One effect with its interval, and whether it supports a claim."""

    what: str
    effect: Interval
    number_format: str
    holds: bool | None
    """It is None if the runs cannot say."""
    decides: bool = True
    """Whether it counts towards the verdict."""
    timed: bool = False
    """Whether it rests on the clock. `replicate verify` does not expect such a finding to repeat."""
    obstacle: str | None = None
    """Why there is no effect to report, if there is none."""
    outcome: str | None = None
    """For a test with a margin, one of `WINS`, `LOSES`, `EQUIVALENT`, `INCONCLUSIVE` and `UNSTABLE`."""
    part: str | None = None
    """The part of the claim that needs this finding together with others. `all_of` sets it."""
    is_remark: bool = False

    @property
    def value(self) -> str:
        """The effect with its interval as text, and what is wrong with the runs if anything is."""
        if self.obstacle and np.isnan(self.effect.estimate):
            return self.obstacle
        estimate, low, high = (self.number_format.format(number) for number in self.effect)
        value = estimate if np.isnan(self.effect.low) else f"{estimate} [{low}, {high}]"
        return f"{value}; {self.obstacle}" if self.obstacle else value

    @property
    def result(self) -> str:
        """One word for how the test came out. It is empty if there was no test."""
        if self.outcome or self.holds is None:
            return self.outcome or ""
        return "holds" if self.holds else "fails"

    def __str__(self) -> str:
        if self.is_remark:
            return self.what
        shows_result = self.outcome or (self.decides and self.result)
        return f"{self.what}: {self.value} ({self.result})" if shows_result else f"{self.what}: {self.value}"

    def as_json(self) -> dict[str, object]:
        holds = None if self.holds is None else bool(self.holds)
        numbers = {name: value if np.isfinite(value) else None for name, value in self.effect._asdict().items()}
        words = {"text": str(self), "what": self.what, "value": self.value, "result": self.result, "part": self.part}
        return {**words, "holds": holds, "decides": self.decides, "timed": self.timed, **numbers}


def verdict(findings: Sequence[Finding]) -> str:
    """A claim is reproduced if all the findings that decide it hold, and partly reproduced if some of them do.

    A finding that fails takes with it the others of its `all_of`. One that is inconclusive counts for neither side, so
    a claim with no other kind is not testable by these runs. Nor is a claim for which a test could not be made at all.
    """
    deciding = [finding for finding in findings if finding.decides]
    if any(finding.holds is None and not finding.outcome for finding in deciding):
        return NOT_TESTABLE
    decided = [finding for finding in deciding if finding.holds is not None]
    if not decided:
        return NOT_TESTABLE
    if all(finding.holds for finding in deciding):
        return REPRODUCED
    refuted = {finding.part for finding in decided if finding.part and not finding.holds}
    return PARTLY if any(finding.holds and finding.part not in refuted for finding in decided) else NOT_REPRODUCED


def all_of(part: str, findings: Iterable[Finding]) -> list[Finding]:
    """The findings as one part of a claim, such as "better than all three", which is false once one of them fails."""
    return [replace(finding, part=part) for finding in findings]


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
    """Holds if every case is true."""
    cases = _numbers(cases)
    what = f"{what}, of {len(cases)}"
    return _unusable(what, cases) or Finding(what, statistics.share(cases != 0), "{:.0f}%", bool(cases.all()))


def mostly(what: str, cases: ArrayLike) -> Finding:
    """Holds if the interval for the share of true cases lies above one half."""
    return sometimes(what, cases, 50)


def sometimes(what: str, cases: ArrayLike, margin: float) -> Finding:
    """Holds if the interval for the share of true cases lies above `margin` percent. It tests "this can happen"."""
    finding = always(what, cases)
    return finding if finding.obstacle else replace(finding, holds=finding.effect.low > margin)


def lower(what: str, ours: ArrayLike, theirs: ArrayLike, by: float = 0.0) -> Finding:
    """Holds if `ours` is lower than `theirs` by more than `by` percent, over the whole interval of the change.

    The values must not be negative. They are paired by position, so give both in the same order of seeds.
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
    """Holds if `ours` wins: the whole interval of the paired change lies below −`margin` percent.

    It loses if the interval lies above +`margin`, is equivalent if the interval lies between the two, and is otherwise
    inconclusive. Before all of these it is unstable, if any run is among the `unstable_runs`. That counts against the
    claim if the run is ours, and for neither side if it is theirs.

    Parameters
    ----------
    ours, theirs
        For each seed, in the same order, a value that is not negative, or a whole curve whose last value is compared.
        Only a curve can show that a run ended far above its own best.
    margin
        The smallest difference that matters. State it before you see the runs.
    """
    limits = -margin - ROUNDING, margin + ROUNDING
    return _comparison(what, ours, theirs, statistics.change, "{:+.2f}%", limits, relapse)


def compared_by_factor(
    what: str, ours: Iterable[ArrayLike], theirs: Iterable[ArrayLike], factor: float, *, relapse: float = RELAPSE
) -> Finding:
    """As `compared`, for values that differ by multiples: `ours` wins if the ratio is below 1/`factor`."""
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
    """Holds if the interval for the geometric mean of the ratios lies below the limit."""
    finding = replace(measured(what, ratios, "{:.3g}×"), decides=True)
    return finding if finding.obstacle else replace(finding, holds=_lies_below(finding.effect, limit))


def near(what: str, values: ArrayLike, targets: ArrayLike, within: float, comparable: bool = True) -> Finding:
    """Holds if the geometric mean differs from one of the targets by at most the share `within` of that target.

    If the values are not `comparable` with the targets, as on other data, they are reported and cannot say.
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


def for_information(finding: Finding) -> Finding:
    """The same finding, shown beside the verdict without counting towards it."""
    return replace(finding, decides=False)


def remark(sentence: str) -> Finding:
    """A sentence that the rule has made from the runs, as that a tuned value sits at the edge of its range."""
    return Finding(sentence, NO_EFFECT, "{}", None, decides=False, is_remark=True)


def timed(finding: Finding) -> Finding:
    """The same finding, marked as resting on the clock."""
    return replace(finding, timed=True)


Rule = Callable[..., Finding | Iterable[Finding]]


@dataclass(frozen=True)
class Claim:
    """A statement, with the function that tests it. `claim` makes one and describes the fields."""

    id: str
    statement: str
    rule: str
    figure: str | None
    deviations: str
    citations: tuple[str, ...]
    caveat: str | None
    function: Rule

    def findings(self, *tables: object) -> list[Finding]:
        returned = self.function(*tables)
        findings = list(returned) if isinstance(returned, Iterable) else [returned]
        for finding in findings:
            if not isinstance(finding, Finding):
                raise InputError(
                    f"The claim {self.id} returned a {type(finding).__name__}. Return a list of findings, such as "
                    "those that `lower`, `at_most` and `always` make."
                )
        return findings

    def judged(self, data_titles: Sequence[str], *tables: object) -> dict[str, object]:
        """Apply the rule to the tables, and return the claim's entry in claims.json."""
        findings = self.findings(*tables)
        rows = [finding.as_json() for finding in findings if not finding.is_remark]
        remarks = [finding.what for finding in findings if finding.is_remark]
        sentences = [*(f"{row['text']}." for row in rows), *remarks]
        if data_titles:
            sentences.append(f"Data: {'; '.join(data_titles)}.")
        if self.caveat:
            sentences.append(self.caveat)
        return {
            "id": self.id,
            "claim": self.statement,
            "verdict": verdict(findings),
            "summary": evidence.sentence(rows),
            "remarks": remarks,
            "evidence": " ".join(sentences),
            "rule": self.rule,
            "data": list(data_titles),
            "reconstruction": self.caveat is not None,  # Version 1 of the format marks a caveat by this key.
            "caveat": self.caveat,
            "deviations": self.deviations,
            "figure": self.figure,
            "citations": list(self.citations),
            "findings": rows,
        }


def claims_in(module: object) -> dict[str, Claim]:
    """The claims of a file by their names there, in its order."""
    return {name: value for name, value in vars(module).items() if isinstance(value, Claim)}


def claim(
    statement: str,
    rule: str = "",
    figure: str | None = None,
    deviations: str = "None.",
    citations: str | Sequence[str] = (),
    caveat: str | None = None,
) -> Callable[[Rule], Claim]:
    """Make a `Claim` of a function from tables of runs to findings. Its id is the function's name in capitals.

    Parameters
    ----------
    statement
        What is claimed, as a sentence.
    rule
        The test that the function applies, in words. The default is the function's docstring.
    figure
        The name of the figure beside which the verdict is shown.
    deviations
        How the experiment differs from that of the claim's source.
    citations
        The BibTeX keys of the claim's sources.
    caveat
        A sentence that must accompany the verdict.
    """
    if not isinstance(statement, str):
        raise InputError('@claim needs the statement that it tests, as in @claim("My solver is the best.").')
    keys = (citations,) if isinstance(citations, str) else tuple(citations)

    def make(function: Rule) -> Claim:
        words = rule or " ".join((function.__doc__ or "").split())
        return Claim(function.__name__.upper(), statement, words, figure, deviations, keys, caveat, function)

    return make
