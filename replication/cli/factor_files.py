"""The files that show a factorisation. In them rows, columns and components are counted from 1."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from replication import nmf, reports
from replication.core import files
from replication.core.errors import InputError
from replication.datasets import Dataset
from replication.datasets.catalogue import split_source
from replication.nmf.result import NO_CLUSTER
from replication.reports import tables

RESULT = "result.npz"
OF_H = ("H.csv", "clusters.csv")
OF_A_FIT = (
    *(RESULT, *OF_H, "W.csv", "history.csv", "top_rows.csv", "consensus.csv", "stability.csv"),
    *(
        f"{name}.{kind}"
        for name in ("convergence", "components", "coefficients", "consensus")
        for kind in ("pdf", "png")
    ),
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
    tables.write_csv(out / "history.csv", _history(result))
    numbered = replace(result, row_labels=result.row_labels or tuple(map(str, range(1, len(result.W) + 1))))
    tables.write_csv(out / "top_rows.csv", numbered.top_rows().set_axis(names, axis=1).reset_index())
    if agreed:
        tables.write_csv(out / "stability.csv", pd.DataFrame({"component": names, "stability": agreed.stability}))
    if agreed and len(agreed.matrix) <= MOST_CONSENSUS_COLUMNS:
        tables.write_matrix(out / "consensus.csv", agreed.matrix, "column", result.column_labels, result.column_labels)


def write_coefficients(out: Path, result: nmf.Result, agreed: nmf.Consensus | None = None) -> None:
    tables.write_matrix(out / "H.csv", result.H, "label", result.component_names(), result.column_labels)
    clusters = pd.DataFrame({"cluster": result.clusters()} | ({"consensus": agreed.labels} if agreed else {}))
    numbered = (clusters + 1).astype("Int64").mask(clusters == NO_CLUSTER)
    tables.write_csv(out / "clusters.csv", tables.labelled(numbered, result.column_labels, "column"))


def draw(out: Path, data: Dataset, result: nmf.Result, agreed: nmf.Consensus | None, caveat: str | None) -> None:
    history, rank = _history(result), len(result.H)
    curve = history.assign(solver=result.solver.partition("(")[0], iteration=history.epoch)
    column, label = ("objective", "Objective") if result.alters_loss else ("relative_error", "Relative error")
    ends = curve[column].iloc[[0, -1]].to_numpy()
    log = "y" if (0 < 20 * ends[1] < ends[0] if result.alters_loss else result.relative_error < 0.01) else ""
    panels = [reports.Panel(x, column, log=log, axes={"ylabel": label}) for x in ("iteration", "seconds")]
    note = f"Data: {data.title}. K = {rank}; {result.status}. {caveat or ''}".rstrip()
    reports.save(reports.lines(curve.replace(np.inf, np.nan), panels), out / "convergence", "Convergence", note)
    names = result.component_names() if result.fixed_names else None
    picture = reports.components(result.W, data.image_shape, data.row_labels, names=names)
    reports.save(picture, out / "components", f"The first {len(picture.axes)} of {rank} columns of W", note)
    picture = reports.coefficients(result.H, data.column_labels, names=names)
    reports.save(picture, out / "coefficients", "The rows of H", note)
    if agreed:
        picture = reports.consensus_map(replace(agreed, column_labels=data.column_labels))
        reports.save(picture, out / "consensus", f"The consensus of {len(agreed.objectives)} starts", note)


def _history(result: nmf.Result) -> pd.DataFrame:
    return pd.DataFrame(vars(result.history)).rename_axis("epoch").reset_index()
