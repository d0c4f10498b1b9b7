"""Writing files so that a reader never sees half of one."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from replication.core.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_archive(path: Path, header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Write arrays and a JSON header as one .npz file, with no pickle."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        np.savez(file, header=np.array(json.dumps(header)), **arrays)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return json.loads(str(archive["header"])), {name: archive[name] for name in archive.files if name != "header"}


def check_writable(folder: Path) -> None:
    """Refuse, before any work, a folder in which no file can be made. It leaves nothing behind."""
    nearest = next(each for each in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise InputError(f"{folder} cannot be written to ({error.strerror}). Give another --out.") from error


def relative(path: str | Path, start: Path) -> str:
    """A path that still holds when both are moved together. Windows has no path from one drive to another."""
    path, start = Path(path).resolve(), start.resolve()
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()
