"""Each verdict rule, on made-up runs that lead to each of its outcomes."""

import numpy as np
import pandas as pd
import pytest

from replication.experiments.paper.paper_file import Paper
from replication.experiments.verdicts import NOT_REPRODUCED, NOT_TESTABLE, PARTLY, REPRODUCED
from replication.papers.sha2007 import FOLDER, claims

POSITIVE, NEGATIVE = np.array([1, 0.5, 0]), np.array([1, -1e-3, 1])


def runs(*rows, **columns):
    """Ten seeds of each row, which share the columns."""
    return pd.DataFrame([columns | row | {"seed": seed} for row in rows or [{}] for seed in range(10)])


def mixed(usual, rare, count, **columns):
    """Ten seeds, of which `count` are as in the rare row."""
    return pd.concat([runs(rare, **columns)[:count], runs(usual, **columns)[count:]])


def steps(small_gap, large_rises, large_status="max_iterations"):
    rows = [
        {"multiple": 0.01, "final": small_gap, "rises": 0},
        {"multiple": 1.0, "final": 1e-3, "rises": 0},
        {"multiple": 100.0, "final": 5.0, "rises": large_rises, "status": large_status},
    ]
    return pd.concat(runs(*rows, method=method, status="max_iterations") for method in ("PGD", "EG"))


def sparsity(missing=None, rough=None, **counts):
    """The counts hold at the fine gap, and at the rough one unless it has its own. Dense solutions must not decide."""
    at_gaps = {claims.FINE_GAP: counts, claims.ROUGH_GAP: rough or counts}
    sparse = [{"method": name, "steps": n, "gap": gap} for gap, own in at_gaps.items() for name, n in own.items()]
    table = runs(*sparse, matrix="mixed signs", n=40, at_edge=False)
    dense = runs(*({"method": method} for method in counts), steps=100, matrix="mixed signs", reached=True)
    return [table.assign(reached=(table.method != missing) | (table.seed > 0)), dense]


def rising(count):
    """A thousand problems, in `count` of which F rises."""
    first_rise = np.where(np.arange(1000) < count, 5, np.inf)
    return pd.DataFrame({"first_rise": first_rise, "first_rise_if_symmetric": np.inf, "indefinite": 1.0})


DESCENT = {"method": "MU", "smallest": POSITIVE, "rises": 0, "gap": np.full(101, 0.1)}
CASES = [
    (claims.q1, [runs({}, {"method": "PGD", "rises": 0.5}, **DESCENT)], REPRODUCED),
    (claims.q1, [mixed({}, {"rises": 0.01}, 1, **DESCENT)], PARTLY),
    (claims.q1, [mixed({}, {"rises": 0.01, "smallest": NEGATIVE}, 1, **DESCENT)], NOT_REPRODUCED),
    (claims.q2, [runs(reached=True, steps=500), runs(**DESCENT)], REPRODUCED),
    (claims.q2, [mixed({"reached": True}, {"reached": False}, 1, steps=500), runs(**DESCENT)], NOT_REPRODUCED),
    (claims.q3, [mixed({"smallest": NEGATIVE}, {"smallest": POSITIVE}, 7)], REPRODUCED),
    (claims.q3, [mixed({"smallest": NEGATIVE}, {"smallest": POSITIVE}, 10)], NOT_REPRODUCED),
    (claims.q4, [steps(0.5, 0.4)], REPRODUCED),
    (claims.q4, [steps(0.5, 0, "diverged")], REPRODUCED),
    (claims.q4, [steps(0.5, 0)], PARTLY),
    (claims.q4, [steps(1.5e-3, 0)], NOT_REPRODUCED),
    (claims.q5, sparsity(MU=40, EG=10, PGD=100), REPRODUCED),
    (claims.q5, sparsity(MU=60, EG=10, PGD=100), PARTLY),
    (claims.q5, sparsity(MU=60, EG=200, PGD=100), NOT_REPRODUCED),
    (claims.q5, sparsity("MU", MU=300, EG=300, PGD=100), NOT_REPRODUCED),
    (claims.q5, sparsity("MU", MU=40, EG=10, PGD=100), PARTLY),
    (claims.q5, sparsity("PGD", MU=300, EG=300, PGD=100), NOT_TESTABLE),
    (claims.q5, sparsity(rough={"MU": 4, "EG": 20, "PGD": 10}, MU=300, EG=300, PGD=100), PARTLY),
    (claims.q6, [runs(smallest=NEGATIVE, difference=1e-14)], REPRODUCED),
    (claims.q6, [runs(smallest=NEGATIVE, difference=1e-8)], PARTLY),
    (claims.q6, [runs(smallest=POSITIVE, difference=1e-8)], NOT_REPRODUCED),
    (claims.q7, [rising(580)], REPRODUCED),
    (claims.q7, [rising(400)], NOT_REPRODUCED),
]


@pytest.mark.parametrize(("claim", "inputs", "verdict"), CASES)
def test_verdicts(claim, inputs, verdict):
    assert claim.judged([], *inputs)["verdict"] == verdict


def test_every_rule_is_tried_both_ways():
    for verdict in (REPRODUCED, NOT_REPRODUCED):
        tried = {claim.id for claim, _, outcome in CASES if outcome == verdict}
        assert tried == set(Paper.read(FOLDER).claim_functions)
