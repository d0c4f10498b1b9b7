"""Applying a study's claims to its table of runs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from replication.experiments.problems.measuring import Measure
from replication.experiments.runs.loading import explain
from replication.experiments.studies.study_file import Study
from replication.experiments.verdicts import INCONCLUSIVE, LOSES, NO_EFFECT, Claim, Finding, claims_in, timed


def judge(study: Study, runs: pd.DataFrame) -> list[dict[str, object]]:
    """The entries of claims.json."""
    if study.claims is None:
        return []
    titles = [posed.facts.title for posed in study.problems]
    measures = [*study.measures, study.metrics[0].measure]
    with study.claims.loaded() as module:
        return [
            replace(claim, function=partial(_marked_findings, claim, measures)).judged(titles, runs)
            for claim in claims_in(module).values()
        ]


def _marked_findings(claim: Claim, measures: list[Measure], runs: pd.DataFrame) -> list[Finding]:
    """A rule is any function, so we learn what a finding rests on by changing the table and applying the rule again.

    A finding that changes with the timed numbers rests on the clock, so `verify` must skip it. A win that is lost when
    the unsettled solvers catch up rests on their tuning, and is inconclusive.
    """
    without_clock = [str(finding) for finding in _findings(claim, _with_other_timed_numbers(runs))]
    caught_up = {}
    if "settled" in runs and runs.settled.eq(False).any():
        caught_up = {each.what: each.result for each in _findings(claim, _with_unsettled_level(runs, measures))}
    findings = []
    for finding in _findings(claim, runs):
        marked = finding if str(finding) in without_clock else timed(finding)
        is_a_win = finding.holds or finding.outcome == LOSES
        if is_a_win and caught_up.get(finding.what, finding.result) != finding.result:
            marked = replace(marked, holds=None, outcome=INCONCLUSIVE, obstacle="the loser's tuning has not settled")
        findings.append(marked)
    return findings


def _with_unsettled_level(runs: pd.DataFrame, measures: list[Measure]) -> pd.DataFrame:
    """The table as it would be if each solver whose search has not settled were as good as the best."""
    starts, level = runs.groupby(["problem", "seed", "budget"]), runs.copy()
    for measure in measures:
        best = starts[measure.column].transform("max" if measure.higher_is_better else "min")
        level[measure.column] = runs[measure.column].mask(runs.settled.eq(False) & runs[measure.column].notna(), best)
    return level


def _with_other_timed_numbers(runs: pd.DataFrame) -> pd.DataFrame:
    """Each timed number is blanked. One that is blank already, since its run ran out of time, becomes 1."""
    numbers = runs.select_dtypes("float").drop(columns="rank", errors="ignore")
    is_timed = np.logical_or.outer(
        runs.budget.isin(["seconds", "target"]).to_numpy(), numbers.columns.str.startswith("seconds")
    )
    return runs.assign(**numbers.mask(is_timed, np.where(numbers.isna(), 1.0, np.nan)))


def _findings(claim: Claim, runs: pd.DataFrame) -> list[Finding]:
    """A mistake in a rule makes its claim untestable, and does not cost the rest of the report."""
    try:
        return claim.findings(runs.copy())
    except Exception as error:
        return [Finding("The rule could not be applied", NO_EFFECT, "{}", None, obstacle=explain(error))]
