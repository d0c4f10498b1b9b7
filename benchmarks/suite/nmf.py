"""NMF on the embedded faces, and on synthetic matrices of rank 20 with noise."""

from typing import Any

import numpy as np
from scipy import sparse

from replication import datasets, nmf

from .case import Case, Scored, first_under, require_argument

RANK, MOST_EPOCHS = 20, 60
STOCHASTIC = {"smu": nmf.SMU, "svrmu": nmf.SVRMU, "sagmu": nmf.SAGMU, "svpagmu": nmf.SVPAGMU}
BASELINES = ("accelerated-mu", "plain-hals", "anls", "ao-admm", "projected-gradient", "ipalm", "online")


def _faces() -> np.ndarray:
    return datasets.load("orl").matrix


def _counts() -> sparse.csr_array:
    """Word counts. Each count draws a topic, and then a row and a column that it favours."""
    rng, shape, total = np.random.default_rng(0), (2000, 1000), 30_000
    topics = rng.integers(RANK, size=total)
    places = [(topics * size // RANK + rng.geometric(40 / size, total)) % size for size in shape]
    return sparse.csr_array((np.ones(total), tuple(places)), shape)


def _positive() -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.random((300, RANK)) ** 3 @ rng.random((RANK, 600)) ** 3 * rng.gamma(20, 1 / 20, (300, 600))


def _many_columns() -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.random((40, RANK)) ** 3 @ rng.random((RANK, 60_000)) ** 3 * rng.gamma(20, 1 / 20, (40, 60_000))


def _observed(share: float) -> np.ndarray:
    return np.random.default_rng(1).random((300, 600)) < share


class Default(Case):
    """The error is the objective after ten epochs, or for squared error the relative error."""

    # Each problem has its matrix, its options, and an error that every commit reaches.
    problems: Any = {  # noqa: RUF012
        "orl": (_faces, {}, 0.167),
        "sparse": (_counts, {}, 0.86),
        "mask": (_positive, {"mask": _observed(0.9)}, 0.207),
        "sparse mask": (_positive, {"mask": sparse.csr_array(_observed(0.2))}, 0.165),
        "kl": (_positive, {"loss": "kl"}, 5300),
        "is": (_positive, {"loss": "is"}, 4300),
        "beta=1.5": (_positive, {"loss": 1.5}, 6400),
        "sparse kl": (_counts, {"loss": "kl"}, 55_000),
        "many columns": (_many_columns, {}, 0.16),
    }
    params: tuple[tuple[str, ...], ...] = (tuple(problems),)
    param_names: tuple[str, ...] = ("problem",)
    epochs = 10

    def setup_cache(self) -> Scored:
        return Scored(self)

    def prepare(self, problem: str) -> None:
        matrix, self.options, self.target = self.problems[problem]
        for name in self.options:
            require_argument(nmf.factorize, name)
        self.V, self.solver = matrix(), "auto"

    def run(self) -> nmf.Result:
        return nmf.factorize(self.V, RANK, self.solver, max_epochs=self.epochs, tol=0, **self.options)

    def judge(self, result: nmf.Result) -> tuple[float, int]:
        measure = "objective" if "loss" in self.options else "relative_error"

        def on_target(progress: Any) -> bool:
            return getattr(progress, measure) <= self.target

        longer = nmf.factorize(
            self.V, RANK, self.solver, max_epochs=MOST_EPOCHS, tol=0, callback=on_target, **self.options
        )
        return float(getattr(result, measure)), first_under(getattr(longer.history, measure), self.target)


class Named(Default):
    """Every other solver, under squared error. The error is that after five epochs."""

    problems = {"orl": (_faces, {}, 0.22), "sparse": (_counts, {}, 0.89)}  # noqa: RUF012
    params = (("hals", "mu", *STOCHASTIC, *BASELINES, "accelerated-svrmu"), tuple(problems))
    param_names = ("solver", "problem")
    epochs = 5

    def setup_cache(self) -> Scored:
        return Scored(self)

    def prepare(self, solver: str, problem: str) -> None:
        super().prepare(problem)
        self.solver = solver
        if problem == "sparse":  # The default batch leaves most rows empty, and diverges.
            if solver in STOCHASTIC:
                self.solver = STOCHASTIC[solver](batch_size=200, step_ratio=0.5)
            elif solver == "accelerated-svrmu":
                self.solver = f"{solver}:batch_size=200,step_ratio=0.5"
