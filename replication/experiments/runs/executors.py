"""Where runs happen: in worker processes on this machine, or in worker processes on a Dask cluster."""

import pickle
import queue
import threading
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Generator, Sequence
from contextlib import suppress

from replication.core import checks, cluster
from replication.core.errors import InputError
from replication.experiments.runs.specs import Call, Result, Spec
from replication.experiments.runs.worker_process import WorkerProcess

Finished = Generator[tuple[int, Result], None, None]
"""The position and the result of each run, as it ends."""


def executor(jobs: int = 1, scheduler: str | None = None) -> "Executor":
    if checks.integer("--jobs", jobs, 1, 1024) > 1 and scheduler:
        raise InputError("--jobs and --scheduler exclude each other. Give one of them.")
    return OnCluster(scheduler) if scheduler else OnThisMachine(jobs)


class OnThisMachine:
    """Each worker process has a thread here, which feeds it runs and waits for their results."""

    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs
        self.workers = [WorkerProcess() for _ in range(jobs)]

    def map(self, specs: Sequence[Spec], time_limit: float, alone: bool) -> Finished:
        """Runs that are `alone` are made one at a time."""
        waiting = deque(enumerate(spec.packed for spec in specs))
        finished: queue.Queue[tuple[int, Result] | Exception] = queue.Queue()
        workers = self.workers[: 1 if alone else len(specs)]

        def feed(worker: WorkerProcess) -> None:
            try:
                while waiting:
                    position, (call, data) = waiting.popleft()
                    finished.put((position, worker.run(call, data, time_limit)))
            except IndexError:  # Another thread took the last run.
                pass
            except Exception as error:
                finished.put(error)

        remaining = len(specs)
        try:
            for worker in workers:
                threading.Thread(target=feed, args=(worker,), daemon=True).start()
            while remaining:
                outcome = finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                remaining -= 1
                position, result = outcome
                yield position, result | {"competing": result["competing"] or len(workers) > 1}
        finally:
            if remaining:
                waiting.clear()
                self.close()

    def close(self) -> None:
        """End all runs and workers at once."""
        stopped, self.workers = self.workers, [WorkerProcess() for _ in self.workers]
        for worker in stopped:
            worker.stop()


class OnCluster:
    """Each of Dask's threads keeps a worker process. Data and code travel with the runs, so no disk need be shared."""

    def __init__(self, address: str) -> None:
        self.client = cluster.connect(address)
        self.jobs = max(1, sum(cluster.workers(self.client).values()))
        self.name = uuid.uuid4().hex
        self.placed_data: dict[str, object] = {}

    def map(self, specs: Sequence[Spec], time_limit: float, alone: bool) -> Finished:
        threads_by_host = Counter[str]()
        for address, count in cluster.workers(self.client).items():
            threads_by_host[address.rpartition(":")[0]] += count
        competing = max(threads_by_host.values(), default=1) > 1
        futures = []
        for spec in specs:
            call, data = spec.packed
            for key in data.keys() - self.placed_data.keys():
                self.placed_data[key] = cluster.submit(self.client, pickle.loads, pickle.dumps((key, data[key])))
            placed = [self.placed_data[key] for key in data]
            futures.append(cluster.submit(self.client, _run_there, self.name, pickle.dumps(call), time_limit, *placed))
        try:
            for position, result in cluster.finished(self.client, futures):
                yield position, result | {"competing": result["competing"] or competing}
        finally:
            for future in futures:
                future.release()

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and its processes with it.
            if self.client.status == "running":
                self.client.run(_stop_there, self.name, callback_timeout=1)
        with suppress(Exception):
            self.client.close(timeout=1)


Executor = OnThisMachine | OnCluster

# On a Dask worker this holds the worker processes, by the executor's name and by the thread that feeds each.
_processes_there: defaultdict[str, defaultdict[int, WorkerProcess]] = defaultdict(lambda: defaultdict(WorkerProcess))


def _run_there(name: str, pickled_call: bytes, time_limit: float, *data: tuple[str, object]) -> Result:
    call: Call = pickle.loads(pickled_call)
    return _processes_there[name][threading.get_ident()].run(call, dict(data), time_limit)  # type: ignore[arg-type]


def _stop_there(name: str) -> None:
    for process in _processes_there.pop(name, defaultdict()).values():
        process.stop()
