"""Matrices from files. Each format has a module here, and `read` chooses one by the end of the file's name."""

import codecs
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from replication.core.errors import InputError, MissingExtra
from replication.core.solvers import build
from replication.core.warnings import collected, warn
from replication.datasets.dataset import Dataset, transposed
from replication.datasets.readers import (
    excel,
    gct,
    hdf5,
    images,
    matlab,
    matrix_market,
    names,
    npy,
    npz,
    parquet,
    tables,
    text,
    weather,
)
from replication.datasets.readers.options import Options

# Text may be compressed. A container holds variables, which may be the names of its matrix's rows and columns.
TEXT_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data"), tables.read),
    **dict.fromkeys((".mtx", ".mm"), matrix_market.read),
    ".gct": gct.read,
}
CONTAINER_READERS = {".npz": npz.read, ".mat": matlab.read, **dict.fromkeys((".h5ad", ".h5", ".hdf5"), hdf5.read)}
READERS = {
    **TEXT_READERS,
    **CONTAINER_READERS,
    **dict.fromkeys((".xlsx", ".xlsm"), excel.read),
    **dict.fromkeys((".parquet", ".pq"), parquet.read),
    ".npy": npy.read,
}


def read(path: Path, **given: Any) -> Dataset:
    """Read a file or a folder, with the `Options` that are given. A name in `drop` that it lacks is passed over."""
    options = checked(given)
    try:
        with warnings.catch_warnings(action="ignore"), collected() as ours:
            data = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    except (InputError, MissingExtra):
        raise
    except MemoryError as error:
        raise InputError(f"The memory ran out while {path} was read. Save it as .npy, or free memory.") from error
    except Exception as error:  # Each library has exceptions of its own for a damaged file.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path} cannot be read ({cause}). Check it, or save it again.") from error
    warn(*ours)
    return finished(data, options)


def checked(given: dict[str, Any]) -> Options:
    options = build(Options, given, "A file")
    try:
        codecs.lookup(options.encoding)
    except LookupError as error:
        raise InputError(f"{options.encoding!r} is not an encoding. Give one such as cp1252 or utf-16.") from error
    if options.decimal not in (None, "", ".", ","):
        raise InputError(f"The decimal mark is {options.decimal!r}. Give a point or a comma.")
    drop = [options.drop] if isinstance(options.drop, str | int) else options.drop
    return replace(options, drop=tuple(map(str, () if drop is None else drop)))


def finished(data: Dataset, options: Options) -> Dataset:
    data = names.drop(data, options.drop)
    return transposed(data) if options.transpose else data


def _read_file(path: Path, options: Options, is_in_folder: bool = False) -> Dataset:
    suffix = text.plain_name(path).suffix
    if suffix not in (READERS if suffix == path.suffix.lower() else TEXT_READERS):
        raise InputError(
            f"{path} is not of a kind that can be read. Save it as one of {', '.join(READERS)}. Text may be "
            "compressed, as in counts.tsv.gz."
        )
    if suffix not in CONTAINER_READERS:
        _check_name_files(options)
    return names.from_files(READERS[suffix](path, options), path, options, must_fit=is_in_folder)


def _check_name_files(options: Options) -> None:
    for file in (options.row_names, options.column_names):
        if file and not Path(file).is_file():
            raise InputError(f"There is no file {file} to take names from. Check the path.")


def _read_folder(folder: Path, options: Options) -> Dataset:
    name = folder.resolve().name
    paths = sorted((path for path in folder.rglob("*") if _is_visible_file(path, folder)), key=_natural_order)
    if matrices := [path for path in paths if text.plain_name(path).suffix == ".mtx"]:
        if len(matrices) > 1:
            raise InputError(f"{folder} holds {len(matrices)} matrices. Name one, such as {matrices[0]}.")
        return replace(_read_file(matrices[0], options, is_in_folder=True), name=name)
    _check_name_files(options)
    if found := [path for path in paths if weather.CMA_NAME.fullmatch(path.name)]:
        data = weather.from_cma(name, found, options.encoding)
    elif found := [path for path in paths if path.suffix.lower() == ".epw"]:
        data = weather.from_epw(name, found, options.encoding)
    elif found := [path for path in paths if path.suffix.lower() in images.SUFFIXES]:
        data = images.read(folder, found)
    else:
        raise InputError(f"{folder} holds no .mtx file, images, EPW files or CMA files. Name the matrix's own file.")
    return names.from_files(data, folder, options)


def _is_visible_file(path: Path, folder: Path) -> bool:
    return path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)


def _natural_order(path: Path) -> list[int | str]:
    """A sorting key that puts face2 before face10."""
    parts = re.split(r"(\d+)", path.as_posix())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
