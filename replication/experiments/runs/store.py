"""Finished runs on disk: one file for each, written atomically, so that commands can share a store."""

import json
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from replication.core import files
from replication.experiments.runs.specs import Result, Spec, described
from replication.experiments.runs.user_code import file_hash

VERSION = 1
FURTHER_FILES = "further_files"
"""The entry of a result that has the hash of each file which the run read, and which its key does not cover."""


def read_run(path: Path) -> Result:
    """The values and arrays of one stored run."""
    header, arrays = files.read_archive(path)
    if header["version"] > VERSION:
        raise ValueError(f"{path} has version {header['version']}, which is newer than this release.")
    return {**header["values"], **arrays}


@dataclass
class Store:
    folder: Path
    has_warned: bool = False

    def _path(self, spec: Spec) -> Path:
        return self.folder / f"{spec.key}.npz"

    def get(self, spec: Spec) -> Result | None:
        """The stored result. It is None if there is none, or if it is damaged or out of date."""
        try:
            result = read_run(self._path(spec))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return None
        further_files = json.loads(str(result.pop(FURTHER_FILES, "{}")))
        is_current = all(file_hash(str(spec.folder / path)) == digest for path, digest in further_files.items())
        return result if is_current else None

    def put(self, spec: Spec, result: Result, further_files: dict[str, str]) -> None:
        """Keep a result. If the disk is full or read-only, the command goes on without keeping it."""
        if further_files:
            by_relative_path = {files.relative(path, spec.folder): each for path, each in further_files.items()}
            result = result | {FURTHER_FILES: json.dumps(by_relative_path)}
        arrays = {name: np.asarray(value) for name, value in result.items() if np.ndim(value)}  # type: ignore[arg-type]
        values = {name: np.asarray(value).item() for name, value in result.items() if name not in arrays}
        header = {"version": VERSION, "spec": described({"task": spec.task, **spec.arguments}), "values": values}
        try:
            files.write_archive(self._path(spec), header, arrays)
        except OSError as error:
            if not self.has_warned:
                print(
                    f"Warning: runs cannot be stored in {self.folder} ({error.strerror}), so they will be computed "
                    "again next time. Set REPLICATION_CACHE to a folder that can be written to.",
                    file=sys.stderr,
                )
            self.has_warned = True
