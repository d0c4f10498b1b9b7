"""Each term against a separate statement of its rule, and what any term gets from `factorize`."""

import re
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from replication import InputError, ResultWarning, nmf
from replication.experiments.runs import imports
from replication.nmf import neighbours
from replication.nmf.terms import TERMS, as_term, describe

pytestmark = pytest.mark.filterwarnings("ignore:The objective has no minimum")
rng = np.random.default_rng(0)
V = rng.random((14, 3)) @ rng.random((3, 14)) + 0.1 * rng.random((14, 14))
W0, H0 = rng.random((14, 3)) + 0.1, rng.random((3, 14)) + 0.1


@dataclass(frozen=True)
class Smooth(nmf.Term):
    weight: float = 1.0

    def value(self, V, W, H):
        return self.weight / 2 * (np.diff(H) ** 2).sum()

    def parts_in_H(self, V, W, H):
        padded = np.pad(H, ((0, 0), (1, 1)), mode="edge")
        return self.weight * (padded[:, :-2] + padded[:, 2:]), 2 * self.weight * H


class Cauchy(nmf.Term):
    """A smooth robust loss: ½ Σⱼ log(1 + ‖vⱼ − Whⱼ‖²)."""

    def value(self, V, W, H):
        return np.log(self.divisors(V, W, H)).sum() / 2

    def parts_in_H(self, V, W, H):
        return W.T @ V / self.divisors(V, W, H), W.T @ W @ H / self.divisors(V, W, H)

    def parts_in_W(self, V, W, H):
        weighted = H / self.divisors(V, W, H)
        return V @ weighted.T, W @ H @ weighted.T

    def divisors(self, V, W, H):
        return 1 + ((V - W @ H) ** 2).sum(axis=0)


def nearest_graph(V, count):
    distances = ((V[:, :, None] - V[:, None]) ** 2).sum(axis=0)
    A = np.zeros(distances.shape)
    np.put_along_axis(A, np.argsort(distances)[:, 1 : count + 1], 1, axis=1)
    return np.maximum(A, A.T)


def squares(W, H):
    return ((V - W @ H) ** 2).sum() / 2


# Each of these gives the factors after one epoch, and their objective.


def graph(W, H):
    A = nearest_graph(V, 3)
    D = np.diag(A.sum(axis=1))
    H = H * (W.T @ V + 2 * H @ A) / (W.T @ W @ H + 2 * H @ D)
    W = W * (V @ H.T) / (W @ H @ H.T)
    return W, H, squares(W, H) + np.trace(H @ (D - A) @ H.T)


def orthogonal(W, H):
    H = H * (W.T @ V + 2 * H) / (W.T @ W @ H + 2 * H @ H.T @ H)
    W = W * (V @ H.T) / (W @ H @ H.T)
    return W, H, squares(W, H) + ((H @ H.T - np.eye(3)) ** 2).sum() / 2


def symmetric(W, H):
    H = H * (W.T @ V + 2 * W.T) / (W.T @ W @ H + 2 * H)
    W = W * (V @ H.T + 2 * H.T) / (W @ H @ H.T + 2 * W)
    return W, H, squares(W, H) + ((W - H.T) ** 2).sum()


def min_volume(W, H):
    weight, delta = 0.01 * (V**2).sum(), 0.1 * (V**2).sum() / 14
    H = H * (W.T @ V) / (W.T @ W @ H)
    Z = np.linalg.inv(W.T @ W + delta * np.eye(3))
    W = W * (V @ H.T + weight * W @ (abs(Z) - Z) / 2) / (W @ H @ H.T + weight * W @ (abs(Z) + Z) / 2)
    return W, H, squares(W, H) + weight / 2 * np.log(np.linalg.det(W.T @ W + delta * np.eye(3)) / delta**3)


def l21(W, H):
    D = np.diag(1 / np.linalg.norm(V - W @ H, axis=0))
    H = H * (W.T @ V @ D) / (W.T @ W @ H @ D)
    D = np.diag(1 / np.linalg.norm(V - W @ H, axis=0))
    W = W * (V @ D @ H.T) / (W @ H @ D @ H.T)
    return W, H, np.linalg.norm(V - W @ H, axis=0).sum()


def nonsmooth(W, H):
    S, ones = 0.7 * np.eye(3) + 0.1, np.ones(V.shape)
    H = H * ((W @ S).T @ (V / (W @ S @ H))) / ((W @ S).T @ ones)
    W = W * ((V / (W @ S @ H)) @ (S @ H).T) / (ones @ (S @ H).T)
    return W, H, special.kl_div(V, W @ S @ H).sum()


RULES = {
    graph: {"terms": ["graph:weight=2,neighbours=3"]},
    orthogonal: {"terms": ["orthogonal:weight=2"]},
    symmetric: {"terms": ["symmetric:weight=2"]},
    min_volume: {"terms": ["min-volume:weight=0.01,delta=0.1"]},
    l21: {"loss": "l21"},
    nonsmooth: {"loss": "nonsmooth:theta=0.3"},
}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("rule", RULES)
def test_mu_is_the_plain_rule(rule, form):
    result = nmf.factorize(form(V), 3, "mu", (W0, H0), max_epochs=4, tol=0, **RULES[rule])
    W, H = W0, H0
    for epoch in range(1, 5):
        W, H, objective = rule(W, H)
        assert result.history.objective[epoch] == pytest.approx(objective, rel=1e-8)
    assert_allclose(result.W, W, rtol=1e-8)
    assert_allclose(result.H, H, rtol=1e-8)


MODELS = {
    "smooth": {"terms": [Smooth(2)], "l2": (0.5, 0)},
    "graph under kl": {"terms": ["graph:weight=0.2"], "loss": "kl", "l2": (0.5, 0)},
    "two terms": {"terms": ["symmetric", "orthogonal:weight=0.1"], "l1": (0, 0.1)},
    "simplex": {"terms": ["min-volume", Smooth(0.1)], "sum_to_one": True},
    "own loss": {"terms": [Smooth()], "loss": Cauchy(), "l2": (0.5, 0.1)},
    "fixed": {"terms": ["symmetric"], "fixed_W": W0[:, :1]},
    "gaps": {"terms": [Smooth()], "mask": rng.random(V.shape) < 0.8, "l2": (0.5, 0)},
    "weights": {"terms": [Smooth()], "weights": 100 * rng.random(V.shape), "l2": (5, 0)},
}


@pytest.mark.parametrize("model", MODELS)
def test_auto_never_rises_and_ends_where_no_small_change_gains(model):
    options = MODELS[model]
    result = nmf.factorize(V, 3, max_epochs=3000, tol=1e-5, **options)
    assert result.converged and not result.warnings
    assert (np.diff(result.history.objective) <= 0).all()
    changes = np.random.default_rng(1)
    for _ in range(10):
        moved = [np.maximum(X + 1e-4 * changes.standard_normal(X.shape), 0) for X in (result.W, result.H)]
        nearby = nmf.factorize(V, 3, init=moved, max_epochs=0, **options)
        assert nearby.objective > result.objective * (1 - 1e-8)


def test_the_optimum_of_the_loss_alone_is_not_called_optimal():
    plain = nmf.factorize(V, 3, max_epochs=2000)
    assert plain.converged
    assert not nmf.factorize(V, 3, init=plain, max_epochs=0, terms=[Smooth(0.01)]).converged


def test_a_stiff_term_does_not_hide_a_row_of_the_wrong_size():
    """A constant row costs nothing under the term, although a step in any one of its entries costs a great deal."""
    W = V.mean(axis=1, keepdims=True)
    options = {"terms": [Smooth(1e12)], "fixed_W": W, "max_epochs": 0}
    best, doubled = (nmf.factorize(V, 1, init=(W, np.full((1, 14), size)), **options) for size in (1.0, 2.0))
    assert best.converged and not doubled.converged


def test_a_zero_that_should_grow_is_not_called_optimal():
    """The plain update cannot leave a zero, so it comes to rest at a point that is no minimum."""
    H = H0.copy()
    H[0, :7] = 0
    options = {"init": (W0, H), "max_epochs": 1500, "tol": 1e-3, "terms": ["symmetric"]}
    stuck, free = (nmf.factorize(V, 3, solver, **options) for solver in ("mu", "auto"))
    assert free.converged and not stuck.converged and free.objective < stuck.objective


@pytest.mark.parametrize("rule", [graph, l21])
def test_auto_needs_far_fewer_epochs(rule):
    options = RULES[rule] | {"init": (W0, H0), "tol": 0, "l2": (0.01, 0.01)}
    slow, fast = nmf.factorize(V, 3, "mu", max_epochs=500, **options), nmf.factorize(V, 3, max_epochs=100, **options)
    assert fast.objective <= 1.001 * slow.objective


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_a_term_sees_the_units_of_the_user(scale):
    result = nmf.factorize(scale * V, 3, terms=[Smooth(scale)], max_epochs=5)
    loss = ((scale * V - result.W @ result.H) ** 2).sum() / 2
    assert result.objective == pytest.approx(loss + Smooth(scale).value(V, result.W, result.H), rel=1e-9, abs=0)
    root = scale**0.5
    scaled = nmf.factorize(scale * V, 3, "mu", (root * W0, root * H0), max_epochs=5, terms=[Smooth(scale)])
    assert_allclose(scaled.H / root, nmf.factorize(V, 3, "mu", (W0, H0), max_epochs=5, terms=[Smooth()]).H)


@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_float32_stays_float32(solver):
    single, double = (nmf.factorize(V.astype(kind), 3, solver, terms="symmetric") for kind in (np.float32, float))
    assert single.W.dtype == single.H.dtype == np.float32
    assert single.objective == pytest.approx(double.objective, rel=1e-3)


def test_minimum_volume_finds_corners_that_no_column_shows():
    mixing = np.random.default_rng(0)
    corners, H = mixing.random((20, 3)), mixing.dirichlet([0.3] * 3, 600).T
    mixtures = corners @ H[:, H.max(axis=0) < 0.85]

    def error(**options):
        W = nmf.factorize(mixtures, 3, sum_to_one=True, **options).W
        return np.linalg.norm(W[:, :, None] - corners[:, None], axis=0).min(axis=0).max()

    of_the_purest_columns = error(init="spa", max_epochs=0)
    assert error(terms=["min-volume:weight=1e-4"]) < of_the_purest_columns / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"terms": ["graph"]}, "H shrinks"),
        ({"terms": [Smooth()], "fixed_W": W0[:, :1]}, "H shrinks"),
        ({"terms": ["min-volume"]}, "W shrinks"),
        ({"terms": ["graph"], "l2": (1, 1)}, None),
        ({"terms": ["graph"], "sum_to_one": True}, None),
        ({"terms": ["orthogonal"], "l2": (0, 0.1)}, None),
        ({"terms": ["symmetric"]}, None),
    ],
)
def test_an_objective_without_a_minimum_is_warned_of(options, cause):
    warnings = nmf.factorize(V, 3, max_epochs=10, **options).warnings
    assert len(warnings) == bool(cause) and all(
        "no minimum" in each and cause in each and "l2" in each for each in warnings
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (V, {"terms": ["grpah"]}, "Did you mean 'graph'"),
        (V, {"terms": ["graph:neighbors=3"]}, "Did you mean 'neighbours'"),
        (V, {"terms": ["graph:weight=-1"]}, "graph's weight is -1"),
        (V, {"terms": ["graph:neighbours=14"]}, "Lower its neighbours"),
        (V, {"terms": [TERMS["graph"](adjacency=np.triu(V))]}, "not symmetric"),
        (V, {"terms": [len]}, "Subclass nmf.Term"),
        (V, {"terms": ["l21"]}, "Give it as loss"),
        (V, {"loss": Smooth()}, "Give it in terms"),
        (V, {"loss": "l21", "mask": V > 0.5}, "neither a mask nor weights"),
        (V, {"terms": [Smooth(2)], "solver": "hals"}, r"HALS cannot take the term Smooth\(weight=2\).*accepts_terms"),
        (V, {"loss": "l21", "solver": "smu"}, "SMU cannot take loss='l21'"),
        (V, {"terms": [Smooth(-1)]}, "P in parts_in_H of Smooth.*negative"),
        (V[:5], {"terms": ["symmetric"]}, "square"),
        ([V, V], {"terms": ["orthogonal"]}, "on a cluster.*the term orthogonal"),
    ],
)
def test_refusals_name_their_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        nmf.factorize(data, 3, **options)


@pytest.mark.parametrize("name", TERMS)
def test_our_terms_are_read_back_from_their_description(name):
    assert as_term(describe(as_term(name))) == as_term(name)


def test_a_saved_result_names_its_terms_and_continues_under_them(tmp_path):
    options = {"terms": [Smooth(2), "graph"], "loss": "l21", "max_epochs": 3, "tol": 0}
    nmf.factorize(V, 3, **options).save(tmp_path / "result.npz")
    loaded = nmf.Result.load(tmp_path / "result.npz")
    assert (loaded.loss, loaded.terms) == ("l21", ("Smooth(weight=2)", "graph:weight=100.0,neighbours=5"))
    assert len(nmf.factorize(V, 3, init=loaded, **options).history.objective) == 7
    assert len(nmf.factorize(V, 3, init=loaded, **options | {"terms": ["graph"]}).history.objective) == 4


def test_a_saved_result_fits_new_columns_unless_it_needs_the_code_of_its_user(tmp_path):
    def fitted_and_loaded(**options):
        result = nmf.factorize(V, 3, max_epochs=1000, tol=1e-5, **options)
        result.save(tmp_path / "result.npz")
        return result, nmf.Result.load(tmp_path / "result.npz")

    result, loaded = fitted_and_loaded(terms=["min-volume"], sum_to_one=True)
    assert_allclose(loaded.transform(V), result.H, atol=1e-3)
    result, loaded = fitted_and_loaded(terms=["graph:weight=1"], l2=(1, 1))
    assert_allclose(result.W @ loaded.transform(V), result.W @ result.H, atol=1e-3)
    result, loaded = fitted_and_loaded(loss=Cauchy())
    assert_allclose(result.transform(V), result.H, atol=1e-3)
    with pytest.raises(InputError, match=r"Cauchy\(\), of which its file holds only the name.*fixed_W"):
        loaded.transform(V)


def test_the_graph_is_the_same_without_scikit_learn_and_has_no_loops(monkeypatch):
    with_copies = neighbours.neighbour_graph(np.repeat(V, 5, axis=1), 2)
    assert not with_copies.diagonal().any() and with_copies.sum(axis=0).min() >= 2
    monkeypatch.setattr(neighbours, "find_spec", lambda name: None)
    assert (neighbours.neighbour_graph(V, 3).toarray() == nearest_graph(V, 3)).all()


def test_a_graph_on_sparse_data_forms_nothing_dense(monkeypatch):
    monkeypatch.setattr(neighbours, "SEARCH_MEGABYTES", 1)
    nmf.factorize(sparse.csr_array(V), 2, terms=["graph"], max_epochs=3)  # This loads and compiles the code.
    large = sparse.random_array((3000, 3000), density=0.002, format="csr", rng=0)
    tracemalloc.start()
    nmf.factorize(large, 2, terms=["graph"], max_epochs=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2  # A dense array of that shape takes eight times as much.


class Plain:
    """The plain update, as a user would write it."""

    accepts_terms = accepts_penalty = monotone = True

    def iterates(self, problem, W, H, rng):
        while True:
            P, Q = problem.parts_in_H(W, H)
            H = H * P / np.maximum(Q, 1e-300)
            P, Q = problem.parts_in_W(W, H)
            W = W * P / np.maximum(Q, 1e-300)
            yield W, H


def test_a_solver_reads_the_summed_parts():
    options = {"terms": [Smooth(), "symmetric"], "l1": (0.1, 0.2), "l2": (0.3, 0.4), "max_epochs": 5}
    assert_allclose(nmf.factorize(V, 3, Plain, **options).H, nmf.factorize(V, 3, "mu", **options).H)


def test_check_solver_judges_by_the_whole_objective():
    nmf.check_solver(Plain, terms=["graph"])

    class Ignoring(Plain):
        def iterates(self, problem, W, H, rng):
            return super().iterates(replace(problem, terms=type(problem.terms)()), W, H, rng)

    with pytest.raises(AssertionError, match="it ignores terms"):
        nmf.check_solver(Ignoring, terms=["graph"])


@pytest.mark.filterwarnings("ignore:The parts of")
@pytest.mark.parametrize("term", [*TERMS, Smooth(3)])
def test_sound_derivations_pass(term):
    assert str(nmf.check_term(term, V)).startswith(f"The parts of {describe(as_term(term))} are")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda P, Q: (2 * P, 2 * Q), "factor of 2"),
        (lambda P, Q: (Q, P), "sign is wrong"),
        (lambda P, Q: (P, 1.001 * Q), "not the gradient"),
        (lambda P, Q: (0 * P, Q - P), "Q in parts_in_H .* negative"),
        (lambda P, Q: (P.T, Q.T), "H's shape"),
        (lambda P, Q: (P, np.inf * Q), "not the gradient"),
    ],
)
def test_a_wrong_derivation_is_found(parts, message):
    class Wrong(Smooth):
        def parts_in_H(self, V, W, H):
            return parts(*super().parts_in_H(V, W, H))

    with pytest.raises(AssertionError, match=message):
        nmf.check_term(Wrong())


def test_forgotten_parts_are_found():
    class Forgetful(Smooth):
        def value(self, V, W, H):
            return super().value(V, W, H) + W.sum()

    with pytest.raises(AssertionError, match="depends on W"):
        nmf.check_term(Forgetful())


def test_a_rise_comes_with_an_example_that_repeats_it():
    with pytest.warns(ResultWarning, match="does not always descend"):
        found = nmf.check_term("orthogonal")
    options = {"max_epochs": 1, "tol": 0, "terms": ["orthogonal"]}
    before, after = nmf.factorize(found.V, len(found.H), "mu", (found.W, found.H), **options).history.objective
    assert found.rose and found.V.size <= 4 and after > before
    assert not nmf.check_term("symmetric").rose and not nmf.check_term(Cauchy(), loss=None).rose


def test_the_guide_runs(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for block in re.findall(r"^```python\n(.*?)^```", (root / "docs" / "terms.md").read_text("utf-8"), re.S | re.M):
        exec(block, names)
    assert names["result"].converged and not names["result"].warnings and names["found"].rose is False
    assert names["weighted"].loss_over_expected == pytest.approx(1, abs=0.1)


def test_the_key_of_a_stored_run_covers_our_terms():
    code = "".join(imports.own_code(["replication.nmf.api"]))
    assert all(f"ClassDef(name={term.__name__!r}" in code for term in TERMS.values())
