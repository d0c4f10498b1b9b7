import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from replication.experiments import verify
from replication.experiments.runs import imports

FIGURES = ["qp_convergence", *(f"nmf_fig{number}" for number in range(1, 8))]
REPEATED = ["qp_convergence", "finite_sum", "nmf_humidity"]
CLAIMS = [f"{letter}{n + 1}" for letter, count in (("Q", 7), ("S", 2), ("N", 11)) for n in range(count)]


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two fresh quick runs, side by side on one store. The second uses a pool, for a notebook of each kind."""
    base = tmp_path_factory.mktemp("quick")
    command, env = (
        [sys.executable, "-m", "replication.cli", "figures", "--quick", "--fresh"],
        {"REPLICATION_CACHE": str(base)},
    )
    running = [
        subprocess.Popen([*command, *extra], cwd=base, env=os.environ | env)
        for extra in ([], [*REPEATED, "--out", "again", "--jobs", "2"])
    ]
    assert [each.wait() for each in running] == [0, 0]
    return base / "figures-quick", base / "again"


@pytest.fixture
def quick(twins, tmp_path):
    return shutil.copytree(twins[0], tmp_path / "copy")


def test_a_quick_run_writes_everything(twins):
    folder, page = twins[0], (twins[0] / "index.html").read_text("utf-8")
    assert all((folder / f"{name}.{kind}").stat().st_size > 200 for name in FIGURES for kind in ("pdf", "png", "csv"))
    assert [claim["id"] for claim in json.loads((folder / "claims.json").read_bytes())] == CLAIMS
    assert (
        all((folder / link).exists() for link in re.findall(r'(?:src|href)="([^#"]+)"', page)) and "Quick run" in page
    )
    assert (folder / "article.pdf").read_bytes().startswith(b"%PDF") and 'href="article.html"' in page
    manifest = json.loads((folder / "manifest.json").read_bytes())
    assert all(manifest[key] for key in ("command", "seeds", "data", "versions", "blas", "threads", "cpu"))


@pytest.mark.parametrize("outcome", ["wins", "loses", "equivalent", "inconclusive", "unstable"])
def test_the_article_follows_every_outcome(quick, replicate, outcome):
    claims = json.loads((quick / "claims.json").read_bytes())
    for claim in claims:
        claim["verdict"] = "reproduced" if outcome == "wins" else "not reproduced"
        for finding in claim["findings"]:
            finding |= {"result": outcome} | ({"estimate": None} if outcome == "unstable" else {})
    (quick / "claims.json").write_text(json.dumps(claims), "utf-8")
    assert replicate("pages", "--dir", quick).code == 0
    words = " ".join(re.sub(r"<[^>]*>", "", (quick / "article.html").read_text("utf-8")).split())
    verdict = "reproduced" if outcome == "wins" else "not supported by our reconstruction"
    assert f"the lead at equal epochs is “{verdict}”" in words and "Quick run" in words
    assert ("the table reading wins all 3 comparisons" in words) == (outcome == "wins")
    assert ("whatever the switch gains can be had without it" in words) == (outcome != "wins")


def test_two_fresh_runs_give_the_same_numbers(twins):
    tables = list(twins[1].glob("*.csv"))
    assert len(tables) > len(REPEATED)
    for path in tables:
        first, second = (pd.read_csv(folder / path.name, dtype=str).filter(regex="^(?!seconds)") for folder in twins)
        pd.testing.assert_frame_equal(first, second)
    assert (twins[0] / "nmf_fig5.pdf").read_bytes() == (twins[1] / "nmf_fig5.pdf").read_bytes()
    assert not list(verify.differences(*twins))


def test_verify_names_a_changed_number_and_verdict(twins, quick):
    table = pd.read_csv(quick / "nmf_fig2.csv")
    table.loc[3, ["error", "seconds"]] *= 1.0001
    table.to_csv(quick / "nmf_fig2.csv", index=False)
    (quick / "claims.json").write_bytes((quick / "claims.json").read_bytes().replace(b'"reproduced"', b'"no"', 1))
    edited, first, second = verify.differences(quick, twins[0])
    assert edited.startswith("claims.json: missing, or changed")
    assert first.startswith("nmf_fig2.csv: error differs in 1 of") and second == "claim Q1: 'no' is now 'reproduced'"


def test_a_changed_update_rule_trips_verify(quick, tmp_path, replicate, root):
    assert replicate("verify", "qp_convergence", "--dir", quick).code == 0
    copy = shutil.copytree(root / "replication", tmp_path / "edited" / "replication")
    shutil.copytree(root / "notebooks", copy / "notebooks", dirs_exist_ok=True)
    rule = copy / "nqp" / "solvers" / "multiplicative.py"
    rule.write_text(rule.read_text("utf-8").replace("2 * np.sqrt(a)", "1.999 * np.sqrt(a)"), "utf-8")
    command = [sys.executable, "-m", "replication.cli", "verify", "qp_convergence", "--dir", quick]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(copy.parent)}, capture_output=True, text=True)
    assert done.returncode == 1 and "qp_convergence.csv: objective differs" in done.stdout


def test_bad_data_is_one_line(replicate):
    done = replicate("figures", "nmf_fig2", "--quick", "--faces", "yale")
    assert (
        done.code == 1
        and done.err.splitlines()[-1].startswith("Error: yale is neither")
        and "Traceback" not in done.err
    )


def test_a_change_of_style_keeps_the_stored_runs():
    (style,), driver = imports.own_code(["replication.reports.numbers"]), imports.own_code(["replication.core.driver"])
    for module in ("sha2007.tasks", "sha2007.applications", "shi2021.tasks", "shi2021.finite_sum_tasks"):
        covered = set(imports.own_code([f"replication.papers.{module}"]))
        assert set(driver) <= covered and style not in covered
