"""The claims of the post on Sha, Lin, Saul and Lee's method."""

from dataclasses import replace

import numpy as np
import pandas as pd

from replication.experiments.analysis.statistics import paired
from replication.experiments.verdicts import (
    INCONCLUSIVE,
    LOSES,
    Finding,
    always,
    claim,
    compared_by_factor,
    for_information,
    measured,
    mostly,
    remark,
    sometimes,
)

SOURCES = ("sha2007", "post")
ROUGH_GAP, FINE_GAP = 1e-2, 1e-6
FACTOR = 2  # A method is slower or quicker than another only if they differ by this factor.
RARE = 5  # Something "can happen" if it does so in more than this many percent of the problems.
_DRAWS = "The post shows one unseeded draw. We repeat it over seeds."


@claim(
    "Under the general multiplicative update, x stays nonnegative and F never goes up.",
    source="The post, after (4), where it reports Sha et al.'s theorem.",
    figure="qp_convergence",
    rule="Both hold at each of 300 steps on every problem; a rise under 1e-10 of F is rounding.",
    deviations=f"{_DRAWS} Where b > 0 we use an equal form of (11) that does not cancel.",
    citations=SOURCES,
)
def q1(runs: pd.DataFrame) -> list[Finding]:
    runs = runs[runs.method == "MU"]
    nonnegative = runs.smallest.map(min) >= 0
    return [always("Problems with x ≥ 0 throughout", nonnegative), always("Problems without a rise", runs.rises == 0)]


@claim(
    "That update reaches the global minimum, and needs no step size.",
    source="The post, after (4) and after (6), where it reports Sha et al.'s theorem.",
    figure="qp_convergence",
    rule="On every problem it comes within a relative gap of 1e-6 of the exact optimum, in at most 200,000 steps.",
    deviations=f"{_DRAWS} The post stops after 100 steps, well short of the optimum.",
    citations=SOURCES,
)
def q2(arrivals: pd.DataFrame, runs: pd.DataFrame) -> list[Finding]:
    early = runs[runs.method == "MU"].gap.map(lambda gap: gap[100])
    return [
        always("Problems on which it arrives", arrivals.reached),
        measured("Steps that it takes", arrivals.steps),
        measured("Relative gap after 100 steps", early),
    ]


@claim(
    "Gradient descent without a projection can make x infeasible.",
    source="The post, between (1) and (2).",
    figure="qp_failures",
    rule=f"At the safe step 1/‖A‖ an entry turns negative within 100 steps, in a share of the problems whose interval "
    f"lies above {RARE}%.",
    deviations="The post's (1) omits the step size.",
    citations=SOURCES,
)
def q3(runs: pd.DataFrame) -> list[Finding]:
    return [sometimes("Problems with a negative iterate", runs.smallest.map(min) < 0, RARE)]


@claim(
    "With projected or exponentiated gradient, a small step is slow and a large one oscillates.",
    source="The post, after (2). It says this of the additive rules, and we extend it to (3).",
    figure="qp_steps",
    rule=f"For each method, the default step wins against 1/100 of it by a factor of {FACTOR} in the gap; and at 100 "
    "times the default, F rises or the run diverges in most problems: the share's interval is above 50%.",
    deviations="The post gives no experiment for this. The sweep is ours.",
    citations=SOURCES,
)
def q4(runs: pd.DataFrame) -> list[Finding]:
    findings = []
    for method, group in runs.assign(final=runs.final.mask(runs.status == "diverged")).groupby("method", sort=False):
        gaps, large = paired(group, "multiple"), group[group.multiple == group.multiple.max()]
        default, small = gaps[1.0], gaps[group.multiple.min()]
        oscillates = (large.rises > 0) | (large.status == "diverged")
        findings += [
            compared_by_factor(f"{method}, gap at the default step over that at the small one", default, small, FACTOR),
            mostly(f"{method}, problems that oscillate at the large step", oscillates),
        ]
    return findings


def _steps_against_projection(runs: pd.DataFrame, method: str, setting: str) -> Finding:
    """A run that missed the target needs more steps than it was given, so a miss of ours can show only a loss."""
    steps, misses = paired(runs, "method", "steps"), (~runs.reached).groupby(runs.method).sum()
    finding = compared_by_factor(f"Steps of {method} over PGD's, {setting}", steps[method], steps["PGD"], FACTOR)
    if not (misses[method] or misses["PGD"]):
        return finding
    missed = f"runs that missed the target: {method} {misses[method]}, PGD {misses['PGD']}"
    stands = not misses["PGD"] if finding.outcome == LOSES else finding.holds and not misses[method]
    return (
        replace(finding, obstacle=missed)
        if stands
        else replace(finding, obstacle=missed, outcome=INCONCLUSIVE, holds=None)
    )


@claim(
    "When the solution is sparse, multiplicative updates are far quicker than additive ones.",
    source="The post, after (4). It is the blog's own remark on exponentiated gradient, made before Sha et al.'s "
    "update is introduced, and no claim of theirs.",
    figure="qp_accuracy",
    rule=f"With 5% of the solution nonzero, MU and EG each win against projected gradient by a factor of {FACTOR} in "
    f"the steps to a gap of {ROUGH_GAP:g} and to one of {FINE_GAP:g}, since the post names no accuracy. Each kind and "
    "size of matrix is a test of its own. Dense solutions are the control.",
    deviations="The post gives no experiment for this. For every problem and gap, EG and PGD each get the best of the "
    "same ladder of steps. A miss counts as the limit, and an outcome that more steps could change is inconclusive.",
    citations=SOURCES,
)
def q5(sparse: pd.DataFrame, dense: pd.DataFrame) -> list[Finding]:
    """`sparse` has a row for each run and gap."""
    findings = []
    for (matrix, n, gap), group in sparse[sparse.gap.isin([ROUGH_GAP, FINE_GAP])].groupby(["matrix", "n", "gap"]):
        setting = f"{matrix}, n = {n}, to {gap:g}"
        findings += [_steps_against_projection(group, method, setting) for method in ("MU", "EG")]
    for matrix, group in dense.groupby("matrix", sort=False):
        findings += [for_information(_steps_against_projection(group, m, f"{matrix}, dense")) for m in ("MU", "EG")]
    tuned = sparse[(sparse.method != "MU") & (sparse.gap == FINE_GAP)]
    return [
        *findings,
        remark(f"The best step is at the edge of its range in {tuned.at_edge.sum()} of {len(tuned)} runs."),
    ]


@claim(
    "Rule (6) can break down if A has negative entries, and is a special case of rule (11).",
    source="The post, after (6).",
    figure="qp_failures",
    rule=f"Rule (6) makes an entry negative in a share of the post's problems whose interval lies above {RARE}%; and "
    "for A ≥ 0 and b ≤ 0 the two rules end within 1e-10 of each other in every problem.",
    deviations="The library refuses such an A for rule (6), so the experiment applies the formula itself.",
    citations=SOURCES,
)
def q6(runs: pd.DataFrame) -> list[Finding]:
    return [
        sometimes("Problems in which (6) goes negative", runs.smallest.map(min) < 0, RARE),
        always("Problems in which (6) and (11) agree", runs.difference < 1e-10),
    ]


@claim(
    "The cost moves erratically if A is only entrywise nonnegative, rather than symmetric semidefinite.",
    source="The blog's own remark, after its program.",
    figure="qp_failures",
    rule="F rises at some step of 100 in most problems: the share's interval is above 50%. The control makes each A "
    "symmetric, which tells whether asymmetry or indefiniteness is the cause.",
    deviations="The post does not give that matrix; ours is uniform on (0, 10). The library refuses it, so the "
    "experiment applies the formula itself.",
    citations=SOURCES,
)
def q7(problems: pd.DataFrame) -> list[Finding]:
    rises, control = np.isfinite(problems.first_rise), np.isfinite(problems.first_rise_if_symmetric)
    cause = ", so asymmetry is the cause" if rises.any() and problems.indefinite.all() and not control.any() else ""
    return [
        mostly("Problems in which F rises", rises),
        replace(for_information(mostly("The same once A is made symmetric", control)), holds=None),
        remark(
            f"Made symmetric, {problems.indefinite.mean():.0%} of the matrices are still indefinite, and F rises for "
            f"{control.sum() or 'none'} of them{cause}."
        ),
    ]
