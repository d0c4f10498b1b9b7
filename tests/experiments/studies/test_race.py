from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from replication import experiments, nmf
from replication.datasets import Dataset
from replication.experiments.problems import racing
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.quadratic import plain_residual
from replication.experiments.runs.loading import Recipe
from replication.experiments.studies.kinds import KINDS
from replication.peers import NMF_PEERS


@pytest.mark.parametrize("needed", [1, 2, 5, 64, 100])
def test_the_first_iteration_on_target_is_found(needed):
    assert racing._first_on_target(lambda n: (0, 1 / n), 1 / needed, patience=1)[0] == needed


def test_the_search_gives_up_on_a_slow_or_a_finished_solver():
    assert racing._first_on_target(lambda n: (n, 1 / n), 0, patience=5)[0] == 8
    assert racing._first_on_target(lambda n: (0, 1), 0, patience=5)[0] == 4
    assert racing._first_on_target(lambda n: (0, 1 if n < 3 else 0), 0, patience=5)[0] == 3


@pytest.mark.parametrize("peer", ["sklearn-cd", "sklearn-mu"])
def test_a_memoryless_peer_is_found_to_need_as_many_iterations_as_whole_calls_do(V, peer):
    rules = 'seeds = 1\nreference = "p"\nrace.within = 0.01\n'
    Path("race.toml").write_text(rules + f'data.V = {{ source = "V.npy", rank = 2 }}\nsolver.p.use = "{peer}"')
    (row,) = experiments.run("race.toml").runs.itertuples()
    errors = [
        nmf.factorize(V, 2, NMF_PEERS[peer](count), max_epochs=1, tol=0).relative_error
        for count in (int(row.iterations) - 1, int(row.iterations), 200)
    ]
    assert errors[0] > row.target >= errors[1] and row.target == pytest.approx(1.01 * errors[2])


def test_the_residual_is_zero_only_at_the_optimum():
    A, b = np.array([[2.0, 1], [1, 2]]), np.array([-1.0, 1])
    assert plain_residual(A, b, np.array([0.5, 0])) == 0 < plain_residual(A, b, np.array([0.25, 0]))
    assert plain_residual(A, b, np.array([0.25, 0]), upper=0.25) == 0


@pytest.mark.parametrize(
    "text",
    [
        'race.pacemaker = "peer"\ndata.V = { source = "V.npy", rank = 3 }\nsolver.peer.use = "sklearn-cd"',
        'race.pacemaker = "peer"\ndata.V = { source = "V.npy", rank = 3, loss = "kl" }\nsolver.peer.use = "sklearn-mu"',
        'problem = "qp"\n[race]\n[data.q]\nsource = "qp-svm"\nsize = 20\n[solver.peer]\nuse = "scipy"',
    ],
)
def test_a_race_is_stored_like_any_other_run(V, text):
    Path("race.toml").write_text(f'seeds = 1\nreference = "ours"\nsolver.ours.use = "auto"\n{text}')
    first = experiments.run("race.toml")
    assert list(first.runs.status) == ["reached"] * 2 and (first.runs.score <= first.runs.target).all()
    assert "×" in first.summary and Path("results/race/profile.pdf").exists()
    assert list(experiments.run("race.toml").runs.seconds) == list(first.runs.seconds)


def test_a_race_is_one_more_budget_on_the_problems_and_starts_of_a_study(V):
    np.save("V.npy", np.where(np.eye(*V.shape), np.nan, V))
    Path("study.toml").write_text("""
        seeds = 1
        reference = "auto"
        budget.epochs = 5
        race = { pacemaker = "mu", iterations = 5, within = 0.01 }
        data.V = { source = "V.npy", rank = 3, init = "nndsvda", missing = true }
        solver = { auto.use = "auto", mu.use = "mu" }
    """)
    runs = experiments.run("study.toml").runs.set_index(["budget", "label"])
    assert runs.target["target", "auto"] == pytest.approx(1.01 * runs.error["epochs", "mu"])
    assert runs.status["target"].tolist() == ["reached"] * 2
    assert {"table.md", "race-curves.png", "index.html"} < {path.name for path in Path("results/study").iterdir()}


def test_a_memoryless_peer_keeps_a_component_that_is_zero_after_its_first_iteration():
    V = sparse.random_array((300, 400), density=0.02, rng=0, format="csr")
    problem, peer = Factorisation(Dataset("V", V), 10), Recipe.parse("sklearn-cd", KINDS["nmf"].solvers)
    racer = racing._Racer(problem.caller(0, None), peer)
    assert not racer._run(1, None)[1]["W"].any(axis=0).all()
    assert racer.trial_call(20)[1] == pytest.approx(racer.whole_call(20)[1], rel=1e-9)


def test_all_starts_can_share_the_pacemakers_median_as_their_target(V):
    Path("race.toml").write_text(
        'seeds = 3\nreference = "a"\nrace = { pacemaker = "b", iterations = 20, one_target = true }\n'
        'data.V = { source = "V.npy", rank = 3 }\nsolver.a.use = "auto"\nsolver.b.use = "mu"\n'
    )
    outcome = experiments.run("race.toml")
    ends = [nmf.factorize(V, 3, "mu", max_epochs=20, tol=0, rng=seed).relative_error for seed in range(3)]
    assert outcome.runs.target.to_numpy() == pytest.approx(1.001 * np.median(ends)) and "Final score" in outcome.summary
