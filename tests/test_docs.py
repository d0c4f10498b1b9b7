"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pandas as pd

from replication import nqp
from replication.experiments.runs.loading import Reference
from replication.experiments.studies.kinds import KINDS
from replication.experiments.studies.schema import SolverEntry, StudyFile, Tuning


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.S | re.M)


def test_the_worked_example(root, replicate):
    page, names = root / "docs" / "own-solver.md", {}
    (solver, usage, qp_solver), (study,) = blocks(page, "python"), blocks(page, "toml")
    new, run, _, *comparisons = (shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.splitlines())
    assert replicate(*new).code == 0
    for name, text in {"paper/mine.py": solver, "paper/study.toml": study, "coordinates.py": qp_solver}.items():
        Path(name).write_text(text, "utf-8")
    with Reference.parse("paper/mine.py").loaded():
        exec(usage, names)
    assert names["result"].relative_error < names["result"].history.relative_error[1]
    with Reference.parse("coordinates.py:Coordinates").loaded() as solver:
        nqp.check_solver(solver())
    for arguments in ([*run, "--quick"], *comparisons):
        assert replicate(*arguments).code == 0
    for name in re.findall(r"\\input\{(.*?)\}", blocks(page, "latex")[0]):
        assert Path("paper", name).exists()
    for folder in ("paper/results", "results/compare", "results/qp"):
        assert pd.read_csv(f"{folder}/runs.csv").error.notna().all()


def test_every_key_of_a_study_file_is_described(root):
    page = (root / "docs" / "study-file.md").read_text("utf-8")
    models = [StudyFile, SolverEntry, Tuning, *(each for kind in KINDS.values() for each in (kind.entry, kind.race))]
    keys = [key for model in models for key in model.model_fields]
    keys += [metric.measure.column for kind in KINDS.values() for metric in kind.metrics]
    assert not [key for key in keys if not re.search(rf"`\[?{key}\b", page)]


def test_links(root):
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("figures/**/README.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert links and not [link for link in links if not link.exists()]


def test_the_readme_shows_the_committed_leaderboard(root):
    rows = re.findall(r"^\|.*\n", (root / "figures/leaderboard/summary.md").read_text("utf-8"), re.M)
    assert len(rows) > 2 and "".join(rows) in (root / "README.md").read_text("utf-8")
