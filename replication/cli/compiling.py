"""`replicate compile`: meet each kind of problem once, so that its machine code is on disk before it is needed."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

Call = Callable[[], object]


def compile() -> None:
    """Compile the solvers now, as for a container's image or a cluster. It takes a few minutes."""
    from replication.core.progress import track

    calls = [*_factorisations(), *_quadratic_programs()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # These problems are random, and their answers are not used.
        for call in track(calls, len(calls), "Compiling"):
            call()
    print("The solvers are compiled for this kind of processor.", file=sys.stderr)


def _factorisations() -> Iterator[Call]:
    from scipy import sparse

    from replication import nmf

    rng = np.random.default_rng(0)
    dense, mask = rng.random((600, 500)) + 0.1, rng.random((600, 500)) < 0.9
    thinned = dense * (rng.random(dense.shape) < 0.5)
    forms = [dense, dense.T.copy(), np.asfortranarray(dense), sparse.csr_array(thinned), sparse.csc_array(thinned)]
    fit = partial(nmf.factorize, rank=10, max_epochs=4)
    # Without mixed precision, the first epochs already use the code with which a long run ends.
    for dtype, solver, loss in product(
        (np.float64, np.float32), ("auto", "auto:mixed_precision=false"), ("frobenius", "kl")
    ):
        of_kind = partial(fit, solver=solver, loss=loss)
        yield from (partial(of_kind, V.astype(dtype)) for V in forms)
        yield partial(of_kind, dense.astype(dtype), mask=mask)
        yield partial(of_kind, dense.astype(dtype), weights=mask * dense)
        yield partial(of_kind, forms[-1].astype(dtype), mask=forms[-1])
        yield partial(of_kind, dense.astype(dtype), sum_to_one=True)
    yield partial(fit, dense, terms=["orthogonal"])


def _quadratic_programs() -> Iterator[Call]:
    from scipy import sparse

    from replication import nqp

    rng = np.random.default_rng(0)
    for rows, n in ((60, 30), (400, 200), (100, 200)):  # The last A is singular.
        C, D = rng.standard_normal((rows, n)), rng.standard_normal((rows, 20))
        A, b, B = C.T @ C, -C.T @ D[:, 0], rng.random((3, n))
        yield partial(nqp.solve, A, b)
        yield partial(nqp.solve, A, b, upper=0.1, equality=(np.ones(n), 1))
        yield partial(nqp.solve, A, b, equality=(B, B.mean(axis=1)), inequality=(np.ones(n), 2))
        for d, upper, sum_to_one in product((D[:, 0], D), (None, 0.1), (False, True)):
            yield partial(nqp.nnls, C, d, upper=upper, sum_to_one=sum_to_one)
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(120, 120))
    yield partial(nqp.solve, sparse.csr_array(sparse.kronsum(line, line)), rng.standard_normal(120**2) - 0.1, upper=20)
