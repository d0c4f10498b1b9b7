"""Each verdict rule, on made-up runs that lead to each of its outcomes."""

import numpy as np
import pandas as pd
import pytest

from replication.experiments.paper.paper_file import Paper
from replication.experiments.verdicts import NOT_REPRODUCED, NOT_TESTABLE, PARTLY, REPRODUCED
from replication.papers.shi2021 import FOLDER, claims, controls
from replication.papers.shi2021.tasks import SUMMING
from replication.reports import evidence

NOISE = 1 + 0.002 * np.array([1, -1, 2, -2, 0, 1, -1, 0.5, -0.5, 0])


def runs(**errors):
    """Ten seeds for each solver. The rivals have no noise, so that the pairs' ratios do."""
    rows = [
        {
            "data": "made up (SYNTHETIC)",
            "rank": 15,
            "floor": 0.1,
            "status": "max_iterations",
            "solver": name,
            "seed": seed,
        }
        | {"final": error * (NOISE[seed] if name.startswith("SVPAGMU") else 1), "edges": ["α = 1"]}
        for name, error in errors.items()
        for seed in range(10)
    ]
    return pd.DataFrame(rows).assign(error=lambda table: [np.array([2, final]) for final in table.final])


def contest(snapshot, table, SMU=0.5, make=runs):
    """The three rivals, and the two readings."""
    return make(SMU=SMU, SVRMU=0.5, SAGMU=0.5, SVPAGMU=snapshot, **{"SVPAGMU, table": table})


def spoiled(table, solver, error):
    """The solver's first run has these errors."""
    table = table.copy()
    table.at[table.index[table.solver == solver][0], "error"] = np.array(error)
    return table


def switch(parent, same_step, fixed):
    """The errors of the controls, where the switch has 0.5. One fixed θ is better than all, but for a failed run."""
    table = runs(SVPAGMU=0.5, SVRMU=parent, long=same_step, wild=0.1, coarse=0.6, fine=fixed)
    variants = {"SVPAGMU": controls.SWITCHED, "SVRMU": controls.PARENT, "long": controls.SAME_STEP}
    table = table.assign(variant=table.solver.map(variants).fillna(controls.FIXED), reading="SVPAGMU", share_of_min=0.1)
    table = spoiled(table, "wild", [0.6, 7, 0.1])
    return pd.concat([table, table.assign(reading="SVPAGMU, table")], ignore_index=True)


def gaps(loss="squares", failed=False, **finals):
    table = runs(**finals)
    return table.assign(loss=loss, gap=table.final, failed=failed & (table.solver == "SVAG") & (table.seed == 0))


def curves(**errors):
    return pd.DataFrame({"solver": list(errors), "error": list(map(np.array, errors.values())), "status": ""})


def timed(rank=15, **seconds):
    """Every solver's error falls from 1 to 0.5 in five epochs, which take these seconds in all."""
    table = runs(**seconds).assign(rank=rank)
    return table.assign(
        seconds=[np.linspace(0, each, 6) for each in table.final], error=[np.linspace(1, 0.5, 6)] * len(table)
    )


def two_ranks(error, seconds):
    """The error and the time at K = 30, where both are 1 at K = 15."""
    larger = timed(30, SVPAGMU=seconds).assign(error=[np.array([1, 0.5 * error * each]) for each in NOISE])
    return pd.concat([timed(15, SVPAGMU=1), larger])


def slowest(sagmu, growth):
    """The summing SAGMU's time over the others', and the time at K = 30 over that at 15."""
    return pd.concat(
        timed(K, SMU=each, SVRMU=each, SAGMU=each, SVPAGMU=each, **{SUMMING: sagmu * each})
        for K, each in {15: 1, 30: growth}.items()
    )


def inner_steps(swings, slope):
    """Ten epochs of two steps. Each middle step lies above the line between two snapshots by that epoch's swing."""
    objective = 100 + slope * np.arange(21.0)
    objective[1::2] += swings
    snapshots = {"error": objective[::2] / 1000, "refreshed": objective[2::2]}
    return [pd.DataFrame([{"solver": "A", "objective": objective, "steps": 2, "status": ""} | snapshots] * 3)] * 3


def stations(error_factor, roughness):
    return pd.DataFrame(
        {"station": name, "seed": seed, "error": error_factor * error, "svd_error": 0.05, "roughness": roughness}
        for name, error in claims.PAPER_STATIONS.items()
        for seed in range(3)
    )


def costs(**powers):
    return pd.DataFrame(
        {"varied": name, "size": size, "seconds": noise * size**power}
        for name, power in powers.items()
        for size in (10, 20, 40)
        for noise in NOISE
    )


SHRINKING, GROWING = np.linspace(5, 1, 10), np.linspace(1, 5, 10)
CASES = [
    (claims.s1, [pd.DataFrame({"sag": [0, 1e-14], "saga": [0, 1e-14]})], REPRODUCED),
    (claims.s1, [pd.DataFrame({"sag": [0, 1e-14], "saga": [0, 1e-8]})], PARTLY),
    (claims.s1, [pd.DataFrame({"sag": [1e-8, 0], "saga": [0, 1e-8]})], NOT_REPRODUCED),
    (claims.s2, [gaps(SGD=1, SVRG=0.2, SVAG=0.1), []], REPRODUCED),
    (claims.s2, [pd.concat([gaps(SGD=1, SVAG=0.1), gaps("logistic", SGD=0.12, SVAG=0.1)]), []], PARTLY),
    (claims.s2, [gaps(SGD=1, SVRG=0.05, SVAG=0.1), []], NOT_REPRODUCED),
    (claims.s2, [gaps(failed=True, SGD=1, SVAG=0.1), []], NOT_REPRODUCED),
    (claims.n1, [curves(MU=[1, 0.5, 0.5 + 1e-14], SMU=[1, 2])], REPRODUCED),
    (claims.n1, [curves(MU=[1, 0.5, 0.5 + 1e-10], SMU=[1, 0.5])], NOT_REPRODUCED),
    (claims.n1, [curves(MU=[1, 0.5]).assign(status="diverged")], NOT_REPRODUCED),
    (claims.n2, [contest(0.45, 0.45)], REPRODUCED),
    (claims.n2, [contest(0.55, 0.45)], REPRODUCED),  # One reading is enough.
    (claims.n2, [contest(0.55, 0.45, SMU=0.4523)], PARTLY),
    (claims.n2, [contest(0.45, 0.45, SMU=0.4)], NOT_REPRODUCED),  # It beats two of the three.
    (claims.n2, [contest(0.499, 0.499)], NOT_REPRODUCED),  # The gain is certain, but within the margin.
    (claims.n2, [spoiled(contest(0.1, 0.55), "SVPAGMU", [0.6, 0.05, 0.1])], NOT_REPRODUCED),
    (claims.n3, [contest(0.25, 0.25, make=timed)], REPRODUCED),
    (claims.n3, [contest(1, 0.25, make=timed)], REPRODUCED),
    (claims.n3, [contest(0.25, 0.25, SMU=0.1, make=timed)], NOT_REPRODUCED),
    (claims.n4, [two_ranks(0.9, 2)], REPRODUCED),
    (claims.n4, [two_ranks(1.0, 2)], PARTLY),
    (claims.n4, [two_ranks(1.1, 0.5)], NOT_REPRODUCED),
    (claims.n5, inner_steps(SHRINKING, -1), REPRODUCED),
    (claims.n5, [each.assign(status="diverged") for each in inner_steps(SHRINKING, -1)], NOT_REPRODUCED),
    (claims.n5, inner_steps(GROWING, -1), PARTLY),
    (claims.n5, inner_steps([50, 20, *[1] * 8], -1), PARTLY),  # The first descent is no oscillation.
    (claims.n5, inner_steps(GROWING, 1), NOT_REPRODUCED),
    (claims.n6, [contest(0.49, 0.49)], REPRODUCED),
    (claims.n6, [contest(0.496, 0.49)], REPRODUCED),
    (claims.n6, [pd.concat([contest(0.49, 0.49), contest(0.5, 0.5).assign(rank=30)])], NOT_REPRODUCED),
    (claims.n7, [runs(SVPAGMU=0.138), True], REPRODUCED),
    (claims.n7, [runs(SVPAGMU=0.1275).assign(rank=30), True], REPRODUCED),
    (claims.n7, [runs(SVPAGMU=0.142), True], NOT_REPRODUCED),
    (claims.n7, [runs(SVPAGMU=0.138), False], NOT_TESTABLE),
    (claims.n8, [slowest(2, 1.1)], NOT_TESTABLE),
    (claims.n9, [stations(1.05, 0.5), True], REPRODUCED),
    (claims.n9, [stations(1.05, 1.5), True], PARTLY),
    (claims.n9, [stations(1.15, 1.5), True], NOT_REPRODUCED),
    (claims.n9, [stations(1.05, 0.5), False], NOT_TESTABLE),
    (claims.n10, [switch(0.6, 0.55, 0.55)], REPRODUCED),
    (claims.n10, [switch(0.6, 0.5, 0.55)], NOT_REPRODUCED),
    (claims.n10, [switch(0.6, 0.55, 0.501)], NOT_REPRODUCED),
    (claims.n10, [switch(0.5, 0.55, 0.55)], NOT_REPRODUCED),
    (claims.n11, [costs(M=1.9, N=0.9, K=1.9)], REPRODUCED),
    (claims.n11, [costs(M=1, N=0, K=1)], REPRODUCED),
    (claims.n11, [costs(M=2.25, N=0, K=1)], PARTLY),
    (claims.n11, [costs(M=3, N=0, K=1)], NOT_REPRODUCED),
]


@pytest.mark.parametrize(("claim", "inputs", "verdict"), CASES)
def test_verdicts(claim, inputs, verdict):
    entry = claim.judged(["made up (SYNTHETIC)"], *inputs)
    assert entry["verdict"] == verdict and "SYNTHETIC" in entry["evidence"]
    assert ("our reconstruction" in entry["evidence"]) == (claim.id not in ("S1", "S2", "N1"))
    assert any(finding["timed"] for finding in entry["findings"]) == (claim.id in ("N3", "N4", "N8", "N11"))


def test_every_rule_is_tried_both_ways():
    for verdict in (REPRODUCED, NOT_REPRODUCED):
        tried = {claim.id for claim, _, outcome in CASES if outcome == verdict}
        assert tried == set(Paper.read(FOLDER).claim_functions) - {"N8"}


@pytest.mark.parametrize(("epoch", "verdict"), [(2.0, "reproduced"), (1.0, "partly reproduced")])
def test_a_stall_does_not_decide_the_cost_of_a_rank(epoch, verdict):
    table = pd.concat([runs(SVPAGMU=0.95), runs(SVPAGMU=0.9).assign(rank=30)], ignore_index=True)
    table["seconds"] = [np.arange(6.0)] * 10 + [epoch * np.arange(6.0)] * 10
    table.at[0, "seconds"] = np.array([0, 1, 2, 903, 904, 905.0])
    assert claims.n4.judged(["made up (SYNTHETIC)"], table)["verdict"] == verdict


def test_a_verdict_names_each_reading_the_edges_and_the_other_settings():
    remarks = claims.n2.judged([], contest(0.55, 0.45), ["It wins elsewhere."])["remarks"]
    assert remarks[0] == "The claim is not supported under the snapshot reading and reproduced under the table reading."
    assert remarks[1] == "It wins elsewhere." and "α = 1 (SMU, " in remarks[2]


def test_a_verdict_is_given_at_each_margin():
    findings = claims.n2.judged([], contest(0.55, 0.4965))["findings"]
    by_margin = [finding["value"] for finding in findings if "margin" in finding["what"]]
    assert by_margin == [REPRODUCED, REPRODUCED, "not supported"]


def test_the_pages_part_a_failed_reconstruction_and_undecided_runs_from_the_other_verdicts():
    assert evidence.verdict(claims.n2.judged([], contest(0.55, 0.55))) == "not supported by our reconstruction"
    assert evidence.verdict(claims.n2.judged([], contest(0.4975, 0.4975))) == "inconclusive"
    assert evidence.verdict(claims.n8.judged([], slowest(2, 1.1))) == NOT_TESTABLE
