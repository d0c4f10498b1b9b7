"""The command's side of a worker: it starts the process, sends it runs, and ends it when a run is overdue."""

import io
import json
import mmap
import os
import pickle
import platform
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from replication.core.errors import ClusterError
from replication.datasets import Dataset
from replication.experiments import provenance
from replication.experiments.runs import worker
from replication.experiments.runs.specs import PICKLE_PROTOCOL, Call, Result
from replication.kernels import notice

THREADS = 1
"""The threads of every run, so that its digits and its time do not depend on where it runs."""

# Apple's Accelerate obeys only its variable, and only if that is set before the process starts.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_PROGRAM = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); import replication.experiments.runs.worker as w; w.main()"
)


class WorkerProcess:
    """One worker. Its process starts with the first run, and starts again after it has died or been stopped."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._data_sent: set[str] = set()

    def run(self, call: Call, data: Mapping[str, Dataset], time_limit: float) -> Result:
        """The run's result. If the run raised, died or took too long, that is a `worker.failure`."""
        process = self._started()
        assert process.stdin and process.stdout
        overdue = threading.Event()

        def give_up() -> None:
            overdue.set()
            worker.end_group(process.pid)

        timer = threading.Timer(0, give_up)
        try:
            message = _dumps((call, {key: each for key, each in data.items() if key not in self._data_sent}))
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            self._data_sent.update(data)
            while (answer := pickle.load(process.stdout)) in (worker.RUNNING, worker.COMPILING):
                timer.cancel()
                if answer == worker.RUNNING:
                    timer = threading.Timer(min(time_limit, threading.TIMEOUT_MAX), give_up)
                    timer.daemon = True
                    timer.start()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.stop()
            answer = _why_it_ended(process.wait(), time_limit if overdue.is_set() else None)
        finally:
            timer.cancel()
        if answer == worker.OTHER_CODE:
            raise ClusterError(
                f"The worker on {platform.node()} has other code or libraries than the command. Install the same "
                "version there with constraints.txt, and start both again."
            )
        return {"host": platform.node(), "cpu": provenance.cpu(), "threads": THREADS, "competing": False} | answer

    def _started(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._data_sent = set()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, json.dumps(list(map(str, sys.path)))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(THREADS)) | {notice.QUIET: "1"},
                start_new_session=True,  # Ctrl-C must reach the command alone.
            )
        return self._process

    def stop(self) -> None:
        """End the process at once. Another thread may be waiting for its run."""
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            worker.end_group(process.pid)
            process.wait()
            with suppress(OSError):
                process.stdin.close()


def _why_it_ended(exit_code: int, time_limit: float | None) -> Result:
    if time_limit is not None:
        message = (
            f"The run was stopped at the time limit of {time_limit:g} s, which covers its metrics too. "
            "If it needs longer, raise --time-limit."
        )
        return worker.failure("timed_out", message)
    message = f"The run's process died with the exit code {exit_code}. Check the solver, and the memory that it needs."
    return worker.failure("crashed", message)


class _MapSparingPickler(pickle.Pickler):
    """A matrix that is mapped from a file may be larger than the memory, so the worker maps the same file."""

    def reducer_override(self, value: object) -> Any:
        whole = value.base if isinstance(value, np.memmap) and isinstance(value.base, np.memmap) else value
        if not (isinstance(value, np.memmap) and isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap)):
            return NotImplemented
        if value.nbytes != whole.nbytes or not value.flags.forc:
            return NotImplemented
        order = "C" if value.flags.c_contiguous else "F"
        return np.memmap, (whole.filename, value.dtype, "r", whole.offset, value.shape, order)


def _dumps(value: object) -> bytes:
    _MapSparingPickler(buffer := io.BytesIO(), PICKLE_PROTOCOL).dump(value)
    return buffer.getvalue()
