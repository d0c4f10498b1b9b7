"""The commits of a user's repository, and their files. The working tree and the index are never touched."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from replication.core.errors import InputError
from replication.experiments.provenance import git

DEFAULT_COUNT = 10


def repository_of(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"{folder} is in no git repository. Commit the study's solver to one first.") from error


def listed(repository: Path, revisions: str | None) -> list[str]:
    """The commits along the first parents, oldest first. One commit alone is joined by its parent."""

    def rev_list(revisions: str, *options: str) -> list[str]:
        return git(repository, "rev-list", "--first-parent", *options, "--end-of-options", revisions, "--").split()

    try:
        commits = rev_list(revisions) if revisions else rev_list("HEAD", f"--max-count={DEFAULT_COUNT}")
    except subprocess.CalledProcessError as error:
        raise InputError(f"git knows no commits {revisions or 'HEAD'!r}. Give a range such as HEAD~5..HEAD.") from error
    if not commits:
        raise InputError(f"The range {revisions!r} holds no commit. Give one such as HEAD~5..HEAD.")
    return (rev_list(commits[0], "--max-count=2") if len(commits) == 1 else commits)[::-1]


@contextmanager
def files_at(repository: Path, commit: str) -> Iterator[Path]:
    """A temporary folder with the repository's files as they were."""
    with TemporaryDirectory() as temporary:
        archive, copy = Path(temporary, "files.zip"), Path(temporary, "files")
        git(repository, "archive", "--format=zip", "-0", "--output", archive, commit)
        shutil.unpack_archive(archive, copy)
        yield copy
