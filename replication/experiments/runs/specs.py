"""A run's specification, the message that a worker is sent for it, and the key that its result is stored under."""

import hashlib
import io
import json
import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.experiments.runs import imports
from replication.experiments.runs.user_code import UserCode

Result = dict[str, object]
"""What a task returns: numbers, texts and arrays, by name."""

PICKLE_PROTOCOL = 5


@dataclass(frozen=True)
class Call:
    """All that a worker needs for a run, but for the data sets, which it is sent only once."""

    pickled: bytes
    """The task and its arguments, with a key in place of each data set and of each piece of the user's code."""
    named_code: dict[str, UserCode]
    """The user's code that the arguments name, by those keys."""
    own_modules: tuple[str, ...]
    own_hash: str
    package_hash: str
    user_code: UserCode | None
    """The user's code in which the task, or the class of an argument, is defined."""

    def is_for_this_code(self) -> bool:
        """Whether this process would run the code that the key describes. Equal files spare it a second of parsing."""
        return self.package_hash == package_hash() or self.own_hash == own_hash(self.own_modules)


@dataclass(frozen=True, eq=False)
class Spec:
    """`task(**arguments)` is the run. `labels` become columns of its row, and do not affect the result."""

    task: Callable[..., Mapping[str, object]]
    arguments: Mapping[str, object]
    labels: dict[str, object] = field(default_factory=dict)

    @cached_property
    def packed(self) -> tuple[Call, dict[str, Dataset]]:
        """The call, and its data sets by their keys."""
        pickler = _Pickler(buffer := io.BytesIO())
        try:
            pickler.dump((self.task, sorted(self.arguments.items())))
        except (pickle.PicklingError, AttributeError, TypeError, ValueError) as error:
            raise InputError(
                f"A run cannot be sent to a worker ({error}). Define its task and its solver at the top level of a .py "
                "file, rather than in a notebook, a script or a function."
            ) from error
        own = tuple(sorted(name for name in pickler.modules if name.partition(".")[0] == "replication"))
        foreign = sorted(pickler.modules.difference(own))
        user_code = _user_code(tuple((name, sys.modules[name]) for name in foreign)) if foreign else None
        return Call(buffer.getvalue(), pickler.code, own, own_hash(own), package_hash(), user_code), pickler.data

    @cached_property
    def key(self) -> str:
        """A hash of the arguments, the data's content and the code that can change the run, wherever its files lie."""
        call = self.packed[0]
        parts = call.pickled, call.own_hash, call.user_code and call.user_code.content
        return hashlib.sha256(_pickled(parts)).hexdigest()[:32]

    @cached_property
    def folder(self) -> Path:
        """Where the user's code lies. A stored run names the further files that it has read from here."""
        call = self.packed[0]
        codes = [call.user_code, *call.named_code.values()]
        return next((Path(source.path).parent for code in codes if code for _, source in code.sources), Path())

    @property
    def identity(self) -> tuple[str, Path]:
        """Equal code in two folders has one key, but may load different files beside it."""
        return self.key, self.folder


class _Pickler(pickle.Pickler):
    """It writes keys in place of data sets and the user's code, and notes the module of each class and function."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PICKLE_PROTOCOL)
        self.fast = True  # Without a memo, equal values give equal bytes whether or not they are one object.
        self.data: dict[str, Dataset] = {}
        self.modules: set[str] = set()
        self.code: dict[str, UserCode] = {}

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, Dataset):
            self.data[data_key(value)] = value
            return data_key(value)
        if isinstance(value, UserCode):
            key = f"{len(self.code)} {value.content}"  # The number keeps equal code from two folders apart.
            self.code[key] = value
            return key
        if isinstance(value, type | FunctionType):
            top_level = value.__module__.partition(".")[0]
            if top_level == "__main__":
                raise pickle.PicklingError(f"{value.__qualname__} is in no file that can be imported")
            if top_level not in sys.stdlib_module_names and top_level not in ("numpy", "scipy"):
                self.modules.add(value.__module__)
        return None


def _pickled(value: object) -> bytes:
    pickler = pickle.Pickler(buffer := io.BytesIO(), PICKLE_PROTOCOL)
    pickler.fast = True
    pickler.dump(value)
    return buffer.getvalue()


@cache
def _user_code(modules: tuple[tuple[str, object], ...]) -> UserCode:
    """The code behind imported modules. It is read again only if one of them has been imported anew."""
    return UserCode.read([name for name, _ in modules])


_data_keys: WeakKeyDictionary[Dataset, str] = WeakKeyDictionary()


def data_key(data: Dataset) -> str:
    """A hash of the matrix and of all that a metric may use beside it. The name plays no part."""
    if data not in _data_keys:
        arrays = [None if each is None else each.tolist() for each in (data.classes, data.true_W, data.true_H)]
        # The form of the matrix decides the order in which sums are taken, and so the last digits of a result.
        form = type(data.matrix).__name__, isinstance(data.matrix, np.ndarray) and data.matrix.flags.f_contiguous
        beside = _pickled([form, arrays, data.row_labels, data.column_labels, data.image_shape])
        _data_keys[data] = hashlib.sha256(data.sha256.encode() + beside).hexdigest()
    return _data_keys[data]


@cache
def own_hash(modules: tuple[str, ...]) -> str:
    """A hash of these modules of ours and of all that they use, with the versions of the numerical libraries."""
    return _with_versions("\n".join(imports.own_code(modules)).encode())


@cache
def package_hash() -> str:
    """A hash of all our files as they are written, with the versions of Python and of the numerical libraries."""
    texts = [file.read_bytes() for file in sorted(imports.PACKAGE.rglob("*.py"))]
    return _with_versions(b"\0".join([sys.version.encode(), *texts]))


def _with_versions(code: bytes) -> str:
    digest = hashlib.sha256(code).hexdigest()
    return "/".join([digest[:16], *(metadata.version(name) for name in ("numpy", "scipy", "numba"))])


def described(value: object) -> Any:
    """Plain JSON values for people to read: data as its hash, and a solver as its class and settings."""
    return json.loads(json.dumps(value, default=_describe))


def _describe(value: object) -> object:
    if isinstance(value, Dataset):
        return value.sha256
    if isinstance(value, UserCode):
        return sorted(value.hashes().values())
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    if isinstance(value, type | FunctionType):
        return f"{value.__module__}.{value.__qualname__}"
    if is_dataclass(value):
        return {"class": type(value).__qualname__} | {each.name: getattr(value, each.name) for each in fields(value)}
    if hasattr(value, "iterates") and hasattr(value, "__dict__"):
        return {"class": type(value).__qualname__} | vars(value)
    return repr(value)
