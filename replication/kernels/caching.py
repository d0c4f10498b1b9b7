"""The cache of the kernels' machine code.

A kernel's machine code includes that of all the kernels and SIMD helpers that it calls, but Numba's own cache watches
only the file that defines it. This cache also watches the files of this folder that it imports, directly or not.
"""

import ast
import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from replication.core import files

SUFFIX = ".kernel"


class KernelCache(FunctionCache):
    """Numba's cache, with the same folder and the same keys, but with our own files."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        source = Path(function.__code__.co_filename)
        kernel_name = f"{source.stem}.{function.__name__}"
        del self._cache_file  # This fails if Numba has renamed it, and would go on using its own files.
        self._cache_file = _MachineCodeFiles(Path(self.cache_path), kernel_name, _hash_of_sources(source))

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full or read-only disk costs only the caching.
            super().save_overload(signature, compiled)


class _MachineCodeFiles:
    """One file for each key, so that processes which compile at the same time share no index.

    Numba's key holds the types of the arguments, the processor's features and the kernel's bytecode.
    """

    def __init__(self, folder: Path, kernel_name: str, sources: str) -> None:
        self.folder, self.kernel_name, self.sources = folder, kernel_name, sources

    def load(self, key: object) -> object:
        """The stored code, or None if it is absent or damaged."""
        try:
            stored_key, code = pickle.loads(self._path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return code if stored_key == key else None

    def save(self, key: object, code: object) -> None:
        with files.atomic(self._path(key)) as temporary:
            temporary.write_bytes(dumps((key, code)))
        for path in self.folder.glob(f"{self.kernel_name}-*{SUFFIX}"):
            if self.sources not in path.name:  # It was compiled from other sources, and is of no more use.
                path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        variant = hashlib.sha256(repr((key, tools)).encode()).hexdigest()[:16]
        return self.folder / f"{self.kernel_name}-{self.sources}-{variant}{SUFFIX}"


@cache
def _hash_of_sources(path: Path) -> str:
    """A hash of this file, and of the hashes of the kernels' files that it imports."""
    source = path.read_bytes()
    names = set()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            modules = [getattr(statement, "module", None) or "", *(each.name for each in statement.names)]
            names |= {module.rpartition(".")[2] for module in modules}
    imported = [Path(__file__).with_name(f"{name}.py") for name in sorted(names - {path.stem})]
    hashes = [_hash_of_sources(each) for each in imported if each.exists()]
    return hashlib.sha256(repr((source, hashes)).encode()).hexdigest()[:16]
