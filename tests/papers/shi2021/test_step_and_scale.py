"""The derivations behind the studies of the step and of the scale, and their committed tables."""

import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf
from replication.papers.shi2021.step_and_scale import patch_runs, steps
from replication.papers.shi2021.tasks import SummingSAGMU, fit

OUTDATED = "The committed tables are out of date. Run `make step-and-scale`."


@pytest.fixture(scope="module")
def faces():
    return datasets.load("orl")


@pytest.mark.parametrize("name", steps.METHODS)
def test_equal_effective_steps_move_w_equally_far_near_a_fit(name):
    """With one batch and an almost exact fit, the second epoch takes the stated share of Lee and Seung's step."""
    rng = np.random.default_rng(0)
    W, H = rng.random((12, 3)) + 0.1, rng.random((3, 30)) + 0.1
    V, step = W @ H * rng.uniform(0.999, 1.001, (12, 30)), 0.01
    seen = []
    nmf.factorize(V, 3, steps.METHODS[name].at_step(step, 30), (W, H), max_epochs=2, tol=0, callback=seen.append)
    before, after, H = seen[0].W, seen[1].W, seen[1].H
    whole_step = before * (V @ H.T / (before @ H @ H.T) - 1)
    assert np.linalg.norm(after - before) / np.linalg.norm(whole_step) == pytest.approx(step, rel=0.1)


@pytest.mark.parametrize(("weight", "length"), [(0.8, 10), (0.8, 100), (0.3, 5), (0.3, 25)])
def test_the_snapshot_reading_fails_where_its_model_says(faces, weight, length):
    solver = steps.Method(nmf.SVPAGMU, weight).at_step(0.25, 2000 // length)
    run = fit(patch_runs.patches_of(faces, 2000), solver, 5, 20, 0, give_up=True)
    assert (run["rise"] > 0.5) == (steps.growth_in_an_epoch(0.25, weight, length) > 1)


def test_fixed_lengths_have_no_drift(faces):
    solver = nmf.SVRMU(batch_size=5)
    free, held = (patch_runs.drift(faces, 500, each, 3, 0) for each in (solver, patch_runs.FixedLengths(solver)))
    assert held["drift"] == pytest.approx(1) and free["drift"] > 1.1 and len(held["error"]) == 4


def test_a_snapshot_costs_a_pass_of_the_budget(faces):
    curve = patch_runs.drift(faces, 500, nmf.SVRMU(), 3, 0)["error"]
    assert patch_runs.within_budgets(faces, 500, nmf.SVRMU(), 5, 0)["error"] == pytest.approx(curve[2], rel=1e-9)


def test_both_codings_of_sagmu_give_the_same_errors(faces):
    data = patch_runs.patches_of(faces, 200)
    ours, summing = (fit(data, kind(), 5, 4, 0)["error"] for kind in (nmf.SAGMU, SummingSAGMU))
    np.testing.assert_allclose(summing, ours, rtol=1e-9)


@pytest.mark.parametrize("name", ["SMU", "SVRMU", "SVPAGMU"])
def test_the_committed_map_is_that_of_today_s_code(root, faces, name):
    table = pd.read_csv(root / "figures/step-and-scale/nmf_breakdown.csv").set_index(
        ["solver", "columns", "batch_size"]
    )
    errors = [
        patch_runs.drift(faces, 1000, getattr(nmf, name)(batch_size=100), 5, seed)["error"][-1] for seed in range(3)
    ]
    assert np.median(errors) == pytest.approx(table.error[name, 1000, 100], rel=1e-5), OUTDATED
