"""`python -m benchmarks.terms`: what `auto` gains over the plain update with terms and weights, on one thread.

It also measures the unmixing of `jasper`, the memory of a graph on `tdt2`, and the two rules for semi-NMF. It takes
about two minutes. The rows on St Louis need the two files of that example of the US EPA's PMF, which we may not
distribute, in the folder that REPLICATION_DATA names.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from benchmarks.timing import report
from replication import datasets, nmf
from replication.core.warnings import collected
from replication.datasets import downloads
from replication.kernels.compiling import limited_threads
from replication.nmf.terms import as_term

EPOCHS = 1000  # The target is the plain update's objective after so many epochs.
MARGIN = 1.001
WARM_UP = 100  # So many plain epochs give the common start, so that both solvers head for one minimum.
Row = dict[str, object]


def race(name: str, V: Any, rank: int, seed: int = 0, **options: Any) -> Row:
    """The epochs and the seconds in which each solver comes within the margin of the target.

    `auto` is timed as a whole call. The plain update is charged only its own epochs, without their scoring.
    """
    fit = partial(nmf.factorize, V, rank, tol=0, **options)
    warm = fit("mu", max_epochs=WARM_UP, rng=seed)
    start = warm.W, warm.H
    plain = fit("mu", start, max_epochs=EPOCHS).history
    target = MARGIN * plain.objective[-1]
    plain_epochs = int(np.argmax(plain.objective <= target))

    # This run also compiles the kernels.
    reached = fit("auto", start, max_epochs=EPOCHS, callback=lambda progress: bool(progress.objective <= target))
    epochs, seconds = len(reached.history.objective) - 1, []
    for _ in range(3):
        began = perf_counter()
        fit("auto", start, max_epochs=epochs)
        seconds.append(perf_counter() - began)

    def speed_up(rival_seconds: float) -> str:
        return f"{rival_seconds / np.median(seconds):.1f}×" if reached.objective <= target else "not reached"

    row: Row = {
        "Problem": name,
        "mu's epochs": plain_epochs,
        "mu's seconds": f"{plain.seconds[plain_epochs]:.3g}",
        "auto's epochs": epochs,
        "auto's seconds": f"{np.median(seconds):.3g}",
        "Over mu": speed_up(plain.seconds[plain_epochs]),
    }
    if "weights" in options:  # The same rule in two lines of NumPy has none of the overhead of a library.
        row["Over bare NumPy"] = speed_up(plain_epochs * _seconds_of_weighted_epoch(V, options["weights"], *start))
    return row


def _seconds_of_weighted_epoch(V: np.ndarray, weights: np.ndarray, W: np.ndarray, H: np.ndarray) -> float:
    weighted_V, seconds = weights * V, []
    for _ in range(30):
        began = perf_counter()
        H = H * (W.T @ weighted_V) / (W.T @ (weights * (W @ H)))
        W = W * (weighted_V @ H.T) / ((weights * (W @ H)) @ H.T)
        seconds.append(perf_counter() - began)
    return float(np.median(seconds))


def races() -> Iterator[Row]:
    objects = datasets.load("coil20").matrix
    objects = objects / np.linalg.norm(objects, axis=0)
    graph = as_term("graph").prepared(objects)  # Both solvers need the graph, so neither is charged for it.
    yield race("coil20, graph, K = 20", objects, 20, terms=[graph])
    yield race("coil20, graph and l2, K = 20", objects, 20, terms=[graph], l2=(1, 1))
    yield race("coil20, l21, K = 20", objects, 20, loss="l21")

    files = [downloads.local(f"Dataset-StLouis-{kind}.csv") for kind in ("con", "unc")]
    if all(files):
        readings, uncertainty = (pd.read_csv(file, index_col=0).to_numpy().T.copy() for file in files)
        for seed in range(3):
            yield race(f"St Louis, weights, K = 6, seed {seed}", readings, 6, seed, weights=1 / uncertainty**2)
    else:
        yield {"Problem": "St Louis: its files are not in REPLICATION_DATA"}
    faces = datasets.load("orl").matrix
    yield race("orl, random weights, K = 25", faces, 25, weights=np.random.default_rng(0).random(faces.shape))


def unmixing() -> Iterator[Row]:
    image = datasets.load("jasper")
    models: dict[str, dict[str, Any]] = {
        "sum_to_one": {},
        "sum_to_one and min-volume": {"terms": ["min-volume"]},
        "the same, from SPA": {"terms": ["min-volume"], "init": "spa"},
    }
    for name, options in models.items():
        result = nmf.factorize(image.matrix, 4, sum_to_one=True, **options)
        found, true = (W / np.linalg.norm(W, axis=0) for W in (result.W, image.true_W))
        angles = np.degrees(np.arccos(np.minimum(found.T @ true, 1)))
        angle = angles[linear_sum_assignment(angles)].mean()
        yield {"Model": name, "Status": str(result.status), "Mean spectral angle": f"{angle:.1f}°"}


def memory() -> Iterator[Row]:
    counts = datasets.load("tdt2").matrix
    for N in (counts.shape[1] // 2, counts.shape[1]):
        V = counts[:, :N]
        tracemalloc.start()
        nmf.factorize(V, 30, terms=["graph"], max_epochs=3)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {"Columns": N, "Entries": V.nnz, "Peak MB": round(peak / 1e6), "MB of N×N": round(8 * N**2 / 1e6)}


def _published_semi_nmf(V: np.ndarray, W: np.ndarray, H: np.ndarray) -> Iterator[float]:
    """The objective after each epoch of Ding, Li and Jordan's rule."""
    while True:
        G, B = W.T @ W, W.T @ V
        P, Q = np.maximum(B, 0) + np.maximum(-G, 0) @ H, np.maximum(-B, 0) + np.maximum(G, 0) @ H
        H = H * np.sqrt(P / np.where(Q > 0, Q, np.inf))
        W = np.linalg.solve(H @ H.T, H @ V.T).T
        yield float(((V - W @ H) ** 2).sum()) / 2


def semi_nmf() -> Iterator[Row]:
    for name, rank in (("cbcl", 10), ("all-aml", 3)):
        V = datasets.load(name).matrix
        V = V - V.mean(axis=1, keepdims=True)
        start = nmf.factorize(V, rank, signed_W=True, max_epochs=0)
        curves = {"Published rule": np.r_[start.objective, list(islice(_published_semi_nmf(V, start.W, start.H), 300))]}
        for label, solver in (("Sha's rule (mu)", "mu"), ("auto", "auto")):
            result = nmf.factorize(V, rank, solver, (start.W, start.H), max_epochs=300, tol=0, signed_W=True)
            curves[label] = result.history.objective
        least = min(curve[-1] for curve in curves.values())
        for label, curve in curves.items():
            shown = {f"After {epochs}": f"{curve[epochs] / least:.3f}" for epochs in (3, 10, 30, 100, 300)}
            yield {"Problem": f"{name}, centred, K = {rank}", "Rule": label, **shown}


if __name__ == "__main__":
    sections = {
        f"To within 0.1% of the plain update's objective after {EPOCHS} epochs": races,
        "Blind unmixing of jasper": unmixing,
        "The memory of graph on tdt2, at K = 30": memory,
        "Semi-NMF: the objective after so many epochs, over the lowest that was found": semi_nmf,
    }
    with limited_threads(1), collected():  # That a graph alone has no minimum is known.
        report(Path("results/terms.md"), {title: pd.DataFrame(rows()) for title, rows in sections.items()})
