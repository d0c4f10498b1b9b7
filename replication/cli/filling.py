"""The filled matrix that `factorize --missing` writes."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from replication import nmf
from replication.cli import factor_files
from replication.core import checks
from replication.core.errors import InputError
from replication.core.warnings import collected, warn
from replication.datasets import Dataset
from replication.nmf import imputation
from replication.reports import tables

MOST_ENTRIES = 20_000_000  # The text of a larger matrix would take hundreds of megabytes.


def write(
    out: Path, data: Dataset, result: nmf.Result, search: dict[str, Any] | None, transpose: bool
) -> dict[str, Any]:
    """Fill the gaps with the arguments of `impute` in `search`, or else from this result. Return what was found."""
    observed = data.observed()
    if observed is None:
        return {}
    if observed.size > MOST_ENTRIES:
        warn(f"{data.name} is too large for {factor_files.FILLED}. Take the entries that you need from WH.")
        return {}
    values, found = checks.array(data.name, data.matrix, 2), {}
    try:
        if search is not None:
            with collected() as doubts:
                chosen = imputation.impute(values, len(result.H), **search)
            warn(*(f"In {factor_files.FILLED}: {each}" for each in doubts if each not in result.warnings))
            errors = {name: getattr(chosen, name) for name in ("error", "error_of_means")}
            result, found = chosen.result, {name: each for name, each in errors.items() if math.isfinite(each)}
    except InputError as error:  # The factorisation that was asked for has succeeded, so this ends no command.
        warn(f"{factor_files.FILLED} was not written, since no ridge could be chosen. {error}")
        return {}
    filled, labels = imputation.filled(values, observed, result), (data.row_labels, data.column_labels)
    if transpose:  # The file is written as it came.
        filled, labels = filled.T, (data.column_labels, data.row_labels)
    tables.write_matrix(out / factor_files.FILLED, filled, "row", *labels)
    return {"entries": int(np.sum(~observed & ~np.isnan(filled.T if transpose else filled))), "l2": result.l2} | found


def sentence(found: dict[str, Any]) -> str:
    count, (ridge, _) = checks.entries(found["entries"], "missing"), found["l2"]
    if "error" not in found:
        return f"{factor_files.FILLED} has WH in place of {count}."
    return (
        f"{factor_files.FILLED} fills {count} from a fit of its own, with --l2 {ridge:g}. On held-out gaps of the same "
        f"shape its root mean square error is {found['error']:.4g}, and that of the column means is "
        f"{found['error_of_means']:.4g}."
    )
