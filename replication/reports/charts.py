"""Charts from tidy tables. A column `y` may have a band in `y_low` and `y_high`."""

import textwrap
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib import patches, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from replication.reports import style
from replication.reports.style import COLUMN_WIDTH, GREY, WIDTH, Look, Looks, label_of, plain, styled

# These are tints of Okabe and Ito's colours, light enough for black text.
OUTCOME_SHADES = {
    "wins": "#6fbfec",
    "equivalent": "#dcdcdc",
    "inconclusive": "#faf6c3",
    "loses": "#f5cf7f",
    "unstable": "#e08646",
}


@dataclass(frozen=True)
class Panel:
    """One panel of a chart, which shows one column of a table against another.

    Parameters
    ----------
    x, y : str
        The names of the two columns.
    title : str, optional
        The words above the panel.
    where : dict, optional
        Only the rows with these values in these columns are drawn.
    log : str, optional
        The logarithmic axes: "x", "y" or "xy".
    axes : dict, optional
        Arguments for matplotlib's ``Axes.set``, such as ``xlabel`` or ``ylim``.
    zoom : bool, default False
        Let the start, which is far above the rest, leave the panel. This needs a column ``iteration``.
    points : bool, default False
        Draw the markers without a line.
    steps : bool, default False
        Keep each value until the next one, rather than slope towards it.

    Examples
    --------
    >>> from replication.reports import Panel
    >>> Panel("iteration", "error", "Spectra", where={"data": "spectra"}, log="y").title
    'Spectra'
    """

    x: str
    y: str
    title: str = ""
    where: Mapping[str, object] = field(default_factory=dict)
    log: str = ""
    axes: Mapping[str, object] = field(default_factory=dict)
    zoom: bool = False
    points: bool = False
    steps: bool = False

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self.where:
            return table
        return table[(table[list(self.where)] == pd.Series(self.where)).all(axis=1)]


def _grid(count: int, columns: int, height: float, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // columns), min(columns, count)
    figure = Figure(figsize=(WIDTH, 0.7 + height * rows))
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _title(ax: Axes, number: int, count: int, text: str) -> None:
    """Panels are lettered if there are several, and if the alphabet is long enough."""
    ax.set_title(plain(f"({chr(ord('A') + number)}) {text}" if 1 < count <= 26 else text))


def _legend(figure: Figure, handles: Sequence[Artist], names: Sequence[object], columns: int, **options: float) -> None:
    # Matplotlib drops a label that begins with an underscore, so the names are filled in afterwards.
    placeholders = ["x"] * len(handles)
    legend = figure.legend(handles, placeholders, loc="outside lower center", ncols=columns, **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(plain(name))


def _label_short_log_axis(axis: Axis) -> None:
    """Matplotlib labels nearly every minor tick of such an axis, and the labels collide."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log" and 3 * low < high < 50 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())


def _draw_series(ax: Axes, rows: pd.DataFrame, panel: Panel, look: Look, number: int, width: float) -> Line2D:
    dash = "none" if panel.points else look.dash
    joined = dash != "none"
    # A long line has a few markers, and those of neighbouring series are staggered.
    marker_spacing = (0.04 * number % 0.16, 0.16) if joined and len(rows) > 12 else None
    (line,) = ax.plot(
        rows[panel.x],
        rows[panel.y],
        color=look.colour,
        marker=look.marker,
        linestyle=dash,
        linewidth=width,
        markevery=marker_spacing,
        drawstyle="steps-post" if panel.steps else "default",
    )
    if joined and len(rows) and f"{panel.y}_low" in rows:
        low, high = rows[f"{panel.y}_low"], rows[f"{panel.y}_high"]
        ax.fill_between(rows[panel.x], low, high, color=look.colour, alpha=0.15, lw=0)
    return line


def _draw_panel(
    ax: Axes, table: pd.DataFrame, panel: Panel, series: str, looks: Looks, width: float
) -> dict[Hashable, Line2D]:
    """Draw one panel, and return the lines that belong in the legend."""
    rows = panel.rows(table).dropna(subset=[panel.x, panel.y])
    for axis, column in (("x", panel.x), ("y", panel.y)):
        if axis in panel.log and (rows[column] > 0).any():
            rows = rows[rows[column] > 0]
            ax.set(**{f"{axis}scale": "log"})
    handles = {
        name: _draw_series(ax, own_rows, panel, looks[name], number, width)
        for number, (name, own_rows) in enumerate(rows.groupby(series, sort=False))
    }
    least = rows[panel.y].min()
    if panel.y == "error" and "floor" in rows:
        # A bound that is zero but for rounding would stretch a logarithmic axis.
        for floor in rows.floor[rows.floor > (1e-7 if "y" in panel.log else 0)].unique():
            handles[label_of("floor")] = ax.axhline(floor, color=GREY, lw=0.8, ls=(0, (6, 3)))
            least = min(least, floor)
    if panel.zoom:
        most = rows[rows.iteration > 0].groupby(series)[panel.y].first().max()
        if most > least:
            ax.set_ylim(least - 0.04 * (most - least), most + 0.08 * (most - least))
    if ax.get_xscale() == "linear" and rows[panel.x].dtype.kind == "i":
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(**{"xlabel": label_of(panel.x), "ylabel": label_of(panel.y), **panel.axes})
    _label_short_log_axis(ax.xaxis)
    _label_short_log_axis(ax.yaxis)
    return handles


@styled
def lines(
    table: pd.DataFrame,
    panels: Sequence[Panel],
    series: str = "solver",
    columns: int = 2,
    width: float = 1.2,
    looks: Looks | None = None,
) -> Figure:
    """Draw a line for each series of a table, in one panel or several.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each point. A column ``y`` has a band if there are columns ``y_low`` and ``y_high``. A column
        ``floor`` is a lower bound on ``error``, and is drawn as a level.
    panels : sequence of Panel
        What each panel shows.
    series : str, default "solver"
        The column that names the lines.
    columns : int, default 2
        The number of panels side by side.
    width : float, default 1.2
        The width of the lines, in points.
    looks : dict, optional
        The colour, marker and dash of each series. The default is those of `register_looks`.

    Returns
    -------
    matplotlib.figure.Figure
        The chart, for `save` or ``Experiment.save``.

    Examples
    --------
    >>> import pandas as pd
    >>> from replication.reports import Panel, lines
    >>> table = pd.DataFrame({"solver": "mu", "iteration": [0, 1, 2], "error": [0.9, 0.4, 0.3]})
    >>> len(lines(table, [Panel("iteration", "error")]).axes)
    1
    """
    figure, axes = _grid(len(panels), columns, 2.5 if len(panels) <= columns else 2.1)
    looks = looks or style.looks(table[series].unique())
    handles: dict[Hashable, Line2D] = {}
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        for name, line in _draw_panel(ax, table, panel, series, looks, width).items():
            handles.setdefault(name, line)
        _title(ax, number, len(panels), panel.title)
    if handles:
        names = sorted(handles, key=lambda name: name == label_of("floor"))
        longest = max(len(str(name)) for name in names)
        fits_one_row = sum(10 + len(str(name)) for name in names) <= 100
        legend_columns = len(names) if fits_one_row else max(1, 100 // (10 + longest))
        _legend(figure, [handles[name] for name in names], names, legend_columns)
    return figure


@styled
def column_lines(table: pd.DataFrame, panel: Panel, series: str, looks: Looks, names: Mapping[str, str]) -> Figure:
    """One panel as wide as a journal's column. The legend has each series of `names`, even one without a line."""
    wrapped = {key: textwrap.wrap(name, 48) or [""] for key, name in names.items()}
    longest = max(len(line) for name in wrapped.values() for line in name)
    columns = min(len(names), max(1, 62 // (7 + longest)))
    legend_lines = -(-sum(map(len, wrapped.values())) // columns)
    figure = Figure(figsize=(COLUMN_WIDTH - 2 * style.MARGIN, 2.3 + 0.13 * legend_lines))
    figure.set_layout_engine("constrained", w_pad=0.005)
    ax = figure.subplots()
    _draw_panel(ax, table, panel, series, looks, width=1.0)
    handles = [_draw_series(ax, table[:0], panel, looks[key], number=0, width=1.0) for key in names]
    texts = ["\n".join(name) for name in wrapped.values()]
    _legend(figure, handles, texts, columns, fontsize=7, columnspacing=1, handletextpad=0.4, labelspacing=0.3)
    return figure


@styled
def intervals(table: pd.DataFrame, panels: Sequence[Panel], label: str, columns: int = 2) -> Figure:
    """Draw effects with their intervals, one below another, against a line at zero.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each effect. A panel's ``x`` is the estimate, with its ends in ``x_low`` and ``x_high``, and its ``y``
        is the row's label. The column ``solver`` chooses the colour.
    panels : sequence of Panel
        What each panel shows.
    label : str
        The words under the horizontal axes.
    columns : int, default 2
        The number of panels side by side.

    Returns
    -------
    matplotlib.figure.Figure
        The chart, for `save` or ``Experiment.save``.

    Examples
    --------
    >>> import pandas as pd
    >>> from replication.reports import Panel, intervals
    >>> table = pd.DataFrame([{"solver": "mu", "change": 2.0, "change_low": 1.5, "change_high": 2.5}])
    >>> intervals(table, [Panel("change", "solver")], "Change of error (%)").axes[0].get_xlabel()
    'Change of error (%)'
    """
    height = 0.7 + 0.17 * max(len(panel.rows(table)) for panel in panels)
    figure, axes = _grid(len(panels), columns, height, share_y=not any(panel.where for panel in panels))
    looks = style.looks(table.solver.unique())
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        rows = panel.rows(table)
        for position, (_, row) in enumerate(rows.iterrows()):
            look = looks[row.solver]
            ax.plot([row[f"{panel.x}_low"], row[f"{panel.x}_high"]], [position, position], color=look.colour)
            ax.plot(row[panel.x], position, color=look.colour, marker=look.marker, markersize=4.5)
        ax.axvline(0, color="black", lw=0.8)
        if np.abs(rows[panel.x]).max() > 30:
            # The axis is linear only within ±1, so that a large value does not hide the small ones.
            ax.set_xscale("symlog", linthresh=1)
            ax.xaxis.set_major_formatter("{x:g}")
        ax.set_yticks(range(len(rows)), map(plain, rows[panel.y]))
        ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
        _title(ax, number, len(panels), panel.title)
    return figure


@styled
def outcomes(table: pd.DataFrame, panels: Sequence[Panel], row_height: float = 0.4) -> Figure:
    """Draw a grid of cells, each in the colour of a comparison's outcome.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each cell, in the order of the grid, with its ``outcome`` and the ``text`` to write in it. If there is
        a column ``group``, a rule parts the rows of one group from the next.
    panels : sequence of Panel
        The columns that place a cell. The panels share their rows.
    row_height : float, default 0.4
        The height of a row, in inches.

    Returns
    -------
    matplotlib.figure.Figure
        The chart, for `save` or ``Experiment.save``.

    Examples
    --------
    >>> import pandas as pd
    >>> from replication.reports import Panel, outcomes
    >>> table = pd.DataFrame([{"solver": "mu", "data": "spectra", "outcome": "loses", "text": "+2%"}])
    >>> outcomes(table, [Panel("solver", "data")]).axes[0].texts[0].get_text()
    '+2%'
    """
    first_rows = table.drop_duplicates(panels[0].y).reset_index()
    y_values = list(first_rows[panels[0].y])
    figure, axes = _grid(len(panels), len(panels), 0.6 + row_height * len(y_values), share_y=True)
    for number, (ax, panel) in enumerate(zip(axes, panels, strict=True)):
        rows = panel.rows(table)
        x_values = list(rows[panel.x].unique())
        for _, row in rows.iterrows():
            x, y = x_values.index(row[panel.x]), y_values.index(row[panel.y])
            shade = OUTCOME_SHADES.get(row.outcome, "white")
            ax.add_patch(patches.Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=shade, edgecolor="white"))
            weight = "bold" if row.outcome == "wins" else "normal"  # This survives printing in grey.
            ax.text(x, y, plain(row.text), ha="center", va="center", fontsize=6.5, fontweight=weight)
        if "group" in table:
            for y in first_rows.index[first_rows.group != first_rows.group.shift()][1:]:
                ax.axhline(y - 0.5, color="black", lw=0.5)
        are_names = isinstance(x_values[0], str)
        ax.set_xticks(range(len(x_values)), map(plain, x_values), rotation=90 if are_names else 0)
        ax.set_yticks(range(len(y_values)), map(plain, y_values))
        ax.set(xlim=(-0.5, len(x_values) - 0.5), ylim=(len(y_values) - 0.5, -0.5), **panel.axes)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.grid(False)
        ax.label_outer()
        _title(ax, number, len(panels), panel.title)
    if table.outcome.isin(OUTCOME_SHADES).any():
        swatches = [patches.Patch(facecolor=shade) for shade in OUTCOME_SHADES.values()]
        _legend(figure, swatches, list(OUTCOME_SHADES), len(swatches), handlelength=1.5)
    return figure
