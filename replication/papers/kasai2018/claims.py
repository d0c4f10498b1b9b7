"""Do SVRMU and its accelerated form converge faster than SMU, and why? Nothing here is timed."""

import numpy as np
import pandas as pd

from replication.experiments.verdicts import LOSES, Finding, all_of, claim, compared, for_information, remark

MARGIN = 1.0  # The smallest change of the relative error that matters, in percent.
EARLY_SHARES = (0.05, 0.25)  # These are shares of the budget.
# An epoch of SVRMU is counted as 6 passes. Each of its 5 inner passes also forms the gradient at the snapshot.
STRICT_SHARE = 6 / 11

RULE = (
    f"In the demo's setting and after its count of gradients, the error wins against SMU's by a margin of {MARGIN:g}%. "
    "As in the author's program, a column that is read counts as one gradient. The other rows do not decide, and show "
    "what changes with the budget, the way of counting, the H at which the error is taken, and equal tuning."
)
SOURCE = (
    "The wording is ours. The abstract, which is all of the paper that we have read, says that the proposed methods "
    "outperform others, and the author's demo_face_online plots the cost of SMU and SVRMU by gradients. The setting is "
    "that demo's: the first 1000 CBCL faces, K = 49, uniform starts, batches of 100 in a fixed order, α = 1, and 166 "
    "epochs of SVRMU with five passes each. SMU has the same 996 passes, where the demo gives it 1000. Our copy of the "
    "faces comes from another repository, and we have not checked that it has the same order and contrast."
)
CAVEAT = "Speed is counted in gradients, and not in seconds."


def _of(runs: pd.DataFrame, solver: str) -> pd.DataFrame:
    return runs[runs.solver == solver].sort_values("seed")


def _until(runs: pd.DataFrame, share: float) -> list[np.ndarray]:
    """The curves up to this share of their rounds, but for one round at least."""
    return [curve[: 1 + max(1, int(share * (len(curve) - 1)))] for curve in runs.error]


def _last(what: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> Finding:
    return compared(what, ours.error, theirs.error, MARGIN)


def _against_smu(solver: str, demo: pd.DataFrame, tuned: pd.DataFrame) -> list[Finding]:
    ours, smu = _of(demo, solver), _of(demo, "SMU")
    further = [
        *(
            compared(f"After {share:.0%} of the gradients", _until(ours, share), _until(smu, share), MARGIN)
            for share in EARLY_SHARES
        ),
        compared("If the gradients at the snapshot are counted too", _until(ours, STRICT_SHARE), smu.error, MARGIN),
        compared("At the best H for the last W", ours.refreshed, smu.refreshed, MARGIN),
        _last("With both tuned", _of(tuned, solver), _of(tuned, "SMU")),
    ]
    findings = [_last("Error against SMU's, in the demo's setting", ours, smu), *map(for_information, further)]
    if losses := [finding.what[0].lower() + finding.what[1:] for finding in further if finding.outcome == LOSES]:
        findings.append(remark(f"It loses to SMU {', and '.join(losses)}."))
    return findings


@claim(
    "SVRMU converges faster than SMU, by gradients counted.",
    rule=RULE,
    figure="kasai_demo",
    deviations=SOURCE,
    caveat=CAVEAT,
)
def k1(demo: pd.DataFrame, tuned: pd.DataFrame) -> list[Finding]:
    return _against_smu("SVRMU", demo, tuned)


@claim(
    "Accelerated SVRMU converges faster than SMU, by gradients counted.",
    rule=RULE,
    figure="kasai_demo",
    deviations=f"{SOURCE} Up to ten updates of h in a step are our choice. The demo turns the acceleration on, but in "
    "the version of svrmu_nmf that we have read its default is then a single update, which is plain SVRMU.",
    caveat=f"{CAVEAT} The repeated updates of h are work that this count leaves out.",
)
def k2(demo: pd.DataFrame, tuned: pd.DataFrame) -> list[Finding]:
    return _against_smu("Accelerated SVRMU", demo, tuned)


@claim(
    "The gain over SMU comes from variance reduction.",
    rule=f"Each form wins, by a margin of {MARGIN:g}% in the last error, against every SMU that shares its other "
    "advantages. For SVRMU those are SMU at the same effective step, which is α = 1/3, and SMU after the same tuning. "
    "For the accelerated form it is SMU with ten updates of h, after the same tuning.",
    figure="kasai_controls",
    deviations="The wording is ours, and is our reading of the abstract, which names variance reduction as what the "
    "paper adds. The setting is that of K1. The controls and the tuning are ours: each search settles on one "
    "other seed. A step ratio above 1 is our extension of the published rule.",
    caveat=CAVEAT,
)
def k3(demo: pd.DataFrame, tuned: pd.DataFrame, short_step: pd.DataFrame) -> list[Finding]:
    plain = [
        _last("SVRMU against SMU at the same effective step", _of(demo, "SVRMU"), short_step.sort_values("seed")),
        _last("SVRMU against SMU, both tuned", _of(tuned, "SVRMU"), _of(tuned, "SMU")),
    ]
    accelerated = _last(
        "Accelerated SVRMU against SMU with h repeated, both tuned",
        _of(tuned, "Accelerated SVRMU"),
        _of(tuned, "SMU, h repeated"),
    )
    settings = [
        f"a {'falling' if row.decay < 1 else 'constant'} α = {row.step_ratio:.2g} for “{row.solver}”"
        f"{', which is at the edge of its range' if row.at_edge else ''}"
        for row in tuned.drop_duplicates("solver").itertuples()
    ]
    return [*all_of("SVRMU", plain), accelerated, remark(f"Tuning gave {'; '.join(settings)}.")]
