"""Files built on HDF5: MATLAB's v7.3, AnnData's .h5ad, the .h5 files of 10x Genomics, and plain ones.

A variable's name is its path in the file, with points for slashes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from replication.core.errors import InputError, require
from replication.core.warnings import warn
from replication.datasets.dataset import Dataset
from replication.datasets.readers import names
from replication.datasets.readers.arrays import Variable, as_labels, check_size, take
from replication.datasets.readers.options import Options

if TYPE_CHECKING:
    import h5py

_SPARSE = ("csr_matrix", "csc_matrix")
_MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


def read(path: Path, options: Options) -> Dataset:
    options = replace(options, variable=options.variable and options.variable.strip("/").replace("/", "."))
    with require("h5py", "formats").File(path, "r") as file:
        variables = dict(_variables(path, file, ""))
        name = options.variable or "X"
        if "obs" in file and "var" in file and name.startswith(("X", "layers.", "raw.X")):
            data = _anndata(path, file, variables, replace(options, variable=name))
            of_types = "raw.var.feature_types" if name == "raw.X" else "var.feature_types"
        else:
            data, of_types = take(path, variables, options), "matrix.features.feature_type"
        types = as_labels(variables[of_types].load()) if of_types in variables else ()
        return names.with_feature_types(data, types, options)


def _anndata(path: Path, file: h5py.File, variables: dict[str, Variable], options: Options) -> Dataset:
    """AnnData has a row for each cell. The genes of its raw matrix may be more than those of the others."""

    def index_of(table: str) -> str | None:
        item = file.get(table.replace(".", "/"), file.get(table))  # Before version 0.7, raw.var was one name.
        index = f"{table}.{item is not None and (_attribute(item, '_index') or 'index')}"
        return index if index in variables else None

    variables = {key: _turned(each) if len(each.shape) == 2 else each for key, each in variables.items()}
    rows, columns = index_of("raw.var" if options.variable == "raw.X" else "var"), index_of("obs")
    options = replace(options, row_names=options.row_names or rows, column_names=options.column_names or columns)
    data = take(path, variables, options)
    others = [f"--variable {key}" for key in variables if key.startswith("layers.") or key == "raw.X"]
    if options.variable == "X" and others and data.matrix.min() < 0:
        scaled = f"X in {path} has negative entries, so it has probably been scaled. Try {' or '.join(others)}."
        if options.nonnegative:
            raise InputError(f"{scaled} NMF needs V >= 0, such as counts.")
        warn(scaled)
    return replace(data, notes=(*data.notes, "turned, so that AnnData's observations are columns"))


def _variables(path: Path, group: h5py.Group, prefix: str) -> Iterator[tuple[str, Variable]]:
    for key, item in group.items():
        if item is None or key.startswith("#"):  # MATLAB keeps the contents of cells and objects under #refs#.
            continue
        name, matlab_class, is_group = prefix + key, _attribute(item, "MATLAB_class"), hasattr(item, "keys")
        encoding = _attribute(item, "encoding-type")
        if "MATLAB_sparse" in item.attrs:
            shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
            yield name, Variable(shape, partial(_sparse, path, item, ("data", "ir", "jc"), shape))
        elif is_group and (encoding in _SPARSE or (not encoding and {"data", "indices", "indptr"} <= set(item))):
            declared = (
                item["shape"][:2] if "shape" in item else item.attrs.get("shape", item.attrs.get("h5sparse_shape"))
            )
            shape = int(declared[0]), int(declared[1])
            yield name, Variable(shape, partial(_sparse, path, item, ("data", "indices", "indptr"), shape))
            yield from ((key, each) for key, each in _variables(path, item, f"{name}.") if each.is_text)
        elif is_group and (encoding == "categorical" or encoding.startswith("nullable-")):
            yield name, Variable(item.get("codes", item.get("mask")).shape, partial(_anndata_column, path, item), True)
        elif is_group:
            yield from _variables(path, item, f"{name}.") if matlab_class in ("", "struct") else ()
        elif matlab_class:
            yield from _matlab(path, item, name, matlab_class)
        elif item.dtype.kind in "biuf" or (item.dtype.kind in "SO" and item.ndim == 1):
            yield name, Variable(item.shape or (), partial(_load, path, item), item.dtype.kind in "SO")
        elif item.dtype.names and item.dtype[0].kind in "SO":  # Before version 0.7, AnnData's tables were records.
            yield f"{name}.index", Variable(item.shape, partial(_first_field, path, item), True)


def _first_field(path: Path, item: h5py.Dataset) -> np.ndarray:
    return _load(path, item)[item.dtype.names[0]]


def _matlab(path: Path, item: h5py.Dataset, name: str, matlab_class: str) -> Iterator[tuple[str, Variable]]:
    """MATLAB stores each array transposed, and a text as its UTF-16 codes."""

    def text(codes: np.ndarray) -> str:
        return codes.astype("<u2").tobytes().decode("utf-16-le")

    def cells() -> list[str]:
        targets = [item.file[reference] for reference in _load(path, item).ravel()]
        return [text(_load(path, each)) if _is_text(each) else "" for each in targets]

    if "MATLAB_empty" in item.attrs:
        return
    if matlab_class.startswith(_MATLAB_NUMBERS):
        yield name, _turned(Variable(item.shape, partial(_load, path, item)))
    elif matlab_class == "char":
        yield name, Variable(item.shape[-1:], lambda: [text(row) for row in _load(path, item).T], True)
    elif matlab_class == "cell" and _attribute(item.file[item[(0,) * item.ndim]], "MATLAB_class") == "char":
        yield name, Variable((item.size,), cells, True)


def _is_text(item: h5py.Dataset) -> bool:
    return _attribute(item, "MATLAB_class") == "char" and "MATLAB_empty" not in item.attrs


def _load(path: Path, *items: h5py.Dataset) -> np.ndarray:
    """The first item, if there is room for all."""
    check_size(path, items[0].shape, sum(each.size * max(each.dtype.itemsize, 8) for each in items))
    return np.asarray(items[0][()])


def _sparse(path: Path, group: h5py.Group, keys: tuple[str, ...], shape: tuple[int, int]) -> sparse.sparray:
    if keys[0] not in group:  # MATLAB stores no entries for a matrix of zeros.
        return sparse.csc_array(shape)
    items = [group[key] for key in keys]
    by_rows = "csr" in _attribute(group, "encoding-type") + _attribute(group, "h5sparse_format")
    parts = tuple(_load(path, *items[first:], *items[:first]) for first in range(3))
    return (sparse.csr_array if by_rows else sparse.csc_array)(parts, shape=shape)


def _anndata_column(path: Path, group: h5py.Group) -> np.ndarray:
    if "codes" not in group:
        return _load(path, group["values"])
    categories = group["categories"]
    values = _anndata_column(path, categories) if hasattr(categories, "keys") else _load(path, categories)
    return np.append(values.astype(object), "")[_load(path, group["codes"])]  # The code -1 stands for no value.


def _turned(variable: Variable) -> Variable:
    return Variable(variable.shape[::-1], lambda: variable.load().T)


def _attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    return value.decode() if isinstance(value, bytes) else str(value)
