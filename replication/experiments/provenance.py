"""What a result was computed with."""

import json
import platform
import re
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from threadpoolctl import threadpool_info

from replication import __version__
from replication.experiments.runs.imports import PACKAGE
from replication.experiments.runs.specs import own_hash

LIBRARIES = ("numpy", "scipy", "numba", "pandas", "matplotlib")


@cache
def cpu() -> str:
    info = Path("/proc/cpuinfo")
    found = re.findall(r"^(?:model name|cpu family|model)\s*: (.+)", info.read_text(), re.M) if info.exists() else []
    if len(found) < 3:
        return platform.processor() or platform.machine()
    family, model, name = found[:3]
    return f"{name} (family {family}, model {model})"


def commit() -> str | None:
    """The checkout's commit, marked if its code has changed since; or the commit that pip installed."""
    if not (PACKAGE.parent / ".git").exists():
        origins = (each.read_text("direct_url.json") for each in metadata.distributions(name="replication"))
        return json.loads(next(origins, None) or "{}").get("vcs_info", {}).get("commit_id")

    return commit_of(PACKAGE.parent, [PACKAGE, PACKAGE.parent / "notebooks"])


def git(folder: Path, *arguments: str | Path) -> str:
    command = ["git", "--no-optional-locks", "-C", folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def commit_of(folder: Path, paths: Iterable[Path]) -> str | None:
    """The commit of the repository that holds a folder, marked if any of these paths has changed since."""
    try:
        root = Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
        inside = [path.resolve() for path in paths if path.resolve().is_relative_to(root)]
        has_changes = inside and git(folder, "status", "--porcelain", "--", *inside)
        return git(folder, "rev-parse", "HEAD") + ("+changes" if has_changes else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def environment() -> dict[str, object]:
    blas = {
        f"{each['internal_api']} {each['version']} ({each.get('architecture')})"
        for each in threadpool_info()
        if each["user_api"] == "blas"
    }
    versions = {"python": platform.python_version(), "replication": __version__}
    versions |= {name: metadata.version(name) for name in LIBRARIES}
    solver_code = own_hash(("replication.nmf", "replication.nqp", "replication.finite_sum"))
    return {"commit": commit(), "solver_code": solver_code, "versions": versions, "blas": sorted(blas), "cpu": cpu()}


def machine_phrase(processors: Iterable[str]) -> str:
    """The processors that made some runs, and the main libraries' versions, as part of a sentence."""
    versions = [f"{name} {metadata.version(name)}" for name in ("NumPy", "SciPy", "Numba")]
    return f"one thread of {' and '.join(processors)}, with Python {platform.python_version()}, {', '.join(versions)}"
