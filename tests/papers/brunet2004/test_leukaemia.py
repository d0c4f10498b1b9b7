from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from replication import nmf
from replication.datasets import Dataset
from replication.experiments.verdicts import verdict
from replication.papers.brunet2004 import claims, tasks

CLASSES = np.repeat(["ALL B-cell", "ALL T-cell", "AML"], 8)
TRUTH = np.repeat([0, 1, 2], 8)
rng = np.random.default_rng(0)
V = rng.random((30, 3))[:, TRUTH] ** 4 + 0.01 * rng.random((30, 24))


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(claims, "RESAMPLES", 20)


@pytest.mark.parametrize("loss", ["kl", "frobenius"])
def test_an_epoch_is_ten_of_the_multiplicative_update(loss):
    ours = nmf.factorize(V, 3, tasks.CheckedMU(), loss=loss, max_epochs=3, tol=0)
    theirs = nmf.factorize(V, 3, "mu", loss=loss, max_epochs=30, tol=0)
    np.testing.assert_allclose(ours.W, theirs.W, atol=1e-9)
    np.testing.assert_allclose(ours.H, theirs.H, atol=1e-9)


def test_a_run_ends_when_its_clusters_have_stayed_the_same_and_the_next_starts_anew():
    stop, H = tasks.UntilSettled(patience=1), np.eye(2)
    # The third clustering only renames the second.
    run = [[0, 0, 1], [0, 1, 1], [1, 0, 0], [1, 0, 0]]
    steps = [*enumerate(run, 1), (1, run[-1])]
    answers = [stop(SimpleNamespace(iteration=iteration, H=H[:, clusters])) for iteration, clusters in steps]
    assert answers == [False, False, False, True, False]
    assert stop.iterations == [40, 10] and np.array_equal(stop.assignments, [run[-1]] * 2)


def test_planted_classes_are_found_under_both_readings():
    found = tasks.clusterings(Dataset("planted", V), 3, "kl", runs=3, seed=0, patience=3)
    assert found["scaled"].shape == found["unscaled"].shape == (3, 24) and found["iterations"].max() < 2000
    assert not any(claims.misplaced(CLASSES, clusters) for clusters in (*found["scaled"], *found["unscaled"]))


def table(assignments):
    return pd.DataFrame({"rank": rank, "scaled": each, "unscaled": each} for rank, each in assignments.items())


@pytest.mark.parametrize(("wrong", "expected"), [(3, "reproduced"), (4, "not reproduced")])
def test_three_samples_may_be_misplaced(wrong, expected):
    clusters = (TRUTH == 2) | (np.arange(24) < wrong)
    runs = table({2: np.tile(clusters.astype(int), (10, 1))})
    findings = claims.b1.findings(runs, runs, V, CLASSES)
    assert findings[0].effect.estimate == wrong and verdict(findings) == expected


@pytest.mark.parametrize(("noisy", "expected"), [(True, "reproduced"), (False, "not reproduced")])
def test_stability_must_fall_by_the_margin(noisy, expected):
    steady = np.tile(TRUTH, (20, 1))
    at_five = np.random.default_rng(0).integers(5, size=steady.shape) if noisy else steady
    runs = table({2: steady // 2, 3: steady, 4: steady, 5: at_five})
    assert verdict(claims.b3.findings(runs, runs)) == expected
