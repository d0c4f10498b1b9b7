"""A study tunes every solver on seeds of its own, and says where a verdict still rests on the tuning."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from replication.experiments.analysis import table_of_means
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.runs.runner import Runner
from replication.experiments.studies import tuning

CLAIMS = """
from replication.experiments import claim, compared, lower

def errors(runs):
    return runs.pivot(index="seed", columns="label", values="error")

@claim("MU beats mine.")
def c1(runs):
    return [compared("", errors(runs)["mu"], errors(runs)["mine"], 1)]

@claim("MU beats a slow solver that has nothing to tune.")
def c2(runs):
    return [lower("", errors(runs)["mu"], errors(runs)["slow"])]
"""
DAMPED = """
class Damped:
    def __init__(self, step):
        self.step = step

    def iterates(self, problem, W, H, rng):
        while True:
            H *= ((W.T @ problem.V) / (W.T @ W @ H)) ** self.step
            W *= ((problem.V @ H.T) / (W @ H @ H.T)) ** self.step
            yield W, H
"""


def test_the_effort_is_equal_and_the_seeds_are_separate(read, worker):
    class Recording(Runner):
        def results(self, specs, *arguments, **options):
            seen.extend((each.arguments["recipe"].name, each.arguments["seed"]) for each in specs)
            return super().results(specs, *arguments, **options)

    seen = []
    study = read("""
        budget.epochs = 3
        tuning = { trials = 4, seeds = 2 }
        solver.a.use = "smu:h_repeats=1"
        solver.b.use = "svrmu"
        solver.c = { use = "sagmu", tune = false }
    """)
    tuned = tuning.tune(study, Recording(worker))
    names, seeds = zip(*seen, strict=True)
    assert pd.Series(names).value_counts().to_dict() == {"smu": 8, "svrmu": 8} and not set(seeds) & set(study.seeds)
    assert "h_repeats" not in study.contestants[0].ladders and "h_repeats" in study.contestants[1].ladders
    for entry in tuned.entries:
        sound = [trial for trial in entry["tried"] if trial["error"]]
        assert entry["settings"] == min(sound, key=lambda trial: trial["error"])["settings"]
    assert {trial["settings"]["h_repeats"] for trial in tuned.entries[1]["tried"]} == {1, 3, 10}


@pytest.mark.parametrize(
    ("trials", "outcome", "verdict"), [("trials = 2", "inconclusive", "not testable"), ("", "worse", "reproduced")]
)
def test_a_win_over_an_unsettled_rival_is_inconclusive(results_of, trials, outcome, verdict, capsys):
    Path("mine.py").write_text(DAMPED)
    Path("claims.py").write_text(CLAIMS)
    results = results_of(f"""
        seeds = 8
        claims = "claims.py"
        reference = "mu"
        budget.epochs = 2
        tuning = {{ {trials} }}
        solver.mine = {{ use = "mine.py:Damped", tune = {{ step = {{ low = 0.01, high = 0.1 }} }} }}
        solver.slow.use = "mine.py:Damped:step=0.01"
        solver.mu.use = "mu"
    """)
    comparison = Comparison(results, "epochs", results.measures[0])
    assert list(comparison.differences.outcome) == [outcome, "worse"]
    assert [claim["verdict"] for claim in results.claims] == [verdict, "reproduced"]
    assert ("mine‡" in str(table_of_means.means(comparison))) == bool(trials)
    assert "The tuning will take about" in capsys.readouterr().err


@pytest.mark.parametrize("retune", [False, True])
def test_an_ablation_keeps_its_parents_settings(read, worker, retune):
    study = read(f"""
        budget.epochs = 2
        tuning = {{ trials = 6, seeds = 1 }}
        solver.a = {{ use = "smu", ablate = {{ h_repeats = 2 }}, retune = {str(retune).lower()} }}
    """)
    tuned = tuning.tune(study, Runner(worker))
    assert [entry["solver"] for entry in tuned.entries] == ["a", "a (h_repeats=2)"][: 1 + retune]
    parent, ablation = (tuned.settings(study.problems[0], each, "epochs") for each in study.contestants)
    assert parent.pop("h_repeats") and ablation.keys() == parent.keys() and (retune or ablation == parent)


def test_only_our_own_ranges_are_widened(read):
    Path("mine.py").write_text(
        "from dataclasses import dataclass\nfrom replication import nmf\n"
        "@dataclass(frozen=True, kw_only=True)\nclass Mine(nmf.SMU):\n    beta: float = 0.5\n"
        "    search_ranges = nmf.SMU.search_ranges | {'beta': {'low': 0, 'high': 1}}\n"
    )
    mine, given = read("""
        solver.mine.use = "mine.py:Mine"
        solver.given = { use = "smu", tune = { step_ratio = { low = 0.1, high = 0.5 } } }
    """).contestants
    assert mine.ladders["step_ratio"].widens and not mine.ladders["beta"].widens
    assert not given.ladders["step_ratio"].widens


def test_tuned_settings_follow_the_content_of_the_data_and_edges_are_noticed(results_of, V):
    Path("mine.py").write_text(DAMPED)
    text = """
        budget.epochs = 3
        tuning = { trials = 8, seeds = 1 }
        solver.mine = { use = "mine.py:Damped", tune = { step = { low = 0.01, high = 0.1 } } }
        solver.mu.use = "mu"
    """
    results = results_of(text)
    assert set(results.runs.settings) == {"step=0.1", ""} and "step = 0.1 is the highest" in " ".join(results.notices)
    assert [(each.tuned, each.trials) for each in results.entries] == [(("step",), 8), ((), 0)]
    np.save("V.npy", V[::-1] ** 2)
    assert not np.isclose(results_of(text).runs.error, results.runs.error).any()


BRINK = """
class Brink:
    '''A longer step ends lower. From 0.9 on, it diverges from every start but those of the tuning's two seeds.'''

    def __init__(self, step):
        self.step = step

    def iterates(self, problem, W, H, rng):
        is_lucky = rng.bit_generator.seed_seq.entropy in (1_000_000, 1_000_001)
        H *= ((W.T @ problem.V) / (W.T @ W @ H)) ** self.step
        yield W, H if self.step < 0.9 or is_lucky else H * float("inf")
"""


@pytest.mark.parametrize(("tuning_keys", "step"), [("{}", 0.5), ("{ trials = 3 }", 1.0)])
def test_settings_that_diverge_on_other_seeds_lose_the_lead_or_are_noticed(results_of, tuning_keys, step):
    Path("mine.py").write_text(BRINK)
    results = results_of(f"""
        budget.epochs = 1
        tuning = {tuning_keys}
        solver.mine = {{ use = "mine.py:Brink", tune = {{ step = [0.1, 0.5, 1.0] }} }}
    """)
    (search,) = results.searches
    assert search["settings"] == {"step": step} and search.get("failed") == (0 if step < 1 else None)
    assert set(results.runs.status == "diverged") == {step == 1}
    assert ("diverged with tuned settings" in " ".join(results.notices)) == (step == 1)


def test_trials_that_crash_are_reported_with_their_error(results_of):
    Path("mine.py").write_text(
        "class Steps:\n"
        "    def __init__(self, steps=1): self.steps = steps\n"
        "    def iterates(self, problem, W, H, rng): yield from [(0.9 * W, H)] * self.steps\n"
    )
    results = results_of("""
        tuning = { trials = 3, seeds = 1 }
        solver.mine = { use = "mine.py:Steps", tune = { steps = { low = 1, high = 30 } } }
    """)
    (notice,) = [each for each in results.notices if "trials of mine failed" in each]
    assert " of the 3 trials" in notice and "TypeError" in notice and "integer = true" in notice
