"""The store, the workers and the executors."""

import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from replication import InputError, nmf
from replication.core import cluster as plumbing
from replication.core.errors import ClusterError, MissingExtra
from replication.datasets import Dataset
from replication.experiments.runs import executors, loading, specs
from replication.experiments.runs.runner import Runner, timing_warning
from replication.experiments.runs.specs import Spec
from replication.experiments.runs.store import Store
from replication.experiments.runs.worker_process import WorkerProcess
from replication.papers.shi2021.tasks import fit

DATA = Dataset("random", np.random.default_rng(0).random((30, 60)))
SPECS = [
    Spec(fit, {"data": DATA, "solver": solver, "rank": 3, "epochs": 20, "seed": seed}, {"seed": seed})
    for seed in range(8)
    for solver in (nmf.SVPAGMU(), nmf.HALS())
]
TASKS = """
import os, sys, time

def shrink(data):
    from beside import FACTOR
    return {"error": FACTOR * data.matrix[0]}

def hang():
    time.sleep(600)

def die():
    os._exit(3)

def chatter():
    print("Anything may be printed.")
    return {"read": sys.stdin.read(), "apple": os.environ["VECLIB_MAXIMUM_THREADS"]}

def first_use():
    is_first = "colorsys" not in sys.modules
    import colorsys
    return {"is_first": is_first}

def mapped(data):
    return {"file": str(getattr(data.matrix, "filename", None)), "row": data.matrix[0].copy()}
"""


class Watched:
    """An executor that counts its runs, and does something after the third."""

    def __init__(self, inner, then=None):
        self.inner, self.then, self.count = inner, then, 0

    def map(self, *arguments):
        for result in self.inner.map(*arguments):
            yield result
            self.count += 1
            if self.then and self.count == 3:
                self.then()


def errors(runner, chosen=SPECS):
    return np.stack(runner.run(chosen, "test").error)


@pytest.fixture
def tasks(tmp_path):
    """A user's tasks, which only this process can import."""
    (tmp_path / "theirs.py").write_text(TASKS)
    (tmp_path / "beside.py").write_text("FACTOR = 0.5")
    reference = loading.Reference.parse("theirs.py", tmp_path)
    reference.code.install()
    return reference.target()


def test_all_executors_give_the_same_numbers_without_a_shared_disk(worker, cluster, tasks, tmp_path):
    chosen = [*SPECS, Spec(tasks.shrink, {"data": DATA})]
    assert chosen[-1].key  # This reads the code, after which the files are no longer needed.
    (tmp_path / "theirs.py").unlink(), (tmp_path / "beside.py").unlink()
    alone = Runner(worker, fresh=True).run(chosen, "test")
    np.testing.assert_array_equal(alone.error[0], fit(**SPECS[0].arguments)["error"])
    for way in (executors.executor(jobs=2), executors.executor(scheduler=cluster.scheduler_address)):
        with Runner(way, fresh=True) as runner:
            table = runner.run(chosen, "test")
        np.testing.assert_array_equal(np.concatenate(table.error), np.concatenate(alone.error))
        assert "competed" in timing_warning(table) and set(table.threads) == {1} and table.host[0]


def test_a_stopped_study_resumes(worker):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        errors(Runner(Watched(worker, then=stop)))
    resumed, fresh = Runner(Watched(worker)), Runner(Watched(worker), fresh=True)
    np.testing.assert_array_equal(errors(resumed), errors(fresh))
    assert (resumed.executor.count, fresh.executor.count) == (len(SPECS) - 3, len(SPECS))


def test_a_damaged_run_is_computed_again(worker):
    expected, runner = errors(Runner(worker)), Runner(Watched(worker))
    (runner.store.folder / f"{SPECS[0].key}.npz").write_bytes(b"PK\x03\x04")
    np.testing.assert_array_equal(errors(runner), expected)
    assert runner.executor.count == 1


def test_two_writers_share_a_store(worker):
    def write(_):
        with Runner(fresh=True) as runner:
            return errors(runner)

    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(write, range(2))
    reader = Runner(Watched(worker))
    np.testing.assert_array_equal(errors(reader), first)
    assert reader.executor.count == 0 and len(list(reader.store.folder.iterdir())) == len(SPECS)


def test_a_store_that_cannot_be_written_costs_only_the_storing(worker, tmp_path, capsys):
    (tmp_path / "file").touch()
    np.testing.assert_array_equal(
        errors(Runner(worker, store=Store(tmp_path / "file" / "runs"))), errors(Runner(worker))
    )
    assert capsys.readouterr().err.count("cannot be stored") == 1


def test_the_key_covers_data_settings_and_our_code(monkeypatch):
    def key(**changes):
        return Spec(fit, SPECS[0].arguments | changes).key

    keys = [key(), key(seed=1), key(solver=nmf.SVPAGMU(epsilon=2)), key(data=Dataset("random", DATA.matrix + 1e-15))]
    keys.append(key(data=replace(DATA, classes=np.arange(60))))
    keys.append(key(data=replace(DATA, matrix=np.asfortranarray(DATA.matrix))))
    assert key(data=replace(DATA, name="another name")) == keys[0]
    assert Spec(fit, dict(reversed(SPECS[0].arguments.items()))).key == keys[0]
    monkeypatch.setattr(specs, "own_hash", lambda modules: "edited")
    assert len({*keys, key()}) == 7


@pytest.mark.parametrize(
    ("file", "addition", "matters"),
    [
        ("shi2021/tasks.py", b"LIMIT = 1", True),
        ("solvers/svrmu.py", b"LIMIT = 1", True),
        ("kernels/sweeps.py", b"LIMIT = 1", True),
        ("solvers/svrmu.py", b'# A comment.\n"""A docstring."""', False),
        ("readers/matlab.py", b"LIMIT = 1", False),
        ("peers/daqp.py", b"LIMIT = 1", False),
        ("analysis/report.py", b"LIMIT = 1", False),
    ],
)
def test_the_hash_of_our_code_covers_what_can_change_a_run(monkeypatch, file, addition, matters):
    original, read = specs.own_hash((fit.__module__,)), specs.imports.read_source
    edited = lambda path: replace(read(path), text=read(path).text + addition * path.match(file))  # noqa: E731
    monkeypatch.setattr(specs.imports, "read_source", edited)
    assert (specs.own_hash.__wrapped__((fit.__module__,)) != original) == matters


def test_a_run_that_hangs_or_dies_is_a_failure_and_is_not_stored(worker, tasks):
    chosen = [Spec(tasks.hang, {}), Spec(tasks.die, {}), Spec(tasks.chatter, {})]
    runner = Runner(worker, time_limit=1)
    hung, died, sound = runner.results(chosen, "test")
    assert hung["status"] == "timed_out" and died["status"] == "crashed" and "exit code 3" in died["message"]
    assert (sound["read"], sound["apple"]) == ("", "1") and len(list(runner.store.folder.iterdir())) == 1
    with pytest.raises(InputError, match="exit code 3"):
        Runner(worker).run(chosen[1:], "test")


def test_a_run_that_imported_something_is_repeated(tasks):
    with Runner() as runner:
        assert not runner.run([Spec(tasks.first_use, {})], "test").is_first[0]


@pytest.mark.parametrize("view", [np.asanyarray, np.transpose, lambda V: V[::-1]])
def test_a_mapped_matrix_is_mapped_again_rather_than_copied(worker, tasks, tmp_path, view):
    np.save(tmp_path / "V.npy", DATA.matrix)
    V = view(np.load(tmp_path / "V.npy", mmap_mode="r"))
    result = Runner(worker).run([Spec(tasks.mapped, {"data": Dataset("mapped", V)})], "test")
    np.testing.assert_array_equal(result.row[0], V[0])
    assert result.file[0].endswith("V.npy") == V.flags.forc


def test_a_task_that_no_worker_can_import_is_refused():
    with pytest.raises(InputError, match=r"top level of a \.py"):
        Spec(lambda: {}, {}).key  # noqa: B018


def test_a_killed_dask_worker_costs_a_study_only_time(worker, client, cluster):
    pid = min(client.run(os.getpid).values())
    with Runner(executors.executor(scheduler=cluster.scheduler_address)) as runner:
        killing = Watched(runner.executor, lambda: os.kill(pid, signal.SIGKILL))
        np.testing.assert_array_equal(errors(Runner(killing, fresh=True)), errors(Runner(worker, fresh=True)))


def test_a_scheduler_that_goes_away_keeps_the_finished_runs(on_loopback, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(plumbing, "CONNECT_SECONDS", 1)
    slow = [replace(spec, arguments=spec.arguments | {"epochs": 400}) for spec in SPECS]
    with LocalCluster(n_workers=1, threads_per_worker=1, **on_loopback) as local:
        runner = Runner(Watched(executors.executor(scheduler=local.scheduler_address), local.close))
        with pytest.raises(ClusterError, match="scheduler"):
            errors(runner, slow)
    assert len(list(runner.store.folder.iterdir())) >= 3


def test_an_unreachable_scheduler(monkeypatch):
    monkeypatch.setattr(plumbing, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # It is bound, but does not listen.
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="No Dask scheduler answers"):
            executors.executor(scheduler=f"127.0.0.1:{ours.getsockname()[1]}")


def test_a_worker_is_refused_only_if_the_code_of_the_run_differs():
    process, (call, data) = WorkerProcess(), SPECS[0].packed
    assert "error" in process.run(replace(call, package_hash="another comment"), data, time_limit=60)
    with pytest.raises(ClusterError, match="other code"):
        process.run(replace(call, own_hash="older", package_hash="older"), data, time_limit=60)
    process.stop()


def test_the_hash_of_the_package_covers_files_in_any_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(specs.imports, "PACKAGE", tmp_path)
    (file := tmp_path / "nmf" / "solvers" / "rule.py").parent.mkdir(parents=True)
    hashes = set()
    for text in ("STEP = 1", "STEP = 2", "STEP = 1"):
        file.write_text(text, "utf-8")
        hashes.add(specs.package_hash.__wrapped__())
    assert len(hashes) == 2


def test_without_dask_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtra, match=r"pip install .*\[dask\]"):
        executors.executor(scheduler="unused")


def test_times_from_different_hardware_are_not_pooled_silently():
    table = pd.DataFrame({"cpu": ["a", "a", "b"], "threads": 1, "competing": False})
    assert timing_warning(table[:2]) is None and "2 kinds of hardware" in timing_warning(table)
