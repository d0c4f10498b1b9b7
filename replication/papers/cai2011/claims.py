"""Do the published numbers come out, and what does graph-regularised NMF owe its clusters to?"""

import numpy as np
import pandas as pd
from scipy import stats

from replication.experiments.analysis import statistics
from replication.experiments.analysis.statistics import Interval
from replication.experiments.published import to_every_digit
from replication.experiments.verdicts import (
    EQUIVALENT,
    INCONCLUSIVE,
    WINS,
    Finding,
    all_of,
    at_most,
    claim,
    for_information,
    measured,
    outcome_of,
)

MEASURES = {"accuracy": "accuracy", "nmi_max": "NMI"}
PUBLISHED_SUBSETS = 20
MARGIN = 1.0  # These are points of accuracy or of NMI.
STABLE_WITHIN = 3.0
CONVERGED_WITHIN = 1.05
TABLES = (
    "We draw 10 subsets for each number of classes, where the paper draws 20 others. Each factorisation makes 100 "
    "iterations from one start of the authors' kind. The baselines are scikit-learn's, and k-means starts by k-means++."
)
CONTROLS = "One number of classes for each data set (10, 20 and 10), with 5 subsets, from starts of the authors' kind."


def averages(runs: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Our averages in percent, with the 95% interval of their difference from the published ones.

    The published averages rest on drawn subsets too. We take their variance between subsets to be the same as ours.
    """
    rows = []
    for row in published.itertuples():
        own = runs[(runs.data == row.data) & (runs.label == row.method)]
        by_classes = (100 * own[row.measure]).groupby(own.problem)
        variance = (by_classes.var() * (1 / by_classes.size() + 1 / PUBLISHED_SUBSETS)).sum() / by_classes.ngroups**2
        ours, radius = by_classes.mean().mean(), stats.t.ppf(0.975, len(own) - by_classes.ngroups) * np.sqrt(variance)
        gap = ours - float(row.published)
        verdict = "matches" if abs(gap) <= radius else "higher" if gap > 0 else "lower"
        rows.append({"ours": ours, "gap": gap, "gap_low": gap - radius, "gap_high": gap + radius, "verdict": verdict})
    return published.reset_index(drop=True).join(pd.DataFrame(rows))


def _in_points(what: str, differences: pd.Series, margin: float, wanted: str) -> Finding:
    """The mean of paired differences, of which a positive one is a win."""
    effect = statistics.mean(100 * differences)
    outcome = outcome_of(Interval(-effect.estimate, -effect.high, -effect.low), -margin, margin)
    return Finding(what, effect, "{:+.1f}", None if outcome == INCONCLUSIVE else outcome == wanted, outcome=outcome)


@claim(
    "The averages of Tables 3 to 5 come out as published.",
    figure="cai_tables",
    rule="For each of the 30 averages, the 95% interval of ours less the published one holds zero.",
    deviations=TABLES,
)
def g1(table: pd.DataFrame) -> list[Finding]:
    return [
        Finding(
            f"{row.method} on {row.data}, {MEASURES[row.measure]} less the published {row.published}",
            Interval(row.gap, row.gap_low, row.gap_high),
            "{:+.1f}",
            row.verdict == "matches",
        )
        for row in table.itertuples()
    ]


@claim(
    "The seeded example of the authors' code comes out to every printed digit.",
    figure="cai_example",
    rule="Each NMI, from our own `mu` and `graph` and MATLAB's random numbers, rounds to the printed one.",
    deviations="The authors keep each denominator at 1e-10 or more, and we do not.",
)
def g2(table: pd.DataFrame) -> list[Finding]:
    return [to_every_digit(f"{row.method} on {row.data}", row.ours, row.published) for row in table.itertuples()]


@claim(
    "GNMF clusters better than k-means, PCA, normalised cut and NMF on all three data sets.",
    figure="cai_tables",
    rule=f"On each data set it wins against all four in accuracy and in NMI, by a margin of {MARGIN:g} point. A seed "
    "gives one average over the numbers of classes, and all methods share its subsets.",
    deviations=TABLES,
)
def g3(runs: pd.DataFrame) -> list[Finding]:
    findings = []
    for data, own in runs.groupby("data", sort=False):
        against = []
        for column, name in MEASURES.items():
            means = own.pivot_table(index="seed", columns="label", values=column, sort=False)
            against += [
                _in_points(f"{data}, {name} over {rival}'s", means["GNMF"] - means[rival], MARGIN, WINS)
                for rival in means.columns.drop("GNMF")
            ]
        findings += all_of(str(data), against)
    return findings


@claim(
    "GNMF is stable for λ from 10 to 1000.",
    figure="cai_weight",
    rule=f"The NMI at λ = 10 and at λ = 1000 lies within {STABLE_WITHIN:g} points of that at λ = 100.",
    deviations=CONTROLS,
)
def g4(runs: pd.DataFrame) -> list[Finding]:
    findings = []
    for data, own in runs.groupby("set", sort=False):
        nmi = own.pivot(index="seed", columns="weight", values="nmi")
        findings += [
            _in_points(
                f"{data}, NMI at λ = {weight} less that at 100", nmi[weight] - nmi[100], STABLE_WITHIN, EQUIVALENT
            )
            for weight in (10, 1000)
        ]
    return findings


@claim(
    "GNMF's updates converge within about 100 iterations.",
    figure="cai_stopping",
    rule=f"The objective after 100 iterations is at most {CONVERGED_WITHIN} times that after 1000.",
    deviations=CONTROLS,
)
def g5(runs: pd.DataFrame) -> list[Finding]:
    findings = []
    for data, own in runs.groupby("set", sort=False):
        objective = own.pivot(index="seed", columns="epoch", values="objective")
        findings.append(
            at_most(f"{data}, after 100 over after 1000", objective[100] / objective[1000], CONVERGED_WITHIN)
        )
        fallen = (objective[1] - objective[100]) / (objective[1] - objective[1000])
        findings.append(
            measured(f"{data}, the share of the fall since iteration 1 that is made by then", fallen, "{:.3f}")
        )
    return findings


@claim(
    "Our own question: part of GNMF's gain comes from stopping early, and not from the optimum.",
    figure="cai_stopping",
    rule=f"The NMI after 100 iterations is above that after 3000 of the same run, by a margin of {MARGIN:g} point. The "
    "gain of the longer run over plain NMF is shown beside it, and so is the effect of a start that is scaled to V.",
    deviations=f"{CONTROLS} On tdt2 the longer run has 1000 iterations.",
)
def g6(runs: pd.DataFrame, plain: pd.DataFrame, rescaled: pd.DataFrame) -> list[Finding]:
    findings = []
    for data, own in runs.groupby("set", sort=False):
        nmi, last = own.pivot(index="seed", columns="epoch", values="nmi"), own.epoch.max()
        findings.append(_in_points(f"{data}, NMI after 100 less that after {last}", nmi[100] - nmi[last], MARGIN, WINS))
        gain = nmi[last] - plain[plain.set == data].set_index("seed").nmi
        findings.append(for_information(_in_points(f"{data}, NMI after {last} over plain NMF's", gain, MARGIN, WINS)))
        gain = rescaled[rescaled.set == data].set_index("seed").nmi - nmi[100]
        findings.append(for_information(_in_points(f"{data}, change from a start scaled to V", gain, MARGIN, WINS)))
    return findings
