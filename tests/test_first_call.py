"""A small first call compiles nothing, and no result depends on what was compiled before."""

import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from numba.core import event
from replication import nmf, nqp

rng = np.random.default_rng(0)
with event.install_recorder("numba:compile") as compilations:
    qp, fit = nqp.solve([[2, 1], [1, 2]], [-1, 1]), nqp.nnls(rng.random((20, 5)), rng.random(20))
    assert qp.converged and fit.converged and nmf.factorize(rng.random((30, 20)), 3).relative_error < 0.5
assert not compilations.buffer
print(nmf.factorize(rng.random((400, 300)), 10, max_epochs=5).W.tobytes().hex())
"""


def test_cold_and_warm(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment) for _ in range(2))
    assert cold == warm and list(tmp_path.rglob("*.kernel"))
