"""The article of a paper that lies outside the package."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from replication.experiments.folders import read_folder
from replication.experiments.paper import notebooks

HOSTILE = '#panic("run") $x$ <script>*b*</script> @nobody 北京'
KEYS = 'article = "article.typ"\nfurther_results = ["../elsewhere"]\nseeds = 5'


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, copy_toy, rewrite):
    base = tmp_path_factory.mktemp("article")
    rewrite(copy_toy(base) / "paper.toml", "seeds = 5", KEYS)
    command = [sys.executable, "-m", "replication.cli", "figures", "--paper", "toy", "--out", "out"]
    subprocess.run(command, cwd=base, env=os.environ | {"REPLICATION_CACHE": str(base / "cache")}, check=True)
    return base


@pytest.fixture
def out(first_run, tmp_path):
    shutil.copytree(first_run / "toy", tmp_path / "toy")
    return shutil.copytree(first_run / "out", tmp_path / "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def words(folder):
    return re.sub(r"<[^>]*>", "", (folder / "article.html").read_text("utf-8"))


def change_claims(folder, change):
    (folder / "claims.json").write_text(json.dumps(change(read_folder(folder)[1])), "utf-8")


def test_the_article_is_written_and_repeats_byte_for_byte(out, replicate):
    before = contents(out)
    assert before["article.pdf"].startswith(b"%PDF") and b'href="article.pdf"' in before["index.html"]
    assert "1 reproduced and 1 not reproduced" in words(out) and "Elsewhere" not in words(out)
    (out / "article.pdf").unlink()
    assert replicate("pages", "--dir", out).code == 0 and contents(out) == before


def test_it_follows_the_results_and_keeps_their_text_as_text(out, replicate):
    shutil.copytree(out, "elsewhere")
    change_claims(out, lambda claims: [claim | {"claim": HOSTILE, "verdict": "not testable"} for claim in claims])
    assert replicate("pages", "--dir", out).code == 0
    assert "2 not testable" in words(out) and "Elsewhere it is reproduced" in words(out)
    page = (out / "article.html").read_text("utf-8")
    assert '#panic("run") $x$ &lt;script>*b*' in page and "<script>" not in page


def test_it_is_left_out_with_a_reason_if_a_result_is_lacking(out, replicate):
    change_claims(out, lambda claims: claims[:1])
    done = replicate("pages", "--dir", out)
    assert done.code == 0 and "lacks a verdict on H2." in done.out and not list(out.glob("article.*"))
    assert "lacks a verdict on H2." in (out / "index.html").read_text("utf-8")


def test_a_mistake_in_the_text_costs_no_result_and_leaves_no_outdated_article(out, replicate, rewrite):
    rewrite(out.parent / "toy" / "article.typ", "#plot(", "#plott(")
    done = replicate("figures", "roots", "--paper", "toy", "--out", out)
    assert done.code == 1 and "plott" in done.err and "replicate pages" in done.err
    assert len(read_folder(out)[1]) == 2 and not list(out.glob("article.*"))


def test_an_article_of_the_users_own_is_never_replaced(out, replicate, monkeypatch):
    monkeypatch.setattr(notebooks, "kernel", lambda options: pytest.fail("A kernel was started."))
    manifest = read_folder(out)[0]
    for name in manifest.pop("article")["files"]:
        manifest["files"].pop(name, None)
    (out / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    before = contents(out)
    for command in (["pages"], ["figures", "--paper", "toy"]):
        done = replicate(*command, "--out", out)
        assert done.code == 1 and "did not write" in done.err and contents(out) == before
