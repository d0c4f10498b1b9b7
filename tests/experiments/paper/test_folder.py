"""`replicate figures` on a paper that lies outside the package."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from replication import papers
from replication.experiments import verify
from replication.experiments.folders import read_folder
from replication.experiments.paper import notebooks

FIGURES = [sys.executable, "-m", "replication.cli", "figures", "--paper", "toy"]
PAGES = {"README.md", "index.html", "claims.json", "manifest.json"}
EXECUTED = {"roots.notebook.md", "sums.notebook.md"}


def files_of(*figures):
    return {f"{name}.{suffix}" for name in figures for suffix in ("pdf", "png", "csv")}


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, copy_toy):
    base = tmp_path_factory.mktemp("first")
    copy_toy(base)
    subprocess.run(FIGURES, cwd=base, env=os.environ | {"REPLICATION_CACHE": str(base / "cache")}, check=True)
    return base / "results" / "toy"


@pytest.fixture
def out(first_run, toy, tmp_path):
    """A copy of the first run's folder, at the same place beside a copy of the paper."""
    return shutil.copytree(first_run, tmp_path / "results" / "toy")


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(notebooks, "kernel", lambda options: pytest.fail("A kernel was started."))


def test_a_strangers_paper_gets_figures_verdicts_and_references(out, replicate):
    assert set(contents(out)) == PAGES | EXECUTED | files_of("errors", "totals")
    manifest, claims = read_folder(out)
    assert {claim["id"]: claim["verdict"] for claim in claims} == {"H1": "reproduced", "H2": "not reproduced"}
    assert manifest["seeds"] == [0, 1, 2, 3, 4] and list(manifest["data"]) == ["numbers.csv (3×2)"]
    assert "H1   reproduced" in replicate("claims", "--dir", out).out
    page = (out / "index.html").read_text("utf-8")
    assert "Heron on square roots" in page and "@book{heron" in page and "SVPAGMU" not in page
    assert "&lt;b&gt;less" in page and "<b>" not in page + (out / "README.md").read_text("utf-8")
    for link in re.findall(r'(?:src|href)="([^"]+)"', page):
        assert f'id="{link[1:]}"' in page if link.startswith("#") else (out / link).exists()


def test_an_executed_notebook_is_kept_as_markdown_beside_its_pictures(out):
    page = (out / "roots.notebook.md").read_text("utf-8")
    assert page.startswith("```python\nfrom replication") and "__spec__" not in page and str(out.parent) not in page
    assert "```\n\n![errors](errors.png)\n\nMedian and range over seeds." in page and "**H1: reproduced.**" in page


def test_a_folder_is_recomputed_from_anywhere_and_a_changed_task_shows(out, toy, tmp_path, rewrite):
    rewrite(toy / "tasks.py", "sum(axis=0)", "sum(axis=0) / 2")
    before = contents(out)
    papers.recompute(out, [], tmp_path / "again", 1, None)
    named = {line.partition(":")[0] for line in verify.differences(out, tmp_path / "again")}
    assert named == {"totals.csv", "claim H2"} and contents(out) == before


def test_a_second_run_leaves_no_stale_file_and_keeps_the_others(out, toy, replicate, rewrite):
    (out / "notes.csv").write_text("mine")
    errors = (out / "errors.pdf").read_bytes()
    for name in ("paper.toml", "sums.py"):
        rewrite(toy / name, '"totals"', '"renamed"')
    assert replicate("figures", "renamed", "--paper", toy).code == 0
    assert set(contents(out)) == PAGES | EXECUTED | files_of("errors", "renamed") | {"notes.csv"}
    assert (out / "notes.csv").read_text() == "mine" and (out / "errors.pdf").read_bytes() == errors
    assert [claim["id"] for claim in read_folder(out)[1]] == ["H1", "H2"]


def test_a_failure_never_leaves_figures_of_two_configurations(out, toy, replicate, rewrite):
    before = contents(out)
    Path("other.csv").write_text("1,2\n3,4\n")
    rewrite(toy / "sums.py", 'experiment.judge("H2", runs)', "1 / 0")
    done = replicate("figures", "--paper", toy, "--data", "numbers=other.csv")
    assert done.code == 1 and "ZeroDivisionError" in done.err and contents(out) == before


def test_a_full_disk_leaves_the_folder_as_it_was(out, toy, replicate, monkeypatch):
    def copy_all_but_pictures(source, target):
        if source.suffix == ".png":
            raise OSError(28, "No space left on device")
        target.write_bytes(source.read_bytes())

    before = contents(out)
    monkeypatch.setattr(shutil, "copyfile", copy_all_but_pictures)
    assert "No space left" in replicate("figures", "sums", "--paper", toy).err and contents(out) == before


@pytest.mark.parametrize("name", ["README.md", "index.html", "claims.json", "manifest.json", "totals.csv"])
def test_a_file_of_the_users_is_never_overwritten(toy, replicate, no_work, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("{}")
    done = replicate("figures", "--paper", toy, "--out", "mine")
    assert "ive another --out" in done.err and contents(Path("mine")) == {name: b"{}"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "toy/numbers.csv/below"], "cannot be written to"),
        (["--quick", "--out", "results/toy"], "never overwrites"),
        (["sums", "--data", "numbers=orl"], "or make them all"),
        (["--data", "number=orl"], "Did you mean 'numbers'?"),
        (["--faces", "orl"], "no data plays the role 'faces'"),
        (["--data", "numbers"], "Give a role and its data"),
        (["--settings", "toy/numbers.csv"], "not a file of tuned settings"),
        (["--time-limit", "-1"], "--time-limit"),
        (["total"], "Did you mean 'totals'?"),
    ],
)
def test_a_mistake_is_refused_before_any_work(out, replicate, no_work, arguments, message):
    before = contents(out)
    done = replicate("figures", "--paper", "toy", *arguments)
    assert done.code == 1 and message in done.err and contents(out) == before


def has_ended(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("on_cluster", [False, True])
def test_ctrl_c_ends_a_hanging_run_and_keeps_what_was_finished(toy, tmp_path, rewrite, cluster, on_cluster):
    where = ["--scheduler", cluster.scheduler_address] if on_cluster else []
    marker = tmp_path / "hanging"
    hang = f"import os, pathlib, time; pathlib.Path({str(marker)!r}).write_text(str(os.getpid())); time.sleep(600)"
    rewrite(toy / "tasks.py", "def total(data):\n", f"def total(data):\n    {hang}\n")
    with subprocess.Popen(
        [*FIGURES, "--out", "out", *where], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as command:
        try:
            wait_until(lambda: command.poll() is not None or (marker.exists() and marker.read_text()))
            command.send_signal(signal.SIGINT)
            _, errors = command.communicate(timeout=60)
        finally:
            command.kill()
    assert command.returncode == 130 and "Traceback" not in errors
    wait_until(lambda: has_ended(marker.read_text()))
    assert set(contents(tmp_path / "out")) == PAGES | files_of("errors") | {"roots.notebook.md"}
    assert list(json.loads((tmp_path / "out" / "manifest.json").read_bytes())["notebooks"]) == ["roots"]
    assert len(list(Path(os.environ["REPLICATION_CACHE"]).rglob("*.npz"))) == 10
