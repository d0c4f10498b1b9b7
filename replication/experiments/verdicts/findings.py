"""A finding is one effect with its interval. The findings of a claim add up to its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from replication.experiments.analysis.statistics import Interval

REPRODUCED, PARTLY, NOT_REPRODUCED, NOT_TESTABLE = "reproduced", "partly reproduced", "not reproduced", "not testable"
WINS, LOSES, EQUIVALENT, INCONCLUSIVE, UNSTABLE = "wins", "loses", "equivalent", "inconclusive", "unstable"
NO_EFFECT = Interval(np.nan, np.nan, np.nan)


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
    """Join findings into one part of a claim, such as "better than all three", which is false once one of them fails.

    Parameters
    ----------
    part : str
        The name of that part.
    findings : iterable of Finding
        The findings that it needs.

    Returns
    -------
    list of Finding
        The same findings, marked as belonging together.

    Examples
    --------
    >>> from replication.experiments import all_of, always
    >>> both = all_of("steady", [always("No rise", [True, True]), always("No failure", [True, False])])
    >>> [finding.holds for finding in both]
    [True, False]
    """
    return [replace(finding, part=part) for finding in findings]


def for_information(finding: Finding) -> Finding:
    """The same finding, shown beside the verdict without counting towards it."""
    return replace(finding, decides=False)


def remark(sentence: str) -> Finding:
    """Put a sentence beside the evidence, such as that a tuned value sits at the edge of its range.

    Parameters
    ----------
    sentence : str
        A whole sentence, which the rule has made from the runs.

    Returns
    -------
    Finding
        It tests nothing, and does not count towards the verdict.

    Examples
    --------
    >>> from replication.experiments import remark
    >>> print(remark("The best step is the largest that was tried."))
    The best step is the largest that was tried.
    """
    return Finding(sentence, NO_EFFECT, "{}", None, decides=False, is_remark=True)


def timed(finding: Finding) -> Finding:
    """Mark a finding as resting on the clock, so that ``replicate verify`` does not expect it to repeat.

    Parameters
    ----------
    finding : Finding
        One that was made from times.

    Returns
    -------
    Finding
        The same finding with the mark.

    Examples
    --------
    >>> from replication.experiments import lower, timed
    >>> timed(lower("Seconds", [1.0, 1.1, 0.9], [2.0, 2.1, 1.9])).timed
    True
    """
    return replace(finding, timed=True)
