"""The pictures of a factorisation, each in the form that suits the data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from replication import nmf, reports
from replication.core.errors import InputError
from replication.datasets import Dataset
from replication.reports import fit_charts, pictures

MANY_ROWS = 1000
SMOOTH = 0.1  # In a smooth profile, the squared steps between rows sum to less than this share of its squares.
Shape = tuple[int, int] | None


def image_shapes(given: str | None, data: Dataset) -> tuple[Shape, Shape]:
    """The shapes of the images in W's columns and in H's rows, from a text such as "100x120"."""
    if given is None:
        return data.image_shape, None
    (M, N), sides = data.matrix.shape, re.fullmatch(r"\s*(\d{1,10})\s*[x×,]\s*(\d{1,10})\s*", given.lower())
    shape = (int(sides[1]), int(sides[2])) if sides else (0, 0)
    if shape[0] * shape[1] not in (M, N):
        raise InputError(
            f"--image-shape is {given!r}. Give HEIGHTxWIDTH, such as 100x120, with a pixel for each of the {N} columns "
            f"or each of the {M} rows."
        )
    return (data.image_shape, shape) if shape[0] * shape[1] == N else (shape, None)


def draw(
    out: Path, data: Dataset, result: nmf.Result, agreed: nmf.Consensus | None, shapes: tuple[Shape, Shape], caveat: str
) -> None:
    (shape_in_W, shape_in_H), rank = shapes, len(result.H)
    note = f"Data: {data.title}. K = {rank}; {result.status}. {caveat}".rstrip()
    reports.save(fit_charts.convergence(result), out / "convergence", "Convergence", note)

    names = result.component_names() if result.fixed_names else None
    which = "the columns" if rank <= pictures.MOST_COMPONENTS else f"the first {pictures.MOST_COMPONENTS} columns"
    if shape_in_W or len(result.W) < MANY_ROWS or _is_smooth(result.W):
        picture, title = reports.components(result.W, shape_in_W, data.row_labels, names=names), f"{which} of W"
    else:
        picture, title = pictures.top_rows(result.W, data.row_labels, names=names), f"the top rows in {which} of W"
    reports.save(picture, out / "components", title[0].upper() + title[1:], note)

    picture = reports.coefficients(result.H, data.column_labels, names=names, image_shape=shape_in_H)
    reports.save(picture, out / "coefficients", "The rows of H", note)
    picture = reports.coefficients(result.H, data.column_labels, names=names, clusters=result.clusters())
    reports.save(picture, out / "clusters", "The rows of H, by cluster", note)
    if agreed:
        picture = reports.consensus_map(replace(agreed, column_labels=data.column_labels))
        reports.save(picture, out / "consensus", f"The consensus of {len(agreed.objectives)} starts", note)


def _is_smooth(W: np.ndarray) -> bool:
    """Whether the rows lie along an axis, as wavelengths do and words do not."""
    W = W / (np.abs(W).max() or 1)
    return bool(np.sum(np.diff(W, axis=0) ** 2) < SMOOTH * np.sum((W - W.mean(axis=0)) ** 2))
