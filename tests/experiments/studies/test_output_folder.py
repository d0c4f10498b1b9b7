"""A second study into one folder leaves only its own files and the user's."""

import shutil
from pathlib import Path

import pytest

from replication import InputError
from replication.experiments import folders

MANIFEST = {"version": 1, "command": "replicate run", "options": {"quick": False}}


def publish(tmp_path, *names):
    shutil.rmtree(staging := tmp_path / "staging", ignore_errors=True)
    for name in names:
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).write_text(name)
    folders.publish(staging, tmp_path / "out", MANIFEST)
    return {path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*")} - {"manifest.json"}


def test_stale_files_go_and_the_users_stay(tmp_path):
    publish(tmp_path, "runs.csv", "ranks.csv", "edited.tex", "factors/a/b.npz")
    (tmp_path / "out/notes.csv").write_text("mine"), (tmp_path / "out/edited.tex").write_text("mine")
    assert publish(tmp_path, "runs.csv") == {"runs.csv", "notes.csv", "edited.tex"}
    with pytest.raises(InputError, match=r"notes\.csv that this command did not write"):
        publish(tmp_path, "notes.csv")
    assert (tmp_path / "out/notes.csv").read_text() == "mine"


def test_a_folder_from_the_first_release_is_recognised(tmp_path, root):
    (tmp_path / "out").mkdir()
    shutil.copy(root / "tests/release/v0.1.0/runs.csv", tmp_path / "out")
    (tmp_path / "out/ranks.csv").touch()
    assert publish(tmp_path, "runs.csv") == {"runs.csv"}


def test_a_stop_while_copying_leaves_a_folder_that_can_be_written_again(tmp_path, monkeypatch):
    def copy_once(source, target):
        monkeypatch.setattr(shutil, "copyfile", lambda *_: 1 / 0)
        Path(target).write_text("")

    monkeypatch.setattr(shutil, "copyfile", copy_once)
    with pytest.raises(ZeroDivisionError):
        publish(tmp_path, "a.csv", "b.csv")
    monkeypatch.undo()
    assert publish(tmp_path, "a.csv") == {"a.csv"}


def test_what_is_refused_before_any_work(tmp_path):
    publish(tmp_path, "runs.csv")
    (tmp_path / "references.bib").touch()
    for folder, quick, message in (
        (tmp_path / "out", True, "quick run never overwrites"),
        (tmp_path, False, "references.bib"),
        (tmp_path / "references.bib" / "below", False, "cannot be written"),
    ):
        with pytest.raises(InputError, match=message):
            folders.check(folder, ["references.bib"], quick)
