"""What must agree across the project's files."""

import json
import re
import subprocess
import sys
import tomllib

from replication import datasets, peers
from replication.experiments import citations
from replication.experiments.studies.kinds import KINDS
from replication.experiments.studies.schema import StudyFile


def test_the_engine_names_no_paper_claim_or_data_set(root):
    papers = ["Sha", "Shi", "Kasai", "sha2007", "shi2021", "SVPAGMU", "SVRMU", "SAGMU", "SMU", r"(?-i:[NQ]\d{1,2})"]
    data = [*(name for name in datasets.NAMES if name != "planted"), "faces", "humidity"]
    pattern = re.compile(rf"(?<![\w-])({'|'.join(papers + data)})(?![\w-])", re.IGNORECASE)
    paths = [
        path
        for package in ("core", "experiments", "reports")
        for path in (root / "replication" / package).rglob("*")
        if path.suffix in (".py", ".jinja")
    ]
    found = {str(path.relative_to(root)): pattern.findall(path.read_text("utf-8")) for path in paths}
    assert len(found) > 30 and not {path: names for path, names in found.items() if names}


def test_the_committed_study_files_are_sound_and_the_leaderboard_has_every_solver(root):
    for path in (root / "benchmarks").rglob("*.toml"):
        file = StudyFile.of(tomllib.loads(path.read_text("utf-8")))
        if file.race is not None:
            KINDS[file.problem].race.of(file.race).check(file.reference, list(file.solver))
    entries = tomllib.loads((root / "benchmarks" / "leaderboard.toml").read_text("utf-8"))["solver"]
    installed = {name for name, solver in KINDS["nmf"].solvers.makers.items() if getattr(solver, "in_extra", True)}
    table_reading = "replication.nmf.solvers:TableSVPAGMU"
    assert {entry["use"] for entry in entries.values()} == {table_reading, *installed} - set(peers.CLUSTERERS)


def test_solvers_load_no_heavy_library():
    program = "import sys; from replication import finite_sum, nmf, nqp; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"matplotlib", "pandas", "IPython", "jupyter_client", "sklearn", "distributed"}


def test_asv_uses_the_pinned_versions(root):
    """A package with several lines has the version for the oldest Python on Linux first."""
    pins = dict(reversed(re.findall(r"^(\S+)==([^\s;]+)", (root / "constraints.txt").read_text(), re.M)))
    matrix = json.loads((root / "asv.conf.json").read_text())["matrix"]["req"]
    assert matrix == {name: [pins[name]] for name in matrix}


def test_citations_agree_with_the_package(root):
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    cff, bibtex = (root / "CITATION.cff").read_text(), re.sub("[{}]", "", citations.entry("replication"))
    assert f"\nversion: {version}\n" in cff
    assert version in bibtex
    assert re.search(r"^date-released: (\d{4})-\d\d-\d\d$", cff, re.M)[1] in bibtex
    for name, keys in citations.keys_by_kind()["Papers"].items():
        title = re.search(r"\btitle\s*= \{(.*)\}", citations.entry(keys[0]))[1].replace("{R}", "R")
        assert f"title: {title}\n" in cff, name
    assert re.search(r'title: "(.*)"', cff)[1] in bibtex
