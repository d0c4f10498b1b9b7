"""The cache of machine code, tried on a copy of the package with two small kernels of its own."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from replication import kernels

INNER = "from replication.kernels.compiling import kernel\n@kernel\ndef inner():\n    return {}\n"
OUTER = """
from replication.kernels.compiling import kernel
from replication.kernels.inner import inner
@kernel
def outer():
    return inner()
"""


@pytest.fixture
def folder(tmp_path):
    package = Path(kernels.__file__).parent.parent
    for part in ("core", "kernels"):
        shutil.copytree(package / part, tmp_path / "replication" / part, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "replication/__init__.py").touch()
    (tmp_path / "replication/kernels/inner.py").write_text(INNER.format(1))
    (tmp_path / "replication/kernels/outer.py").write_text(OUTER)
    return tmp_path / "replication/kernels"


def call(folder, before="pass"):
    """What the outer kernel returns in a new process, and whether its machine code came from the cache."""
    script = f"from replication.kernels.outer import outer; {before}; print(outer(), len(outer.stats.cache_hits))"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=folder.parent.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    return tuple(map(int, done.stdout.split()))


def test_machine_code_is_reused_until_anything_that_it_calls_changes(folder):
    assert call(folder) == (1, False)
    (folder / "unrelated.py").write_text(INNER.format(3))
    assert call(folder) == (1, True)
    old = set(folder.glob("__pycache__/*"))
    (folder / "inner.py").write_text(INNER.format(2))
    assert call(folder) == (2, False)
    assert old and not any(path.exists() for path in old)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_damaged_or_full_cache_costs_only_the_caching(folder):
    call(folder)
    for path in folder.glob("__pycache__/*"):
        path.write_bytes(path.read_bytes()[:20])
    assert call(folder, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == (1, False)


def test_every_kernel_and_all_that_it_calls_is_in_the_folder_that_the_cache_watches():
    folder = Path(kernels.__file__).parent
    for path in folder.parent.rglob("*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        names = {f"{node.module}.{alias.name}" for node in imports for alias in node.names}
        if path.parent != folder:
            assert "replication.kernels.compiling.kernel" not in names, path
        elif path.name != "caching.py":
            ours = {name for name in names if name.startswith("replication.") and ".kernels." not in name}
            assert ours <= {"replication.core.checks.frozen", "replication.core.errors.InputError"}, (
                path
            )  # No kernel uses these.
