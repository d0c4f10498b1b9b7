"""The metrics of a factorisation that a study file can name."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from scipy import sparse

from replication.datasets import Dataset
from replication.experiments.problems import metrics
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.problems.interface import FAILED
from replication.experiments.problems.measuring import Measure, Metric, Need, Run, best_trace
from replication.nmf import fitting
from replication.nmf.cross_validation import FOLDS, predicting_factors
from replication.nmf.inputs import as_problem
from replication.nmf.result import strongest_components

HELD_OUT_COLUMNS = 0.1

Fit = Run[Factorisation]


def _factors(run: Fit) -> tuple[np.ndarray, np.ndarray]:
    return run.trace.answer["W"], run.trace.answer["H"]


def _relative_error(run: Fit) -> float:
    if not run.problem.by_objective:
        return run.trace.error
    return fitting.score(run.problem.checked, *_factors(run)).relative_error


@lru_cache(maxsize=1)  # Several metrics of one run share its clusters.
def _clusters(run: Fit) -> np.ndarray:
    if "clusters" in run.trace.answer:
        return run.trace.answer["clusters"]
    if run.problem.clusters == "kmeans":
        return metrics.kmeans_clusters(*_factors(run), run.problem.cluster_count, run.seed)
    return strongest_components(*_factors(run), "sum_to_one" in run.problem.options)


def _agreement(compare: Callable[..., float], run: Fit) -> float:
    return compare(np.asarray(run.problem.data.classes), _clusters(run))


def _psnr(run: Fit) -> float:
    V, mask = run.problem.data.matrix, run.problem.data.observed()
    count = V.shape[0] * V.shape[1] if mask is None else mask.sum()
    values = V.data if sparse.issparse(V) else V
    squared_error = _relative_error(run) ** 2 * np.nansum(np.square(values, dtype=float))
    return metrics.psnr(np.nanmax(values, initial=0), squared_error / count)


def _spectral_angle(run: Fit) -> float:
    return metrics.spectral_angle(np.asarray(run.problem.data.true_W), _factors(run)[0])


def _sparsity(run: Fit) -> float:
    W, H = _factors(run)
    return metrics.sparsity(W.T, H)


def _held_out_error(run: Fit) -> float:
    """Run the solver again without a tenth of the columns, and see how well its W predicts them."""
    V, rng = run.problem.data.matrix, np.random.default_rng([run.seed, 1])
    V = sparse.csc_array(V) if sparse.issparse(V) else V
    hidden = rng.permutation(V.shape[1]) < max(1, round(HELD_OUT_COLUMNS * V.shape[1]))
    training = replace(run.problem, data=Dataset(run.problem.data.name, V[:, np.flatnonzero(~hidden)]))
    trace = best_trace(training, run.recipe, run.seed, run.budget, curve=False)
    if trace.status in FAILED:
        return np.nan
    stated = {name: value for name, value in training.options.items() if name not in ("fixed_W", "terms")}
    return prediction_error(V[:, np.flatnonzero(hidden)], trace.answer["W"], rng, **stated)


def prediction_error(
    V: np.ndarray | sparse.sparray, W: np.ndarray, rng: np.random.Generator, **stated: object
) -> float:
    """The relative error with which W predicts columns that it was not fitted to, under the `stated` loss.

    The rows are dealt into folds. Each fold is predicted from coefficients that were fitted to the other folds, so no
    entry helps to predict itself.
    """
    W, H = predicting_factors(V, W, rng.permutation(len(W)) % FOLDS, None, **stated)
    return fitting.score(as_problem(V, len(H)), W, H).relative_error


def _has_classes(problem: Factorisation) -> bool:
    return problem.data.classes is not None


def _has_truth(problem: Factorisation) -> bool:
    return problem.data.true_W is not None


def _is_complete(problem: Factorisation) -> bool:
    return problem.data.matrix.shape[1] > 1 and problem.data.observed() is None


_CLASSES = Need("the class of each column (give `labels`)", _has_classes)
_COMPLETE = Need("several columns and no missing entries", _is_complete)


def _of_clusters(column: str, label: str, compare: Callable[..., float]) -> Metric:
    measure = Measure(column, label, higher_is_better=True, in_percent=True)
    return Metric(measure, partial(_agreement, compare), _CLASSES, of_clusters=True)


_NMI = metrics.normalized_mutual_information
OBJECTIVE = Metric(Measure("objective", "Objective", ratio_scale=True), Run.error)
METRICS = (
    Metric(Measure("relative_error", "Relative error", ratio_scale=True), _relative_error),
    _of_clusters("accuracy", "Clustering accuracy", metrics.accuracy),
    _of_clusters("nmi", "NMI", _NMI),
    _of_clusters("nmi_max", "NMI over the larger entropy", partial(_NMI, over_larger=True)),
    Metric(Measure("psnr", "PSNR (dB)", higher_is_better=True), _psnr),
    Metric(Measure("spectral_angle", "Spectral angle (degrees)"), _spectral_angle, Need("true components", _has_truth)),
    Metric(Measure("sparsity", "Share of zeros", higher_is_better=True, in_percent=True), _sparsity),
    Metric(Measure("held_out_error", "Held-out error", ratio_scale=True), _held_out_error, _COMPLETE),
)
