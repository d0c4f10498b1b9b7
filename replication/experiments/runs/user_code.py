"""A user's code, read once and then run from that copy.

The copy is part of a run's key and travels with the run. So the code that runs is the code that the key describes,
even if the files are edited meanwhile, and a worker needs no access to the user's disk.
"""

import hashlib
import importlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from replication.experiments.runs import imports
from replication.experiments.runs.imports import Source

_loaded_modules: defaultdict["UserCode", dict[str, ModuleType]] = defaultdict(dict)
_further_files: defaultdict["UserCode", dict[str, str]] = defaultdict(dict)
_active: list["UserCode"] = []
_used: set["UserCode"] = set()
_hashing = threading.Lock()  # It is held while the audit hook itself opens a file.


@dataclass(frozen=True)
class UserCode(MetaPathFinder):
    """Some modules with all the user's modules that they import, and the versions of the libraries that they use."""

    folders: tuple[str, ...]
    sources: tuple[tuple[str, Source], ...]
    libraries: tuple[tuple[str, str], ...]

    @classmethod
    def read(cls, modules: Sequence[str], folders: Sequence[Path] = (), file: Path | None = None) -> "UserCode":
        """Look for the modules in these folders first. If `file` is given, it is the first module."""
        importlib.invalidate_caches()
        libraries: dict[str, str] = {}

        def find_top_level(name: str) -> Path | None:
            path = _find(name, folders)
            if path is None or not imports.is_installed(path):
                return path
            if name != "replication" and name not in sys.stdlib_module_names:
                is_named = any(module.partition(".")[0] == name for module in modules)
                libraries[name] = _content_hash(path) if is_named else _version(name)
            return None

        start = {modules[0]: imports.read_source(file)} if file else {}
        for module in modules:
            start |= dict(imports.modules_along(module, start, find_top_level))
        sources = imports.closure(start, find_top_level)
        return cls(tuple(map(str, folders)), tuple(sources.items()), tuple(sorted(libraries.items())))

    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file, by its path."""
        return {source.path: hashlib.sha256(source.text).hexdigest() for _, source in self.sources if source.text}

    @property
    def content(self) -> str:
        """A hash of the modules and the libraries' versions, in which no path plays a part."""
        modules = [(name, source.text, source.is_package) for name, source in self.sources]
        return hashlib.sha256(repr((modules, self.libraries)).encode()).hexdigest()

    def distributions(self) -> list[str]:
        """The name and the version of each installed library that the code imports."""
        names = (each for module, _ in self.libraries for each in _distributions().get(module, ()))
        return [f"{name} {metadata.version(name)}" for name in names]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Python calls this for each import while the code is active."""
        source = dict(self.sources).get(name)
        if source is None:
            return None
        locations = [str(Path(source.path).parent)] if source.is_package else None
        loader = _CopyLoader(name, source)
        return spec_from_file_location(name, source.path, loader=loader, submodule_search_locations=locations)

    def install(self) -> dict[str, ModuleType]:
        """Let imports find this code from now on. Return the modules of the same names that it has displaced."""
        displaced = {name: sys.modules.pop(name) for name in list(sys.modules) if self._owns(name)}
        sys.modules.update(_loaded_modules[self])
        sys.meta_path.insert(0, self)
        sys.path[:0] = self.folders
        return displaced

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let imports find this code within the block alone, so that two files of one name are never confused."""
        if self in _active:
            yield
            return
        if any(file_hash(path) != digest for path, digest in _further_files[self].items()):
            del _further_files[self], _loaded_modules[self]  # The modules were loaded from files that have changed.
        earlier_names, path, wrote_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
        displaced = self.install()
        sys.dont_write_bytecode = True  # Python would not notice an edit that is made within the same second.
        _active.append(self)
        _used.add(self)
        try:
            yield
        finally:
            _active.remove(self)
            sys.meta_path.remove(self)
            sys.path[:], sys.dont_write_bytecode = path, wrote_bytecode
            for name, module in list(sys.modules.items()):
                if self._owns(name) or (name not in earlier_names and _is_users(module)):
                    _loaded_modules[self][name] = sys.modules.pop(name)
            sys.modules.update(displaced)

    def _owns(self, module: str) -> bool:
        top_level = module.partition(".")[0]
        return any(name == top_level for name, _ in self.sources)


class _CopyLoader(SourceFileLoader):
    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, source.path)
        self.text = source.text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    """A top-level module's file or folder. As in Python, a folder without __init__.py is the last resort."""
    if name == "replication":
        return imports.PACKAGE
    if name in sys.builtin_module_names or name == "__main__":
        return None
    nearby = [path for folder in folders if (path := imports.module_in(folder, name))]
    for path in nearby:
        if path.is_file() or (path / "__init__.py").exists():
            return path
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.has_location and spec.origin:
        origin = Path(spec.origin)
        if spec.submodule_search_locations:
            return origin.parent
        return origin if origin.suffix == ".py" or imports.is_installed(origin) else None
    return next(iter([*nearby, *map(Path, (spec and spec.submodule_search_locations) or ())]), None)


def _is_users(module: ModuleType) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and Path(file).is_file() and not imports.is_installed(file)


def _content_hash(path: Path) -> str:
    files = (
        sorted(each for each in path.rglob("*") if each.suffix in (".py", ".so", ".pyd")) if path.is_dir() else [path]
    )
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


_distributions = cache(metadata.packages_distributions)


@cache
def _version(module: str) -> str:
    try:
        return metadata.version(module)
    except metadata.PackageNotFoundError:  # The library has another name than its module, as scikit-learn has.
        return " ".join(metadata.version(name) for name in _distributions().get(module, ()))


def file_hash(path: str) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except (OSError, ValueError):
        return None


def note_further_files(event: str, arguments: tuple[object, ...]) -> None:
    """An audit hook. It notes the files that a user's code runs or reads, but which no import statement names."""
    if not _active or event not in ("exec", "import", "ctypes.dlopen", "open"):
        return
    loaded = arguments[1] if event == "import" else arguments[0]  # "import" has a path only for a compiled module.
    path = loaded.co_filename if isinstance(loaded, CodeType) else loaded
    if not isinstance(path, str | Path) or str(path).startswith("<") or _hashing.locked():
        return
    code, path = _active[-1], os.path.realpath(path)
    if event == "open" and not (_is_for_reading(arguments[2]) and any(map(Path(path).is_relative_to, code.folders))):
        return
    if path in _further_files[code] or imports.is_installed(path) or "__pycache__" in path or path in code.hashes():
        return
    with _hashing:
        if digest := file_hash(path):
            _further_files[code][path] = digest


def _is_for_reading(flags: object) -> bool:
    return isinstance(flags, int) and not flags & (os.O_WRONLY | os.O_RDWR)


def take_further_files() -> dict[str, str]:
    """The hashes of such files, for all the code that has been active since the last call."""
    files = {path: digest for code in _used for path, digest in _further_files[code].items()}
    _used.clear()
    return files
