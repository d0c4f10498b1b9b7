"""Charts of one factorisation: how it converged, and how its rank was chosen."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from replication.nmf.rank_choice import RankChoice
from replication.nmf.result import Result
from replication.reports.charts import Panel, lines

WIDE_RANGE = 20  # A curve that falls by more than this factor gets a logarithmic axis.


def convergence(result: Result) -> Figure:
    """Draw how a factorisation converged.

    The first panel shows what the run minimised, by epoch. The others show its gap to the least value that the run
    reached, on a logarithmic axis, by epoch and by time.

    Parameters
    ----------
    result : nmf.Result
        The curves show its relative error, or its objective if that is not just the squared error.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with three panels.

    Examples
    --------
    >>> from replication import nmf, reports
    >>> figure = reports.convergence(nmf.factorize([[4, 1, 2], [1, 5, 2], [3, 3, 1]], 2, "mu", max_epochs=20))
    >>> figure.axes[0].get_ylabel()
    'Relative error'
    """
    history = result.history
    values, label = (
        (history.objective, "Objective") if result.alters_loss else (history.relative_error, "Relative error")
    )
    curve = pd.DataFrame({"iteration": range(len(values)), "seconds": history.seconds, "value": values})
    curve = curve.replace([np.inf, -np.inf], np.nan).assign(solver=result.solver.partition("(")[0])
    least = curve.value.min()
    curve["gap"] = (curve.value - least).where(curve.value > least)
    log = "y" if 0 < WIDE_RANGE * least < curve.value.max() else ""
    panels = [Panel("iteration", "value", log=log, axes={"ylabel": label})]
    panels += [Panel(x, "gap", log="y", axes={"ylabel": "Gap to the run's least"}) for x in ("iteration", "seconds")]
    return lines(curve, panels, columns=3)


def rank_choice(choice: RankChoice) -> Figure:
    """Draw the evidence for a choice of rank: the held-out loss against K, or the stability and the error.

    Parameters
    ----------
    choice : nmf.RankChoice
        What `nmf.choose_rank` returned. A dotted line marks its rank.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with one panel for a choice by prediction and two for one by stability.

    Examples
    --------
    >>> from replication import nmf, reports
    >>> choice = nmf.choose_rank([[9, 8, 1, 1], [1, 1, 5, 4]], [1, 2], by="stability", runs=2, progress=False)
    >>> len(reports.rank_choice(choice).axes)
    2
    """
    if "recurrence" in choice.table:
        fit, label = ("objective", "Objective") if "objective" in choice.table else ("fit_error", "Relative error")
        series = {"recurrence": "Share of runs in which it comes back", "stability": "Its mean cosine", fit: "Best run"}
        table = choice.table.melt("rank", list(series), "column")
        table = table.assign(series=table.column.map(series), is_error=table.column == fit)
        stability = {"ylabel": "Stability", "ylim": (-0.03, 1.03)}
        panels = [
            Panel("rank", "value", "The least stable component", {"is_error": False}, axes=stability),
            Panel("rank", "value", "The fit", {"is_error": True}, axes={"ylabel": label}),
        ]
    else:
        table = choice.table.assign(series="held out")
        panels = [Panel("rank", "held_out_loss", axes={"ylabel": "Held-out loss"})]
    figure = lines(table, panels, "series")
    for ax in figure.axes:
        ax.axvline(choice.rank, color="black", lw=0.8, ls=":")
    return figure
