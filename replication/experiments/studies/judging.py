"""Applying a study's claims to its table of runs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from replication.experiments.runs.loading import explain
from replication.experiments.studies.study_file import Study
from replication.experiments.verdicts import NO_EFFECT, Claim, Finding, claims_in, timed


def judge(study: Study, runs: pd.DataFrame) -> list[dict[str, object]]:
    """The entries of claims.json."""
    if study.claims is None:
        return []
    titles = [posed.facts.title for posed in study.problems]
    with study.claims.loaded() as module:
        claims = claims_in(module).values()
        return [replace(each, function=list).judged(titles, _marked_findings(each, runs)) for each in claims]


def _marked_findings(claim: Claim, runs: pd.DataFrame) -> list[Finding]:
    """A finding that changes when the timed numbers are blanked rests on the clock, so `verify` must skip it."""
    without_clock = [str(finding) for finding in _findings(claim, _without_timed_numbers(runs))]
    return [finding if str(finding) in without_clock else timed(finding) for finding in _findings(claim, runs)]


def _without_timed_numbers(runs: pd.DataFrame) -> pd.DataFrame:
    numbers = runs.select_dtypes("float").drop(columns="rank", errors="ignore")
    is_timed = np.logical_or.outer(
        runs.budget.isin(["seconds", "target"]).to_numpy(), numbers.columns.str.startswith("seconds")
    )
    return runs.assign(**numbers.mask(is_timed))


def _findings(claim: Claim, runs: pd.DataFrame) -> list[Finding]:
    """A mistake in a rule makes its claim untestable, and does not cost the rest of the report."""
    try:
        return claim.findings(runs.copy())
    except Exception as error:
        return [Finding("The rule could not be applied", NO_EFFECT, "{}", None, obstacle=explain(error))]
