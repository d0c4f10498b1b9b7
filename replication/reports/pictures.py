"""Figures that are not charts of runs: a flow chart, the factors of a factorisation, and a consensus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from replication.core import checks
from replication.core.errors import InputError
from replication.nmf.agreement import Agreement, shares_of_agreement
from replication.nmf.result import NO_CLUSTER
from replication.reports.style import BLUE, RED, WIDTH, plain, styled

MOST_COMPONENTS = 64
MOST_CELLS = 1200  # A heat map has at most this many along a side, which is about its count of pixels.


@styled
def flow_chart(table: pd.DataFrame) -> Figure:
    """Draw the flow chart of an algorithm, with a box for each row of a table.

    Parameters
    ----------
    table : pandas.DataFrame
        The steps, from the top down. The column `step` has the text of each box, and `inferred` is true for a step
        that is reconstructed and not stated, which gets another colour.

        Two further columns are optional. A row with `back_to` is a decision, which returns to the row at that position
        while it holds. A row with `otherwise` has the two branches of the decision above it: `step` if that holds, and
        `otherwise` if not.

    Returns
    -------
    matplotlib.figure.Figure
        The chart.

    Examples
    --------
    >>> import pandas as pd
    >>> from replication import reports
    >>> steps = pd.DataFrame({"step": ["Update H", "Update W", "Go on?"], "back_to": [None, None, 0]})
    >>> figure = reports.flow_chart(steps.assign(inferred=False))
    """
    table = table.reindex(columns=["step", "inferred", "back_to", "otherwise"])
    figure = Figure(figsize=(WIDTH, 0.5 + 0.52 * len(table)))
    ax = figure.subplots()
    ax.set(xlim=(-1, 1), ylim=(len(table) - 0.5, -0.5))
    ax.axis("off")
    half, tall, branch, loops = 0.66, 0.31, 0.36, 0  # A box's half width and half height, and a branch's centre.

    def box(x: float, y: int, width: float, text: str, inferred: bool, decision: bool = False) -> None:
        corner = width - (0.1 if decision else 0)
        xs, ys = np.array([-width, -corner, corner, width, corner, -corner]), tall * np.array([0, -1, -1, 0, 1, 1])
        ax.fill(x + xs, y + ys, facecolor="#fdf0d5" if inferred else "#e3f0f9", edgecolor="black", lw=0.7)
        ax.text(x, y, plain(text), ha="center", va="center")

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": "black", "shrinkA": 0, "shrinkB": 0})

    splits = [*table.otherwise.notna(), False]
    for i, row in enumerate(table.itertuples()):
        if splits[i]:
            for x, text, answer in ((-branch, row.step, "yes"), (branch, row.otherwise, "no")):
                box(x, i, half - branch, text, row.inferred)
                ax.text(x + 0.02, i - 0.5, answer, va="center")
        else:
            box(0, i, half, row.step, row.inferred, decision=splits[i + 1] or pd.notna(row.back_to))
        if i + 1 < len(table):
            for x in (-branch, branch) if splits[i] or splits[i + 1] else (0,):
                arrow((x, i + tall), (x, i + 1 - tall))
        if pd.notna(row.back_to):
            loops += 1
            side = (-1) ** loops
            edge, far = side * half, side * (half + 0.18)
            ax.plot([edge, far, far], [i, i, row.back_to], color="black", lw=1)
            arrow((far, row.back_to), (edge, row.back_to))
            ax.text((edge + far) / 2, i - 0.06, "yes", ha="center", va="bottom")
            ax.text(0.02, i + 0.5, "no", va="center")
    return figure


@styled
def components(
    W: np.ndarray,
    image_shape: tuple[int, int] | None,
    labels: Sequence[str] | None,
    *,
    names: Sequence[str] | None = None,
) -> Figure:
    """Draw the columns of W, as images or as profiles over the rows.

    Parameters
    ----------
    W : ndarray of shape (M, K)
        The components. The first 64 are drawn.
    image_shape : tuple of int or None
        The height and the width of the image whose pixels each column lists row by row. None draws profiles, as bars
        for up to 40 rows and as lines for more.
    labels : sequence of str or None
        The labels of the M rows, for the axis of a profile.
    names : sequence of str, optional
        The names of the components. By default they are numbered from 1.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a panel for each component.

    Examples
    --------
    >>> import numpy as np
    >>> from replication import reports
    >>> W = np.array([[4, 0], [3, 1], [0, 5], [1, 1]])
    >>> len(reports.components(W, image_shape=(2, 2), labels=None).axes)
    2
    """
    count = min(W.shape[1], MOST_COMPONENTS)
    columns = min(count, 8 if image_shape else 3)
    rows = -(-count // columns)
    height = min(WIDTH / columns * image_shape[0] / image_shape[1], 4) + 0.2 if image_shape else 1.2
    figure = Figure(figsize=(WIDTH, 0.5 + 0.9 * (not image_shape) + height * rows))
    ticks = [_shortened(label) for label in labels or ()]
    for k in range(count):
        ax = figure.add_subplot(rows, columns, k + 1)
        ax.set_title(_shortened(names[k]) if names else f"{k + 1}")
        if image_shape:
            ax.imshow(W[:, k].reshape(image_shape), cmap="gray")
            ax.axis("off")
            continue
        (ax.bar if len(W) <= 40 else ax.plot)(np.arange(len(W)), W[:, k], color=BLUE, lw=0.7)
        ax.xaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
        if ticks:
            shown = range(0, len(W), -(-len(W) // 12))
            ax.set_xticks(shown, [ticks[i] for i in shown], rotation=90)
        ax.tick_params(labelbottom=k + columns >= count)
    return figure


@styled
def top_rows(
    W: np.ndarray, labels: Sequence[str] | None = None, *, names: Sequence[str] | None = None, count: int = 10
) -> Figure:
    """Draw the largest entries of each column of W as bars. This suits thousands of words or genes.

    Parameters
    ----------
    W : ndarray of shape (M, K)
        The components. The first 64 are drawn. Entries of either sign are ranked by their size.
    labels : sequence of str, optional
        The labels of the M rows. By default they are numbered from 1.
    names : sequence of str, optional
        The names of the components. By default they are numbered from 1.
    count : int, default 10
        The number of bars for each component, at most 100.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a panel for each component.

    Examples
    --------
    >>> from replication import reports
    >>> figure = reports.top_rows([[4, 0], [3, 1], [0, 5]], ["rain", "wind", "vote"], count=2)
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['rain', 'wind']
    """
    W, count = np.asarray(W), min(checks.integer("count", count, 1, 100), len(W))
    if labels is not None and len(labels) != len(W):
        raise InputError(f"There are {len(labels)} labels, and W has {len(W)} rows. Give one label for each row.")
    row_names = list(map(str, range(1, len(W) + 1) if labels is None else labels))
    shown = min(W.shape[1], MOST_COMPONENTS)
    columns = min(shown, 4)
    rows = -(-shown // columns)
    figure = Figure(figsize=(WIDTH, 0.4 + (0.5 + 0.13 * count) * rows))
    for k in range(shown):
        largest = [i for i in np.argsort(-np.abs(W[:, k]), kind="stable")[:count] if W[i, k]]
        ax = figure.add_subplot(rows, columns, k + 1)
        ax.barh(range(len(largest)), W[largest, k], color=BLUE)
        ax.set_yticks(range(len(largest)), [_shortened(row_names[i]) for i in largest])
        ax.set(title=_shortened(names[k]) if names else f"{k + 1}", ylim=(count - 0.5, -0.5))
        ax.xaxis.set_major_locator(ticker.MaxNLocator(2))
        ax.grid(False, axis="y")
    return figure


@styled
def coefficients(
    H: np.ndarray,
    labels: Sequence[str] | None = None,
    *,
    names: Sequence[str] | None = None,
    clusters: np.ndarray | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Figure:
    """Draw H as a heat map, as it is or sorted by clusters, or draw each of its rows as an image.

    In the heat map each row is divided by its largest entry. Beyond 1200 columns, neighbouring ones are averaged.

    Parameters
    ----------
    H : ndarray of shape (K, N)
        The coefficients.
    labels : sequence of str, optional
        The labels of the N columns.
    names : sequence of str, optional
        The names of the components. By default they are numbered from 1.
    clusters : ndarray of int of shape (N,), optional
        The cluster of each column, such as `Result.clusters` gives. The columns are sorted by these, and within a
        cluster by their coefficient of its component.
    image_shape : tuple of int, optional
        The height and the width of the image whose pixels the columns are, row by row. Each of the first 64 rows of H
        is then drawn as a map. It cannot be combined with `clusters`.

    Returns
    -------
    matplotlib.figure.Figure
        The heat map, or the maps.

    Examples
    --------
    >>> from replication import nmf, reports
    >>> fit = nmf.factorize([[4, 0, 3, 1], [0, 5, 1, 4]], 2)
    >>> figure = reports.coefficients(fit.H, clusters=fit.clusters())
    >>> maps = reports.coefficients(fit.H, image_shape=(2, 2))
    """
    if image_shape is not None:
        if clusters is not None:
            raise InputError("The pixels of a map cannot be sorted. Give clusters or image_shape, but not both.")
        return _maps(np.asarray(H), image_shape, names)
    if clusters is None:
        return _heat_map(H, labels, names, "Column of V")
    H, clusters = np.asarray(H), np.asarray(clusters)
    if clusters.shape != H.shape[1:] or not np.isin(clusters, range(NO_CLUSTER, len(H))).all():
        raise InputError(f"clusters must give a component to each of H's {H.shape[1]} columns. Use Result.clusters().")
    clusters = np.where(clusters == NO_CLUSTER, len(H), clusters).astype(int)  # Columns without a cluster come last.
    order = np.lexsort((-H[np.minimum(clusters, len(H) - 1), np.arange(len(clusters))], clusters))
    figure = _heat_map(H[:, order], labels and [labels[j] for j in order], names, "Columns of V, sorted by cluster")
    for last in np.flatnonzero(np.diff(clusters[order])):
        figure.axes[0].axvline(last + 0.5, color=RED, lw=0.6)
    return figure


def _heat_map(H: np.ndarray, labels: Sequence[str] | None, names: Sequence[str] | None, xlabel: str) -> Figure:
    K, N = H.shape
    shown = _averaged(H)
    figure = Figure(figsize=(WIDTH, min(1.2 + 0.22 * K, 7) + (0.8 if labels else 0)))
    ax = figure.subplots()
    largest = np.where(shown.any(axis=1), shown.max(axis=1), 1)[:, None]
    edges = (-0.5, N - 0.5, K + 0.5, 0.5)
    image = ax.imshow(shown / largest, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest", extent=edges)
    ax.set(xlabel=xlabel, ylabel="Component")
    ax.grid(False)
    ax.yaxis.set_major_locator(ticker.MaxNLocator(20, integer=True, min_n_ticks=1))
    if names:
        ax.set_yticks(range(1, K + 1), map(_shortened, names), fontsize=min(8, 450 / K))
    _name_ticks(ax.xaxis, labels, 40)
    figure.colorbar(image, label="Share of the row's peak", pad=0.015)
    return figure


def _maps(H: np.ndarray, image_shape: tuple[int, int], names: Sequence[str] | None) -> Figure:
    if np.shape(image_shape) != (2,) or min(image_shape) < 1 or np.prod(image_shape) != H.shape[1]:
        raise InputError(f"image_shape is {image_shape}. Give a height and a width whose product is {H.shape[1]}.")
    shown = min(len(H), MOST_COMPONENTS)
    columns = min(shown, 4)
    rows = -(-shown // columns)
    figure = Figure(figsize=(WIDTH, 0.3 + rows * (min(WIDTH / columns * image_shape[0] / image_shape[1], 4) + 0.5)))
    for k in range(shown):
        ax = figure.add_subplot(rows, columns, k + 1)
        image = ax.imshow(H[k].reshape(image_shape), vmin=0)
        ax.set_title(_shortened(names[k]) if names else f"{k + 1}")
        ax.axis("off")
        figure.colorbar(image, location="bottom", pad=0.02, ticks=ticker.MaxNLocator(3))
    return figure


@styled
def consensus_map(*found: Agreement) -> Figure:
    """Draw consensus matrices as heat maps, with the columns of each in the order of its tree.

    Parameters
    ----------
    *found : nmf.Consensus
        What `nmf.consensus` returned, such as one for each rank. Of more than 1200 columns, an even sample is drawn.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a panel for each consensus.

    Examples
    --------
    >>> from replication import nmf, reports
    >>> figure = reports.consensus_map(nmf.consensus([[9, 8, 1, 1], [1, 1, 5, 4]], 2, runs=3))
    >>> figure.axes[0].get_title("left")
    'K = 2: cophenetic coefficient 1.000'
    """
    columns = min(len(found), 2)
    rows = -(-len(found) // columns)
    figure = Figure(figsize=(WIDTH, 0.85 * WIDTH * rows / columns))
    for position, each in enumerate(found, 1):
        ax = figure.add_subplot(rows, columns, position)
        N = len(each.order)
        shown = each.order[np.linspace(0, N - 1, min(N, MOST_CELLS)).round().astype(int)]
        edges = (-0.5, N - 0.5, N - 0.5, -0.5)
        shares = shares_of_agreement(each.assignments[:, shown], each.assignments[:, shown])
        image = ax.imshow(shares, "Blues", vmin=0, vmax=1, extent=edges)
        ax.set(title=f"K = {each.rank}: cophenetic coefficient {each.cophenetic:.3f}", xticks=[], yticks=[])
        ax.grid(False)
        if each.column_labels and len(found) == 1:
            _name_ticks(ax.yaxis, [each.column_labels[j] for j in each.order], 50)
    figure.colorbar(image, ax=figure.axes, label="Share of the runs in which two columns agree", shrink=0.8 / rows)
    return figure


def _averaged(H: np.ndarray) -> np.ndarray:
    """The means over equal runs of columns, so that a narrow peak is not lost between two pixels."""
    N = H.shape[1]
    firsts = np.linspace(0, N, min(N, MOST_CELLS), endpoint=False).astype(int)
    return np.add.reduceat(H, firsts, axis=1, dtype=float) / np.diff(firsts, append=N)


def _name_ticks(axis: Axis, labels: Sequence[str] | None, most: int) -> None:
    if not labels:
        axis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
        return
    shown = range(0, len(labels), -(-len(labels) // most))
    axis.set_ticks(shown, [_shortened(labels[i]) for i in shown], rotation=90 if axis is axis.axes.xaxis else 0)


def _shortened(label: str) -> str:
    return plain(label if len(label) <= 16 else f"{label[:15]}…")
