"""A folder of results. Its manifest lists our files, so that the user's own are never touched."""

import json
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

from replication.core import files
from replication.core.errors import InputError
from replication.experiments.runs.user_code import file_hash

MANIFEST = "manifest.json"
VERSION = 1  # This is the version of the manifest, and of claims.json and the CSV files beside it.
QUICK_NOTICE = "QUICK RUN: too few seeds and iterations to cite."
KINDS_OF_FIGURE = ("pdf", "png", "csv")


def _read(folder: Path, name: str) -> Any:
    try:
        return json.loads((folder / name).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"{folder} holds no readable {name}. Name a folder that `replicate figures`, `run` or `compare` wrote."
        ) from error


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = _read(folder, "manifest.json")
    if not isinstance(manifest, dict) or not isinstance(manifest.get("version"), int) or "options" not in manifest:
        raise InputError(f"The manifest.json in {folder} is not ours. Name a folder that `replicate figures` wrote.")
    if manifest["version"] > VERSION:
        raise InputError(
            f"{folder} has format version {manifest['version']}, which is newer than this release. Upgrade it."
        )
    return manifest


def read_folder(folder: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The manifest and the claims."""
    manifest = read_manifest(folder)
    if manifest.get("unfinished"):
        raise InputError(f"`{manifest['command']}` was stopped while it wrote {folder}. Run it again.")
    return manifest, _read(folder, "claims.json")


def check(folder: Path, names: Iterable[str], quick: bool) -> None:
    """Refuse, before any work, a folder that cannot take files of these names."""
    files.check_writable(folder)
    _refuse_overwriting(folder, names, our_files(folder))
    if quick and (folder / MANIFEST).exists() and not read_manifest(folder)["options"]["quick"]:
        raise InputError(f"{folder} holds a full run, which a quick run never overwrites. Give another --out.")


def publish(staging: Path, folder: Path, manifest: Mapping[str, Any], kept: Collection[str] = ()) -> None:
    """Move the staged files into the folder. Our earlier ones go, unless they are `kept` or have been edited."""
    staged = {path.relative_to(staging).as_posix(): file_hash(str(path)) for path in sorted(staging.rglob("*"))}
    new, earlier = {name: digest for name, digest in staged.items() if digest}, our_files(folder)
    _refuse_overwriting(folder, new, earlier)
    manifest = {"version": VERSION, **manifest}
    with ExitStack() as replacements:  # Nothing is replaced until all are copied, so a full disk costs no result.
        for name in new:
            shutil.copyfile(staging / name, replacements.enter_context(files.atomic(folder / name)))
        # If the command is stopped from here on, the next one can still tell which files are ours.
        files.write_json(folder / MANIFEST, {**manifest, "unfinished": True, "files": earlier | new})
    for name in new:
        (staging / name).unlink()
    for name in earlier.keys() - {*new, *kept}:
        if file_hash(str(folder / name)) == earlier[name]:
            (folder / name).unlink(missing_ok=True)
        for parent in PurePosixPath(name).parents[:-1]:
            if (folder / parent).is_dir() and not any((folder / parent).iterdir()):
                (folder / parent).rmdir()
    listed = {name: digest for name, digest in earlier.items() if name in kept} | new
    files.write_json(folder / MANIFEST, {**manifest, "files": dict(sorted(listed.items()))})


def files_of_figures(names: Iterable[str]) -> list[str]:
    return [f"{name}.{kind}" for name in names for kind in KINDS_OF_FIGURE]


def files_of_notebooks(names: Iterable[str]) -> list[str]:
    """The executed copies of these notebooks. A folder from before release 0.3.0 has none."""
    return [f"{name}.notebook.md" for name in names]


def our_files(folder: Path) -> dict[str, str | None]:
    """The files that one of our commands wrote there, each with the hash that it had."""
    runs = folder / "runs.csv"
    if os.path.lexists(folder / MANIFEST):
        try:
            manifest = read_manifest(folder)
            listed = manifest.get("files") or dict.fromkeys(_written_by_a_released_paper(manifest))
        except (InputError, KeyError) as error:
            raise InputError(f"{folder} holds a {MANIFEST} that is not ours. Give another --out.") from error
    elif runs.is_file() and runs.read_bytes().partition(b"\n")[0].strip().endswith(b",message,format_version"):
        # Release 0.1.0 wrote no manifest for a comparison, but its table can be recognised.
        listed = dict.fromkeys(
            [runs.name, "ranking.md", "ranking.tex", *files_of_figures(["curves", "profile", "ranks"])]
        )
    else:
        listed = {}
    inside = [name for name in listed if not Path(name).anchor and ".." not in PurePosixPath(name).parts]
    return {name: listed[name] or file_hash(str(folder / name)) for name in inside}


def _written_by_a_released_paper(manifest: Mapping[str, Any]) -> list[str]:
    """Releases 0.1.0 and 0.2.0 listed a paper's figures, and not its files."""
    figures = files_of_figures(each["name"] for record in manifest["notebooks"].values() for each in record["figures"])
    return ["claims.json", "README.md", "index.html", *figures, *manifest.get("article", {}).get("files", ())]


def _refuse_overwriting(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder} holds a {name} that this command did not write. Move it, or give another --out."
            )
