"""The tuner finds the known best settings of cheap stand-ins for solvers."""

from types import SimpleNamespace

import numpy as np
import pytest

from replication.experiments.problems.measuring import Measure
from replication.experiments.tuning import Condition, Search, finish, ladder
from replication.experiments.tuning.rounds import forecast
from replication.experiments.tuning.search import Trial

STEP, SHARE = {"low": 1e-3, "high": 1, "log": True}, {"low": 0, "high": 1}
RUNNER = SimpleNamespace(results=lambda specs, label, alone: specs)  # Here a run is its own result.


def unfinished(score, ranges, widens=False, **options):
    def runs(settings):
        return [{"value": score(**settings) * (1 + 0.1 * seed)} for seed in range(2)]

    ladders = {name: ladder(given, widens) for name, given in ranges.items()}
    return Search(ladders, runs, lambda run: run["value"], **options)


def search(*arguments, **options):
    finish(RUNNER, [found := unfinished(*arguments, **options)])
    return found


@pytest.mark.parametrize("optimum", [0.002, 0.03, 0.4])
def test_it_settles_at_an_inner_optimum(optimum):
    found = search(
        lambda step, beta: 1 + np.log(step / optimum) ** 2 + (beta - 0.6) ** 2, {"step": STEP, "beta": SHARE}
    )
    best = found.best.settings
    assert abs(np.log(best["step"] / optimum)) < 0.12 and abs(best["beta"] - 0.6) < 0.04
    assert found.settled and not found.edges()


def test_it_follows_a_slanting_valley():
    found = search(lambda x, y: 1 + 5 * (x - y) ** 2 + (x + y - 1.7) ** 2, {"x": SHARE, "y": SHARE})
    assert found.settled and found.value_of(found.best.score) < 1.01 * 1.1**0.5


def test_the_other_settings_are_fitted_to_a_count_before_it_is_judged():
    """The best step grows with the batch, along a valley that is too steep and narrow for the diagonals."""

    def score(batch, step):
        return 1 + 0.02 * np.log(batch / 16) ** 2 + np.log(step / (batch / 100)) ** 2

    ranges = {"batch": {"low": 4, "high": 4096, "log": True, "integer": True}, "step": STEP | {"low": 0.1}}
    found = search(score, ranges, defaults={"batch": 100, "step": 1})
    assert found.settled and score(**found.best.settings) < 1.003


def test_a_restart_leaves_a_shallow_minimum():
    found = search(lambda x: min(1.1 + 9 * (x - 0.5) ** 2, 1 + 30 * (x - 0.87) ** 2), {"x": SHARE})
    assert found.best.settings["x"] == pytest.approx(0.87, abs=0.02)


@pytest.mark.parametrize("trials", [1, 5, 200])
def test_a_number_of_trials_is_kept(trials):
    found = search(lambda x, y: 1 + x + y, {"x": SHARE, "y": SHARE}, allowed_trials=trials)
    assert len(found.trials) == trials and found.settled == (trials == 200)


def test_every_listed_value_comes_before_any_refinement_or_is_named():
    ranges, defaults = {"x": SHARE, "repeats": [1, 3, 10, 30]}, {"x": 0.123, "repeats": 1}
    found = search(lambda x, repeats: 1 + x + (repeats != 10), ranges, defaults=defaults, allowed_trials=3)
    assert found.best.settings == {"x": 0.123, "repeats": 10} and found.untried_values() == {"repeats": [30]}


def test_a_range_is_widened_up_to_the_valid_values_or_else_flagged():
    def score(step):
        return 1 + np.log(step / 20) ** 2

    assert search(score, {"step": STEP}).edges() == {"step": "highest"}
    assert search(score, {"step": STEP}, widens=True).best.settings["step"] == pytest.approx(20, rel=0.12)
    limited = search(score, {"step": STEP}, widens=True, accepts=lambda settings: settings["step"] <= 5)
    assert 4 < limited.best.settings["step"] <= 5 and not limited.edges()
    assert not search(score, {"step": STEP}, accepts=lambda settings: settings["step"] <= 1).edges()


def test_a_solver_starts_from_the_best_of_its_special_case():
    """Any momentum at all hides the best step, so no change of one setting would find it."""

    def score(x, momentum=0):
        return 2 - momentum / 10 if momentum else 1 + 200 * abs(x - 0.719)

    simpler = unfinished(score, {"x": SHARE})
    wider = unfinished(score, {"x": SHARE, "momentum": SHARE}, special_cases=[simpler])
    finish(RUNNER, [wider, simpler])
    assert wider.best.settings == {"x": 0.719, "momentum": 0}
    assert search(score, {"x": SHARE, "momentum": SHARE}).best.settings["momentum"] == 1


def test_refused_and_repeated_settings_cost_no_trial():
    ranges = {"x": [3, 1, 2], "kind": ["a", "b"]}
    found = search(lambda x, kind: x, ranges, allowed_trials=20, accepts=lambda settings: settings["x"] > 1)
    assert len(found.trials) == 4 and found.best.settings["x"] == 2 and found.settled


def test_a_measure_may_be_one_to_maximise():
    found = search(lambda x: -((x - 0.25) ** 2), {"x": SHARE}, measure=Measure("nmi", "NMI", higher_is_better=True))
    assert found.best.settings == {"x": 0.25}


def test_the_forecast_takes_the_cost_of_the_best_trial_since_the_search_stays_near_it():
    begun = unfinished(None, {"x": SHARE})
    for x, score, seconds in [(0.1, 3, 1), (0.5, 2, 1), (0.9, 1, 60)]:
        begun.record(Trial({"x": x}, np.array([score]), seconds))
    assert "40 trials and 20 minutes" in forecast([begun], jobs=2)


def test_a_search_whose_trials_all_fail_has_not_settled():
    assert not search(lambda x: np.nan, {"x": SHARE}).settled


@pytest.mark.parametrize(("limit", "best"), [(1, 1.0), (0.02, 0.6), (0.0, 0.3)])
def test_a_trial_that_breaks_the_condition_loses_the_lead(limit, best):
    """A longer step ends lower, and rises further. If none is steady, the least unsteady is taken."""
    condition = Condition(lambda settings: [{"rise": settings["step"] ** 8}], lambda runs: runs[-1]["rise"], limit)
    assert search(lambda step: 2 - step, {"step": [0.3, 0.45, 0.6, 0.8, 1.0]}, condition=condition).best.settings == {
        "step": best
    }
