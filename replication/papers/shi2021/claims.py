"""Shi and Bai's claims: S1 and S2 on SVAG, and N1 to N11 on NMF."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from replication.core.wording import listed
from replication.experiments.analysis.statistics import paired
from replication.experiments.verdicts import (
    EXPONENT_MARGIN,
    INCONCLUSIVE,
    NO_EFFECT,
    NOT_REPRODUCED,
    NOT_TESTABLE,
    PARTLY,
    REPRODUCED,
    Finding,
    all_of,
    always,
    claim,
    compared,
    compared_by_factor,
    for_information,
    grows_no_faster,
    measured,
    near,
    remark,
    timed,
    verdict,
)
from replication.papers.shi2021 import controls, rivals
from replication.papers.shi2021.rivals import MARGIN, READINGS, RIVALS
from replication.papers.shi2021.tasks import SUMMING
from replication.papers.shi2021.tuning import LARGEST_RISE

SOURCES = ("shi2021",)
SVAG_SOURCES = ("shi2021", "morin2019")
CAVEAT = "This concerns our reconstruction of SVPAGMU."
PAPER_ERRORS = {15: (0.1379,), 30: (0.1125, 0.1275)}
PAPER_STATIONS = {"53276": 0.0843, "56128": 0.0772, "58646": 0.0897, "51542": 0.0823}
# These margins are in percent, as is MARGIN, which is the smallest change of error that matters.
CLEAR_MARGIN, TIME_MARGIN = 1.0, 5.0
OTHER_MARGINS = (0.25, 0.5, 1.0)
SWING_FACTOR = 1.25
_TUNED = (
    "The paper's settings are lost, so each solver is tuned until its search has settled, with α ≤ 1 and ρ < 1. The "
    "paper samples one column in a step. With that, every method fails at its tuned step, so we take even batches "
    "of 20 columns. Errors are taken at the stored H."
)
_EITHER = "The paper leaves our two readings open, so the one that does better decides."
_STAND_IN = "The authors' humidity data may not be passed on."
_WORDS = {REPRODUCED: REPRODUCED, PARTLY: PARTLY, NOT_TESTABLE: INCONCLUSIVE, NOT_REPRODUCED: "not supported"}


def _by_margin(test: Callable[[float], list[Finding]]) -> list[Finding]:
    """The verdicts that other margins would give."""
    words = {f"The verdict at a margin of {margin:g}%": _WORDS[verdict(test(margin))] for margin in OTHER_MARGINS}
    return [Finding(what, NO_EFFECT, "{}", None, decides=False, obstacle=word) for what, word in words.items()]


def _best_reading(test: Callable[[str, float], list[Finding]], margin: float) -> list[Finding]:
    """The findings of `test(solver, margin)` for both readings, and the verdicts that other margins would give.

    Only the reading with the better verdict decides, since a claim holds if some admissible choice bears it out.
    """

    def standing(findings: list[Finding]) -> int:
        return (REPRODUCED, PARTLY, NOT_TESTABLE, NOT_REPRODUCED).index(verdict(findings))

    def at(margin: float) -> list[list[Finding]]:
        return sorted((test(solver, margin) for solver in READINGS), key=standing)

    better, worse = at(margin)
    each = [f"{_WORDS[verdict(test(solver, margin))]} under the {reading}" for solver, reading in READINGS.items()]
    further = [*map(for_information, worse), *_by_margin(lambda other: at(other)[0])]
    return [*better, *further, remark(f"The claim is {listed(each)}.")]


def _against_rivals(errors: dict[str, pd.DataFrame], margin: float) -> list[Finding]:
    """A reading of SVPAGMU must win against every rival in every table of errors."""

    def test(solver: str, margin: float) -> list[Finding]:
        comparisons = [
            compared(f"Error against {rival}'s{setting}, {READINGS[solver]}", table[solver], table[rival], margin)
            for setting, table in errors.items()
            for rival in RIVALS
        ]
        return all_of(READINGS[solver], comparisons)

    return _best_reading(test, margin)


def _edges(runs: pd.DataFrame) -> Finding:
    solvers_at: dict[str, dict[str, None]] = {}
    for run in runs.itertuples():
        for edge in run.edges:
            solvers_at.setdefault(edge, {})[run.solver.replace(", table", " with a table")] = None
    found = "; ".join(f"{edge} ({', '.join(solvers)})" for edge, solvers in solvers_at.items())
    return remark(f"Tuned values at the edge of their range: {found or 'none'}.")


def _epoch_seconds(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """The time of each run's median epoch, which a passing stall of the machine does not move."""
    seconds = runs.seconds.map(lambda seconds: np.median(np.diff(seconds)) if len(seconds) > 1 else np.nan)
    return paired(runs.assign(final=seconds.mask(rivals.failed(runs))), by)


def _falls(values: np.ndarray) -> bool:
    return bool((np.diff(values) < 0).all())


@claim(
    "SVAG reduces to SAG at θ = 1 and to SAGA at θ = N.",
    source="Section 1.2, after (6).",
    figure="finite_sum",
    rule="On the same samples, SVAG ends within 1e-10 of separately written SAG and SAGA in every run.",
    deviations="Equation (6) is missing from our copy; we take it from Morin and Giselsson.",
    citations=SVAG_SOURCES,
)
def s1(runs: pd.DataFrame) -> list[Finding]:
    return [always(f"Runs that agree with {name.upper()}", runs[name] < 1e-10) for name in ("sag", "saga")]


@claim(
    "SVAG outperforms SVRG and the other stochastic gradient methods.",
    source="The introduction and the end of Section 1.2, which report Morin and Giselsson's result.",
    figure="finite_sum",
    rule="At equal gradient evaluations, SVAG with 1 < θ < N wins against all four rivals on each loss. The margin is "
    "a factor of 1.5 in the gap. A run is unstable if it fails to descend, or ends at over ten times its own best gap.",
    deviations="The paper cites this and gives no experiment. The problems and the budget are ours, and each method "
    "is tuned until its search has settled.",
    citations=SVAG_SOURCES,
)
def s2(runs: pd.DataFrame, edges: list[str]) -> list[Finding]:
    findings = []
    for loss, group in runs.assign(gap=runs.gap.mask(runs.failed)).groupby("loss", sort=False):
        gaps = paired(group, value="gap")
        against = [
            compared_by_factor(f"Gap over {rival}'s, {loss}", gaps["SVAG"], gaps[rival], 1.5, relapse=900)
            for rival in gaps.columns.drop("SVAG")
        ]
        findings += all_of(str(loss), against)
    return [*findings, remark(f"Tuned values at the edge of their range: {', '.join(edges) or 'none'}.")]


@claim(
    "The objective never goes up under Lee and Seung's update.",
    source="Section 1.1, after (3), which reports Lee and Seung's theorem.",
    figure="nmf_today",
    rule="No run fails, and no epoch of any run raises the relative error by more than 1e-12.",
    deviations="None.",
    citations=SOURCES,
)
def n1(runs: pd.DataFrame) -> list[Finding]:
    runs = runs[runs.solver == "MU"]
    no_rise = runs.error.map(lambda error: (np.diff(error) <= 1e-12).all())
    return [always("Runs without a rise", no_rise & (runs.status != "diverged"))]


@claim(
    "After equally many iterations on the faces, SVPAGMU's error is below those of SMU, SVRMU and SAGMU.",
    source="Inferred. Our copy has no sentence on the outcome of Fig. 2, but Section 3.3 says that the methods "
    "behave on humidity as they do on the faces.",
    figure="nmf_fig2",
    rule=f"After the last epoch it wins against all three, by a margin of {MARGIN}%. It is partly reproduced if it "
    f"wins against some, and the other comparisons are inconclusive. {_EITHER}",
    deviations=f"{_TUNED} K = 30 and the 50 epochs are our choices.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n2(runs: pd.DataFrame, sensitivity: Sequence[str] = ()) -> list[Finding]:
    return [*_against_rivals({"": rivals.curves(runs)}, MARGIN), *map(remark, sensitivity), _edges(runs)]


@claim(
    "After equal time on the faces, SVPAGMU's error is below those of the other three.",
    source="Inferred from the existence of Fig. 2(B). Our copy does not state it.",
    figure="nmf_fig2",
    rule="As N2, at the time that the quickest solver takes for all its epochs.",
    deviations="The times are those of NumPy code in which the solvers share one loop, not of the authors' MATLAB. The "
    "settings are those of N2. For a measure of work that needs no clock, see the passes in nmf_sensitivity.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n3(runs: pd.DataFrame) -> list[Finding]:
    return list(map(timed, _against_rivals({"": rivals.at_equal(runs, "seconds")}, MARGIN)))


@claim(
    "Raising K lowers the error after equally many iterations, and costs more time.",
    source="Section 3.2, on Fig. 3.",
    figure="nmf_fig3",
    rule=f"Each K wins against the one before it in error, by a margin of {MARGIN}%. And each wins against the one "
    f"after it in the time of a median epoch, by {TIME_MARGIN:g}%.",
    deviations="The settings tuned at K = 30 serve every K.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n4(runs: pd.DataFrame) -> list[Finding]:
    errors, seconds = rivals.curves(runs, "rank"), _epoch_seconds(runs, "rank")
    steps = list(pairwise(errors.columns))
    slower = [compared(f"Time at K = {a} against {b}", seconds[a], seconds[b], TIME_MARGIN) for a, b in steps]

    def test(margin: float) -> list[Finding]:
        lower = [compared(f"Error at K = {b} against {a}", errors[b], errors[a], margin) for a, b in steps]
        return all_of("error", lower) + all_of("time", map(timed, slower))

    return [*test(MARGIN), *map(timed, _by_margin(test))]


@claim(
    "The objective oscillates less and less, while its values at the snapshots fall steadily.",
    source="Section 3.2, on Fig. 4.",
    figure="nmf_fig4",
    rule="An epoch's swing is the standard deviation of the objective's changes from step to step. The first fifth of "
    "the epochs is left out, since its changes are the first descent. The median swing in the last fifth wins against "
    f"that in the second by a factor of {SWING_FACTOR}. And in every run of Fig. 2 each snapshot is below the last.",
    deviations="The paper's optimum is unknown; we subtract the best value that HALS finds. The objective is taken at "
    f"the stored H. Our tuning rejects settings whose error rises by {LARGEST_RISE:.0%} on other seeds, so a control "
    "with a longer step shows how much of the verdict is the tuner's.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n5(runs: pd.DataFrame, epochs: pd.DataFrame, control: pd.DataFrame) -> list[Finding]:
    """`runs` and `control` have the objective at every step. `epochs` has only the snapshots, but for more seeds."""
    swings, rising = [], []
    for run in runs.itertuples():
        changes = np.diff(run.objective).reshape(-1, run.steps) if run.status != "diverged" else np.full((5, 1), np.nan)
        _, second, *_, last = np.array_split(changes, 5)
        swings.append([np.median(fifth.std(axis=1)) for fifth in (last, second)])
        rising.append([np.mean(fifth > 0) for fifth in (second, last)])
    (late, early), (early_rises, late_rises) = np.transpose(swings), np.mean(rising, axis=0)
    findings = [
        compared_by_factor("Late swing over early swing", late, early, SWING_FACTOR),
        remark(f"The objective rises in {early_rises:.0%} of the early steps, and {late_rises:.0%} of the late ones."),
        always("Runs whose snapshots always fall", epochs.error.map(_falls) & ~rivals.failed(epochs)),
    ]
    sound = control.status != "diverged"
    stored = pd.Series([_falls(run.objective[:: run.steps]) for run in control.itertuples()], control.index)
    for H, falling in (("stored", stored), ("refreshed", control.refreshed.map(_falls))):
        what = f"The same with {control.solver.iloc[0]}, at the {H} H"
        findings.append(for_information(always(what, falling & sound)))
    return findings


@claim(
    "On humidity, at K = 15 and 30, SVPAGMU is clearly ahead of the other three.",
    source="Section 3.3, on Fig. 5.",
    figure="nmf_fig5",
    rule=f"After the last epoch it wins against all three at both K, by a margin of {CLEAR_MARGIN:g}% for “clearly”. "
    "The two readings are judged as in N2.",
    deviations=f"{_TUNED} {_STAND_IN}",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n6(runs: pd.DataFrame, sensitivity: Sequence[str] = ()) -> list[Finding]:
    errors = {f" at K = {K}": rivals.curves(group) for K, group in runs.groupby("rank")}
    return [*_against_rivals(errors, CLEAR_MARGIN), *map(remark, sensitivity), _edges(runs)]


@claim(
    "SVPAGMU's error on humidity is 0.1379 at K = 15. At K = 30 the paper gives both 0.1125 and 0.1275.",
    source="Section 3.3, on Figs. 5 and 6.",
    figure="nmf_fig5",
    rule="Our error is within 2% of a value that the paper gives. Testable only on 661 CMA stations.",
    deviations=f"{_STAND_IN} No rank-K fit can go under the SVD floor.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n7(runs: pd.DataFrame, authors_data: bool) -> list[Finding]:
    findings = []
    for K, group in runs[runs.solver == "SVPAGMU"].groupby("rank"):
        theirs, floor = " or ".join(map(str, PAPER_ERRORS[K])), group.floor.iloc[0]
        what = f"Error at K = {K} (paper {theirs}; SVD floor {floor:.4f})"
        findings.append(near(what, group.final.mask(rivals.unstable(group)), PAPER_ERRORS[K], 0.02, authors_data))
    return findings


@claim(
    "SAGMU is the slowest. SVPAGMU takes 1.63 s at K = 15 and 2.47 s at K = 30.",
    source="Section 3.3, on Fig. 6.",
    figure="nmf_fig6",
    rule="This is not testable, since it rests on how the authors coded SAGMU. We time two codings of that one "
    "method: ours keeps running sums of its table, and a control adds the table up at every step. Each is set against "
    f"the slowest other solver in the time of a median epoch, with a margin of {TIME_MARGIN:g}%.",
    deviations="The paper's seconds are those of MATLAB on one laptop, so only their ratio is shown beside ours.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n8(runs: pd.DataFrame) -> list[Finding]:
    seconds, findings = {K: _epoch_seconds(group, "solver") for K, group in runs.groupby("rank")}, []
    for K, table in seconds.items():
        slowest = table[["SMU", "SVRMU", "SVPAGMU"]].median().idxmax()
        for code in ("SAGMU", SUMMING):
            what = f"Time of the slowest other solver against {code}, at K = {K}"
            findings.append(for_information(compared(what, table[slowest], table[code], TIME_MARGIN)))
    ratios = seconds[30].SVPAGMU / seconds[15].SVPAGMU
    findings.append(measured("SVPAGMU's time at K = 30 over 15 (paper 1.52)", ratios, "{:.3g}×"))
    return list(map(timed, findings))


@claim(
    "At four stations the mean relative errors are 0.0843, 0.0772, 0.0897 and 0.0823, and the fit is smoother than "
    "the data.",
    source="Section 3.3, on Fig. 7.",
    figure="nmf_fig7",
    rule="All four errors are within 10% of the paper's. And the fit changes less from day to day than the data, by a "
    "margin of 10%. Testable only on 661 CMA stations.",
    deviations=f"{_STAND_IN} The paper's formula is lost; we take the mean of |fit − data| / data over the days.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n9(stations: pd.DataFrame, authors_data: bool) -> list[Finding]:
    findings = []
    for (station, group), theirs in zip(stations.groupby("station", sort=False), PAPER_STATIONS.values(), strict=False):
        what = f"Error at {station} (paper {theirs}; the SVD's fit {group.svd_error.iloc[0]:.4f})"
        findings.append(near(what, group.error, [theirs], 0.1, authors_data))
    roughness = paired(stations.assign(final=stations.roughness.mask(stations.error.isna())), "station")
    mean = roughness.mean(axis=1, skipna=False)
    smoother = compared("Day-to-day change of the fit against the data's", mean, np.ones(len(mean)), 10)
    return [*all_of("errors", findings), smoother if authors_data else for_information(smoother)]


@claim(
    "SVPAGMU owes its advantage to the switching of θ.",
    source="Section 3.2, on Fig. 4, and the closing paragraph. They credit the adjusting of θ, which we take to mean "
    "its switch.",
    figure="nmf_theta",
    rule=f"By a margin of {MARGIN}% the switch wins against the solver that it is built on, so that there is a gain; "
    "against that solver at the same effective step; and against the best stable fixed θ. Each data set is one part, "
    f"which needs all three. {_EITHER}",
    deviations="The paper has no such experiment. The controls keep the other tuned settings. The same effective step "
    "can need α above 1, which is our extension. The best fixed θ is picked on the seeds that judge it.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n10(runs: pd.DataFrame) -> list[Finding]:
    comparisons: dict[str, dict[str, tuple]] = {solver: {} for solver in READINGS}
    remarks = []
    for (data, solver), group in runs.groupby(["data", "reading"], sort=False):
        part = f"{rivals.short(data)}, {READINGS[solver]}"
        errors = {variant: rivals.curves(own) for variant, own in group.groupby("variant")}
        switched, fixed = errors[controls.SWITCHED].iloc[:, 0], errors[controls.FIXED]
        best = rivals.lowest_stable(fixed) or fixed.columns[-1]
        others = {**errors[controls.PARENT], **errors[controls.SAME_STEP], f"the best fixed {best}": fixed[best]}
        comparisons[solver][part] = switched, others
        edge = ", and the best fixed θ is at the edge of its grid" if best == fixed.columns[0] else ""
        remarks.append(f"On {part}, {group.share_of_min.iloc[0]:.0%} of the steps take θmin{edge}.")

    def test(solver: str, margin: float) -> list[Finding]:
        return [
            replace(compared(f"Error against {name} on {part}", switched, theirs, margin), part=part)
            for part, (switched, others) in comparisons[solver].items()
            for name, theirs in others.items()
        ]

    return [*_best_reading(test, MARGIN), *map(remark, remarks)]


@claim(
    "One outer iteration costs O(T(M²K² + MNK)).",
    source="The end of Section 2.",
    figure="nmf_cost",
    rule="The time of an inner step grows no faster than M², K² and N: each exponent's whole interval is under that "
    f"power plus {EXPONENT_MARGIN}. A bound need not be attained.",
    deviations="Our step costs O(MK(K + b)): the full terms are formed once an epoch, and S is elementwise.",
    citations=SOURCES,
    caveat=CAVEAT,
)
def n11(runs: pd.DataFrame) -> list[Finding]:
    powers, bounds = {"M": 2, "K": 2, "N": 1}, []
    for name, group in runs.groupby("varied", sort=False):
        limit = powers[name] + EXPONENT_MARGIN
        bound = grows_no_faster(f"Exponent of {name} (bound {powers[name]})", group["size"], group.seconds, limit)
        undecided = bound.holds and bound.effect.high > limit
        bounds.append(replace(bound, holds=None, outcome=INCONCLUSIVE) if undecided else bound)
    return all_of("bound", map(timed, bounds))
