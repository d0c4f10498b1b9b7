"""Finding the source files that a module imports, by reading it rather than running it."""

import ast
import site
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Source:
    """The text of a module, as it was when it was read."""

    path: str
    text: bytes
    is_package: bool


def read_source(path: Path) -> Source:
    """The source of a file, or of a package's folder. A folder without __init__.py is a package with no text."""
    if not path.is_dir():
        return Source(str(path), path.read_bytes(), False)
    file = path / "__init__.py"
    return Source(str(file), file.read_bytes() if file.exists() else b"", True)


def closure(start: dict[str, Source], find_top_level: Callable[[str], Path | None]) -> dict[str, Source]:
    """The given modules and all that they import, inside functions too, by their names.

    `find_top_level(name)` gives the file or folder of a top-level module, or None if it is to be left out.
    """
    found = dict(start)
    waiting = [name for module, source in start.items() for name in _imported_names(module, source)]
    while waiting:
        for name, source in list(modules_along(waiting.pop(), found, find_top_level)):
            found[name] = source
            waiting += _imported_names(name, source)
    return dict(sorted(found.items()))


def modules_along(
    dotted_name: str, known: dict[str, Source], find_top_level: Callable[[str], Path | None]
) -> Iterator[tuple[str, Source]]:
    """The modules that importing "a.b.c" runs, which are a, a.b and a.b.c, apart from those that are known."""
    name, parent = "", None
    for part in dotted_name.split("."):
        name = f"{name}.{part}" if name else part
        if name in known:
            parent = known[name]
            continue
        if parent is None:
            path = find_top_level(part)
        else:
            path = module_in(Path(parent.path).parent, part) if parent.is_package else None
        if path is None:
            return
        parent = read_source(path)
        yield name, parent


def module_in(folder: Path, name: str) -> Path | None:
    """The package, file or plain folder of that name, in the order in which Python prefers them."""
    if not name:
        return None
    if (folder / name / "__init__.py").is_file():
        return folder / name
    if (folder / f"{name}.py").is_file():
        return folder / f"{name}.py"
    return folder / name if (folder / name).is_dir() else None


@cache
def _imported_names(module: str, source: Source) -> tuple[str, ...]:
    """Every name that may be a module. `from a import b` gives "a.b", whether b is a module or not."""
    try:
        tree = ast.parse(source.text)
    except (SyntaxError, ValueError):  # Importing the module will report the mistake.
        return ()
    names, package = [], module if source.is_package else module.rpartition(".")[0]
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= (package.count(".") + 1 if package else 0):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    return tuple(names)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """This node and the statements within it. Expressions, which are most of a tree, hold no statement."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return PACKAGE, *(Path(each).resolve() for each in folders)


def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to Python, to an installed library or to this package, rather than to the user."""
    resolved = Path(path).resolve()
    return any(resolved.is_relative_to(folder) for folder in _library_folders())


def own_code(names: Iterable[str]) -> list[str]:
    """The code behind these names of our package and all that it uses, without comments, docstrings or layout.

    A package's `__init__.py` only gathers names, so a name that it hands on leads to its own module alone.
    """
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        dotted_name = waiting.pop()
        *_, (module, source) = modules_along(dotted_name, {}, lambda _: PACKAGE)
        rest = dotted_name.removeprefix(module).lstrip(".")
        imported = [name for name in _imported_names(module, source) if name.partition(".")[0] == "replication"]
        if source.is_package and "pkgutil" in _imported_names(module, source):  # It finds its own modules as it loads.
            imported += [f"{module}.{file.stem}" for file in Path(source.path).parent.glob("[!_]*.py")]
        if source.is_package and (homes := [name for name in imported if name.rpartition(".")[2] == rest]):
            waiting += homes
        elif module not in found:
            found[module] = _meaning(source.text)
            waiting += imported
    return [found[module] for module in sorted(found)]


@cache
def _meaning(text: bytes) -> str:
    """The syntax tree without its docstrings, as text."""
    tree = ast.parse(text)
    for node in _statements(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    return ast.dump(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
