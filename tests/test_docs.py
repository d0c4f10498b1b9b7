"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import replication
from replication import nqp
from replication.experiments.runs.loading import Reference
from replication.experiments.studies.kinds import KINDS
from replication.experiments.studies.schema import SolverEntry, StudyFile, Tuning


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def guide(root, tmp_path, monkeypatch):
    """Runs a page's Python in an empty folder, and returns the names that it made."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        exec("".join(blocks(root / "docs" / f"{name}.md", "python")), names := {})
        return names

    return run


@pytest.fixture(scope="module")
def site(root):
    return runpy.run_path(str(root / "docs" / "site" / "build.py"))


@pytest.mark.filterwarnings("error::replication.ResultWarning")
class TestTheGuides:
    def test_getting_started(self, guide):
        found = guide("getting-started")
        assert found["result"].converged and round(found["result"].relative_error, 2) == 0.17
        assert found["solution"].x == pytest.approx([0.5, 0]) and found["amounts"].shape == (16,)

    def test_losses(self, guide):
        found = guide("losses")
        assert (found["sparse"].H == 0).mean() > (found["known"].H == 0).mean()

    def test_rank(self, guide):
        found = guide("rank")
        assert found["choice"].rank == 4 and found["agreed"].recurrence.min() == 1

    def test_gaps(self, guide):
        repaired = guide("gaps")["repaired"]
        assert repaired.error < repaired.error_of_means

    def test_quadratic_programs(self, guide):
        found = guide("qp")
        assert found["shares"].x == pytest.approx([0.8, 0.2]) and found["shares"].converged
        assert nqp.nnls(found["C"], found["d"]).x == pytest.approx([1.5, 0])

    def test_scikit_learn(self, guide):
        pytest.importorskip("sklearn")
        assert guide("scikit-learn")["features"].shape == (100, 4)


def test_the_first_study_file_runs(root, replicate):
    Path("study.toml").write_text(blocks(root / "docs" / "study-file.md", "toml")[0], "utf-8")
    assert replicate("run", "study.toml", "--quick").code == 0


def test_the_reference_lists_the_public_names(site):
    listed = {name for names in site["public_names"]().values() for name in names}
    modules = ["datasets", "experiments", "finite_sum", "nmf", "nqp", "reports"]
    exported = {f"{module}.{name}" for module in modules for name in import_module(f"replication.{module}").__all__}
    exported |= set(replication.__all__) - set(modules)
    assert exported - listed == {"nqp.Status", "finite_sum.Status", "datasets.labels"}
    assert listed - exported == {"nmf.NMF", "nmf.terms.graph.Graph", "datasets.labels.read_classes"}


def test_the_site_shows_an_executed_notebook_with_its_picture(site, tmp_path, monkeypatch):
    folder = tmp_path / "figures"
    folder.mkdir()
    (folder / "README.md").write_text("# Figures and verdicts\n\nA replication of Heron.\n\n[CSV](errors.csv)\n")
    (folder / "roots.notebook.md").write_text("```python\nruns[0](errors.png)\n```\n\n![errors](errors.png)\n")
    for name in ("errors.png", "errors.csv"):
        (folder / name).touch()
    sources = site["Sources"](tmp_path / "pages")
    for name, path in {"ROOT": tmp_path, "FIGURES": folder}.items():
        monkeypatch.setitem(site["page_of"].__globals__, name, path)
    sources.add_gallery(folder, {"notebooks": ["roots", "not kept"], "command": "replicate figures"})
    gallery, notebook = ((sources.folder / "figures" / name).read_text() for name in ("index.md", "roots.notebook.md"))
    assert gallery.startswith("# Heron\n") and "/figures/roots.notebook\n" in gallery and "not kept" not in gallery
    assert "(../files/figures/errors.csv)" in gallery
    assert "runs[0](errors.png)" in notebook and "![errors](/figures/errors.png)" in notebook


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
    pages = [root / "README.md", root / "CONTRIBUTING.md", *root.glob("docs/*.md"), *root.glob("figures/**/README.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert links and not [link for link in links if not link.exists()]


def test_links_to_headings(root):
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    for page in [root / "README.md", root / "CONTRIBUTING.md", *root.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^)#:]+\.md)?#([^)]+)\)", page.read_text("utf-8")):
            assert anchor in anchors(page.parent / name if name else page), f"{page.name}: {name}#{anchor}"


def test_the_readme_shows_the_top_of_the_committed_leaderboard(root):
    rows = re.findall(r"^\|.*\n", (root / "figures/leaderboard/summary.md").read_text("utf-8"), re.M)
    assert len(rows) > 7 and "".join(rows[:7]) in (root / "README.md").read_text("utf-8")
