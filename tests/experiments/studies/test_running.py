"""A study's folder states the whole study, so that a reader can judge it and `verify` can repeat it."""

import json
import tomllib
from pathlib import Path

import pytest

from replication import InputError
from replication.experiments.analysis import setup_paragraph
from replication.experiments.runs.runner import Runner
from replication.experiments.studies import tuning
from replication.experiments.toml_files import from_json, to_json
from replication.experiments.tuning import Tuned
from replication.reports import style


def test_every_toml_value_survives_the_manifest():
    content = tomllib.loads("a = [inf, -inf, nan, 1.0, 1, 'inf']\nb.c = [2020-01-31, 07:00:00, 2020-01-31T07:00:00Z]")
    assert repr(from_json(json.loads(json.dumps(to_json(content), allow_nan=False)))) == repr(content)


def test_an_infinite_setting_can_be_tuned(read, worker):
    Path("mine.py").write_text(
        "class Capped:\n"
        "    def __init__(self, cap=1): self.cap = cap\n"
        "    def iterates(self, problem, W, H, rng): yield W.clip(max=self.cap), 0.9 * H\n"
    )
    tuned = tuning.tune(read('solver.mine = { use = "mine.py:Capped", tune = { cap = [1, inf] } }'), Runner(worker))
    Tuned(tuned.entries).write(Path("tuned.json"))
    assert {trial["settings"]["cap"] for trial in Tuned.read(Path("tuned.json")).entries[0]["tried"]} == {
        1,
        float("inf"),
    }


def test_the_set_up_states_fixed_settings_and_an_svd_start_is_noticed(results_of):
    results = results_of("""
        budget.epochs = 2
        data.V = { source = "V.npy", rank = 2, init = "nndsvda" }
        solver.a = { use = "smu:decay=0.9", sweep = { h_repeats = [2] } }
    """)
    text = setup_paragraph.as_text(results)
    assert "a (h_repeats=2) with decay=0.9 " in text and "started by nndsvda" in text
    assert any("SVD start" in each for each in results.notices)


def test_a_budget_that_allows_no_iteration_is_noticed(results_of):
    assert "2 runs of mu, one iteration took more" in results_of('budget.passes = 1\nsolver.mu.use = "mu"').notices[0]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('solver.a.use = "mine.py:ForQP"', r"iterates\(self, problem, W, H, rng\)"),
        ('solver.a.use = "mu"\ndata.q = { source = "qp-svm" }', 'problem = "qp"'),
        ('solver.a.use = "mu"\ndata.V = { source = "holes.csv", rank = 1 }', "the key `missing`"),
        ('solver.a = { use = "mine.py:Restarted", tune = { iterations = [1, 2] } }', "the budget decides"),
        ('solver.a = { use = "smu", tune = { decay = { low = 0.1, high = 1, log = "false" } } }', "without quotes"),
        ('solver.a = { use = "smu", tune = { decay = { low = 0.1, high = 0.9, integer = true } } }', "no whole number"),
    ],
)
def test_slips_are_refused_in_the_terms_of_the_file(read, text, remedy):
    Path("holes.csv").write_text("1,2\n3,nan\n")
    Path("mine.py").write_text(
        "class ForQP:\n"
        "    def iterates(self, problem, x): yield x\n"
        "class Restarted:\n"
        "    restarted = True\n"
        "    def __init__(self, iterations=1): pass\n"
        "    def iterates(self, problem, W, H, rng): yield W, H\n"
    )
    with pytest.raises(InputError, match=remedy):
        read(text)


def test_a_file_in_a_package_may_import_relatively_and_edits_there_count(results_of):
    Path("package/inner").mkdir(parents=True)
    Path("package/__init__.py").touch()
    Path("package/inner/mine.py").write_text(
        "from ..constants import SHARE\nclass X:\n    def iterates(self, problem, W, H, rng): yield SHARE * W, H\n"
    )
    errors = []
    for share in (0.8, 0.9):
        Path("package/constants.py").write_text(f"SHARE = {share}")
        errors.append(results_of('solver.a.use = "package/inner/mine.py:X"').runs.error[0])
    assert abs(errors[0] - errors[1]) > 0


def test_letters_that_no_font_has_are_found():
    assert style.undrawable("é$ β\n\U00013000") == "\U00013000"


@pytest.mark.parametrize("seconds", [0.2, 1e-9], ids=["enough time", "no time for one epoch"])
def test_findings_that_rest_on_the_clock_are_marked_without_being_told(results_of, seconds):
    Path("claims.py").write_text(
        "from replication.experiments import claim, lower\n"
        "@claim('It is better.')\n"
        "def better(runs):\n"
        "    for budget, column in [('epochs', 'error'), ('seconds', 'error'), ('epochs', 'seconds')]:\n"
        "        values = runs[runs.budget == budget].pivot(index='seed', columns='label', values=column)\n"
        "        yield lower(f'{column} by {budget}', values['a'], values['b'])\n"
    )
    (claim,) = results_of(f"""
        claims = "claims.py"
        budget = {{ epochs = 2, seconds = {seconds} }}
        solver = {{ a.use = "plain-hals", b.use = "accelerated-mu" }}
    """).claims
    assert [finding["timed"] for finding in claim["findings"]] == [False, True, True]
