"""The tables that show a factorisation. In them rows, columns and components are counted from 1."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from replication import nmf
from replication.core import files
from replication.core.errors import InputError
from replication.datasets.catalogue import split_source
from replication.nmf.result import NO_CLUSTER
from replication.reports import tables

RESULT, FILLED = "result.npz", "filled.csv"
OF_H = ("H.csv", "clusters.csv")
OF_A_CONSENSUS = ("consensus.csv", "stability.csv", "median_W.csv", "median_H.csv")
PICTURES = ("convergence", "components", "coefficients", "clusters", "consensus")
OF_A_FIT = (
    *(RESULT, FILLED, *OF_H, "W.csv", "history.csv", "top_rows.csv", *OF_A_CONSENSUS),
    *(f"{name}.{kind}" for name in PICTURES for kind in ("pdf", "png")),
)
MOST_CONSENSUS_COLUMNS = 2000  # The text of a larger matrix would take hundreds of megabytes.


def check_folder(out: Path, names: Sequence[str], *sources: str) -> None:
    """Refuse, before any work, a folder that cannot take files of these names."""
    targets = [out / name for name in names]
    for source in sources:
        if Path(split_source(source)[0]).resolve() in (path.resolve() for path in (out, *targets)):
            raise InputError(f"The results would be written over or into {source}. Give another --out.")
    files.check_writable(out)
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, so a file of that name cannot be written. Give another --out.")


def save(out: Path, result: nmf.Result) -> None:
    """Write the result, and remove the tables and pictures of any earlier one."""
    result.save(out / RESULT)
    for name in OF_A_FIT:
        if name != RESULT:
            (out / name).unlink(missing_ok=True)


def write_tables(out: Path, result: nmf.Result, agreed: nmf.Consensus | None) -> None:
    names = result.component_names()
    tables.write_matrix(out / "W.csv", result.W, "row", result.row_labels, names)
    write_coefficients(out, result, agreed)
    tables.write_csv(out / "history.csv", pd.DataFrame(vars(result.history)).rename_axis("epoch").reset_index())
    numbered = replace(result, row_labels=result.row_labels or tuple(map(str, range(1, len(result.W) + 1))))
    tables.write_csv(out / "top_rows.csv", numbered.top_rows().set_axis(names, axis=1).reset_index())
    if agreed:
        _write_consensus(out, result, agreed)


def _write_consensus(out: Path, result: nmf.Result, agreed: nmf.Consensus) -> None:
    names = result.component_names()
    stability = {"component": names, "stability": agreed.stability, "recurrence": agreed.recurrence}
    tables.write_csv(out / "stability.csv", pd.DataFrame(stability))
    tables.write_matrix(out / "median_W.csv", agreed.W, "row", result.row_labels, names)
    tables.write_matrix(out / "median_H.csv", agreed.H, "label", names, result.column_labels)
    if len(agreed.labels) <= MOST_CONSENSUS_COLUMNS:
        tables.write_matrix(out / "consensus.csv", agreed.matrix, "column", result.column_labels, result.column_labels)


def write_coefficients(out: Path, result: nmf.Result, agreed: nmf.Consensus | None = None) -> None:
    tables.write_matrix(out / "H.csv", result.H, "label", result.component_names(), result.column_labels)
    clusters = pd.DataFrame({"cluster": result.clusters()} | ({"consensus": agreed.labels} if agreed else {}))
    numbered = (clusters + 1).astype("Int64").mask(clusters == NO_CLUSTER)
    tables.write_csv(out / "clusters.csv", tables.labelled(numbered, result.column_labels, "column"))
