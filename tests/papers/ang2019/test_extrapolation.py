import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from replication import nmf
from replication.datasets import Dataset
from replication.experiments.verdicts import verdict
from replication.papers.ang2019 import claims, tasks
from replication.papers.ang2019.extrapolation import ExtrapolatedANLS, ExtrapolatedHALS

rng = np.random.default_rng(0)
V = rng.random((20, 4)) @ rng.random((4, 30)) + 0.1 * rng.random((20, 30))
W0, H0 = rng.random((20, 4)), rng.random((4, 30))
W0 *= np.vdot(V, W0 @ H0) / np.vdot(W0 @ H0, W0 @ H0)


def fit(solver, epochs):
    return nmf.factorize(V, 4, solver, (W0, H0), max_epochs=epochs, tol=0)


@pytest.mark.parametrize(("kind", "baseline"), [(ExtrapolatedHALS, "plain-hals"), (ExtrapolatedANLS, "anls")])
def test_without_extrapolation_it_is_the_baseline(kind, baseline):
    ours, theirs = fit(kind(momentum=0), 15), fit(baseline, 15)
    np.testing.assert_allclose(ours.W, theirs.W, atol=1e-9)
    np.testing.assert_allclose(ours.H, theirs.H, atol=1e-9)


@pytest.mark.parametrize("kind", [ExtrapolatedHALS, ExtrapolatedANLS])
def test_it_passes_the_property_checks(kind):
    nmf.check_solver(kind())


def test_each_factor_moves_on_by_beta_times_its_change():
    solver = ExtrapolatedANLS()
    H1 = solver.half_step(W0.T @ W0, W0.T @ V, H0)
    H1_ahead = np.maximum(H1 + 0.5 * (H1 - H0), 0)
    W1 = solver.half_step(H1_ahead @ H1_ahead.T, H1_ahead @ V.T, W0.T).T
    W1_ahead = W1 + 0.5 * (W1 - W0)
    H2 = solver.half_step(W1_ahead.T @ W1_ahead, W1_ahead.T @ V, H1)
    np.testing.assert_allclose(fit(solver, 1).W, W1, atol=1e-9)
    np.testing.assert_allclose(fit(solver, 2).H, np.maximum(H2 + 0.55 * (H2 - H1), 0), atol=1e-9)


def test_a_move_that_raises_the_error_is_taken_back():
    solver = ExtrapolatedANLS(momentum=200)
    errors = fit(solver, 1).history.relative_error
    assert errors[1] > errors[0]
    np.testing.assert_allclose(fit(solver, 2).H, fit(ExtrapolatedANLS(momentum=200 / 1.5), 1).H, atol=1e-9)


def test_both_forms_branch_from_one_point():
    data = Dataset("small", V)
    plain, extrapolated = (
        tasks.fit(data, ExtrapolatedHALS(momentum=momentum), 4, 3, 0, 5)["error"] for momentum in (0, 0.5)
    )
    unbroken = tasks.fit(data, ExtrapolatedHALS(momentum=0), 4, 8, 0)["error"]
    np.testing.assert_allclose(plain, unbroken[5:], rtol=1e-4)  # A start is scaled to fit, which changes it a little.
    assert plain[0] == extrapolated[0] and plain[1] != extrapolated[1]


def test_a_large_corpus_is_thinned_and_loses_its_rare_terms():
    counts = np.zeros((3, 5000))
    counts[0], counts[1, 1::2], counts[2, :8] = 1, 1, 1
    assert tasks.prepared(Dataset("news", sparse.csr_array(counts)), "documents").matrix.shape == (1, 2500)


def curve(rate, floor=1.0):
    return floor + np.exp(-rate * np.arange(101))


def judged(documents):
    rows = [
        {"role": role, "solver": solver, "seed": seed, "error": error}
        for role, extrapolated in (("faces", curve(0.2)), ("documents", documents))
        for solver, error in (("ANLS", curve(0.1)), ("Extrapolated ANLS", extrapolated))
        for seed in range(3)
    ]
    return claims.a2.findings(pd.DataFrame(rows), pd.DataFrame(rows))


@pytest.mark.parametrize(
    ("documents", "outcome", "expected"),
    [
        (curve(0.2), "wins", "reproduced"),
        (curve(0.11), "equivalent", "partly reproduced"),
        (curve(0.12, floor=1.05), "loses", "partly reproduced"),
        (np.append(curve(0.2), np.nan), "unstable", "partly reproduced"),
    ],
)
def test_only_a_clear_and_stable_speed_up_counts(documents, outcome, expected):
    findings = judged(documents)
    assert [each.outcome for each in findings if each.decides] == ["wins", outcome] and verdict(findings) == expected
