import json
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from replication.experiments.runs.user_code import UserCode

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Dask serves its metrics even without a dashboard, so they get a free port on loopback in place of 8787.
ON_LOOPBACK = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}

DATA = os.environ.get("REPLICATION_DATA")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test reads or fills the user's cache, or leaves a user's modules where the next could import them."""
    monkeypatch.setenv("REPLICATION_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("REPLICATION_DATA", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, UserCode)]


@pytest.fixture(scope="session")
def worker():
    """One worker process for many tests, since each takes a second to start."""
    from replication.experiments.runs.executors import OnThisMachine

    executor = OnThisMachine()
    yield executor
    executor.close()


@pytest.fixture
def data_file():
    def find(name):
        if not DATA or not Path(DATA, name).exists():
            pytest.skip(f"needs {name} in the folder that REPLICATION_DATA names")
        return Path(DATA, name)

    return find


@pytest.fixture(scope="session")
def oracle():
    return lambda name: json.loads((Path(__file__).parent / "oracle" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture
def on_loopback():
    return ON_LOOPBACK


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. A killed one is replaced by its nanny."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as local:
        yield local


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as connection:
        connection.wait_for_workers(2)
        yield connection


@pytest.fixture
def replicate(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder. Returns its exit code, output and errors."""
    from replication.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["replicate", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        code, (out, err) = ending.value.code, capfd.readouterr()
        return SimpleNamespace(
            code=1 if isinstance(code, str) else code, out=out, err=err + (code if isinstance(code, str) else "")
        )

    return run


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that it does not run alone at the end."""
    items.sort(key=lambda item: item.path.name != "test_figures.py")
