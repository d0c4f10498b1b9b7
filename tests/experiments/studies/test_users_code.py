"""Each solver runs its own code, and a stored run is reused only if none of that code has changed."""

import os
from pathlib import Path

import pytest

SOLVER = """
{top}
class X:
    def iterates(self, problem, W, H, rng):
        {inside}
        with open({log!r}, "a") as log:
            log.write(".")
        yield FACTOR * W, H
"""
STUDY = 'seeds = 1\nsolver.a.use = "mine.py:X"'
# Each way has the lines at the top of mine.py, those inside its method, and the file that defines FACTOR.
WAYS = {
    "beside": ("from helper import FACTOR", "", "helper.py"),
    "inside a method": ("", "from helper import FACTOR", "helper.py"),
    "through another": ("from first import FACTOR", "", "helper.py"),
    "in a subfolder": ("from tools import FACTOR", "", "tools/deep/values.py"),
    "in a plain folder": ("from plain.values import FACTOR", "", "plain/values.py"),
    "by name": ("import importlib", "FACTOR = importlib.import_module('helper').FACTOR", "helper.py"),
    "by path": ("import runpy", "FACTOR = runpy.run_path(__file__[:-7] + 'helper.py')['FACTOR']", "helper.py"),
    "on its own path": ("import sys; sys.path.append(__file__[:-7] + 'far')", "from away import FACTOR", "far/away.py"),
}


def write(name, text):
    """The file keeps one time of change, so that only its content tells two versions apart."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (1e9, 1e9))


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_gives_a_new_run(results_of, way):
    top, inside, file = WAYS[way]
    log = Path("log").resolve()
    write("mine.py", SOLVER.format(top=top, inside=inside, log=str(log)))
    write("first.py", "from helper import *")
    write("tools/__init__.py", "from .deep.values import FACTOR")
    write(file, "FACTOR = 0.5")
    first = results_of(STUDY).runs
    count = len(log.read_text())
    write("unrelated.py", "FACTOR = 0.1")
    assert results_of(STUDY).runs.error[0] == first.error[0] > 0 and len(log.read_text()) == count
    write(file, "FACTOR = 0.6")
    assert abs(results_of(STUDY).runs.error[0] - first.error[0]) > 0.01


@pytest.mark.parametrize("way", ["beside", "inside a method", "by name"])
def test_two_files_with_one_name_each_run_their_own_code(results_of, way):
    top, inside, file = WAYS[way]
    for folder, factor in (("v1", 0.5), ("v2", 0.6)):
        write(f"{folder}/mine.py", SOLVER.format(top=top, inside=inside, log=os.devnull))
        write(f"{folder}/{file}", f"FACTOR = {factor}")
    runs = results_of('solver.one.use = "v1/mine.py:X"\nsolver.two.use = "v2/mine.py:X"').runs
    errors = runs.pivot(index="seed", columns="solver", values="error")
    assert (errors.one - errors.two > 0.01).all()


def test_a_file_may_have_the_name_of_a_library_or_dots_in_its_name(results_of):
    for name in ("statistics.py", "my solver.v2.py"):
        write(name, SOLVER.format(top="FACTOR = 0.5", inside="", log=os.devnull))
    runs = results_of('solver.one.use = "statistics.py:X"\nsolver.two.use = "my solver.v2.py:X"').runs
    import statistics

    assert runs.error.notna().all() and statistics.mean([1, 3]) == 2


def test_a_solver_starts_afresh_in_each_run(results_of):
    write("mine.py", SOLVER.format(top="", inside="FACTOR = self.half = getattr(self, 'half', 1) / 2", log=os.devnull))
    write("plain.py", SOLVER.format(top="FACTOR = 0.5", inside="", log=os.devnull))
    errors = results_of('solver.one.use = "mine.py:X"\nsolver.two.use = "plain.py:X"').runs.groupby("seed").error
    assert (errors.nunique() == 1).all()


READING = """
from pathlib import Path

class Reading:
    def iterates(self, problem, W, H, rng):
        yield W * float(Path(__file__).with_name("factor.txt").read_text()), H
"""


def test_a_run_belongs_to_the_content_of_the_users_files_wherever_they_lie(results_of):
    def error_and_time(folder, factor):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(READING), Path(folder, "factor.txt").write_text(factor)
        runs = results_of(f'seeds = 1\nsolver.mine.use = "{folder}/mine.py:Reading"').runs
        return runs.error[0], runs.seconds[0]

    first, moved, other = error_and_time("a", "0.5"), error_and_time("b", "0.5"), error_and_time("c", "0.6")
    assert moved == first and other[0] != first[0]
