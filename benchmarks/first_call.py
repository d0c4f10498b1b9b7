"""A new process with no machine code yet, as a multiple of the time that importing scikit-learn's NMF takes."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.timing import report

ROUNDS = 3
OPENING = (
    "import numpy as np; from scipy import sparse; from replication import nmf, nqp; rng = np.random.default_rng(0)"
)
CALLS = {
    "A 2×2 QP": "nqp.solve([[2, 1], [1, 2]], [-1, 1])",
    "nnls, 20×5": "nqp.nnls(rng.random((20, 5)), rng.random(20))",
    "factorize, 30×20 at K = 3": "nmf.factorize(rng.random((30, 20)), 3)",
    "factorize, 400×300 at K = 10": "nmf.factorize(rng.random((400, 300)), 10)",
    "Sparse KL, the same size": "nmf.factorize(sparse.random_array((400, 300), density=0.05, rng=0), 10, loss='kl')",
}


def seconds(program: str) -> float:
    with TemporaryDirectory() as cache:
        began = perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        return perf_counter() - began


def main() -> None:
    rows = []
    for name, call in CALLS.items():
        pairs = [
            (seconds(f"{OPENING}; {call}"), seconds("from sklearn.decomposition import NMF")) for _ in range(ROUNDS)
        ]
        ours, imports = np.transpose(pairs)
        rows.append({"Call": name, "Seconds": f"{np.median(ours):.1f}", "Ratio": f"{np.median(ours / imports):.2f}"})
    report(Path("results/first_call.md"), {"The first call": pd.DataFrame(rows)})


if __name__ == "__main__":
    main()
