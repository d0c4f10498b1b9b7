"""A new process with no machine code yet, from its first import to its first answer."""

from typing import ClassVar


class FirstCall:
    calls: ClassVar[dict[str, str]] = {
        "qp": "nqp.solve([[2, 1], [1, 2]], [-1, 1])",
        "nmf": "nmf.factorize(np.random.default_rng(0).random((400, 300)), 10)",
    }
    params = (tuple(calls),)
    param_names = ("call",)
    timeout, rounds, repeat, number, warmup_time = 300, 1, 1, 1, 0

    def timeraw_call(self, call: str) -> tuple[str, str]:
        """asv runs the second text and then times the first, in a new process."""
        empty_cache = (
            "import os, tempfile; cache = tempfile.TemporaryDirectory(); os.environ['NUMBA_CACHE_DIR'] = cache.name"
        )
        return f"import numpy as np; from replication import nmf, nqp; {self.calls[call]}", empty_cache
