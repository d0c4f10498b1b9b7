"""What the tuner found: a table of the tuned values, and each solver's best score by trial."""

import numpy as np
import pandas as pd

from replication.core import wording
from replication.experiments.analysis.report_figures import FigureWriter
from replication.experiments.analysis.results import Results
from replication.reports.charts import Panel
from replication.reports.paper_tables import Cell, Table
from replication.reports.study_page import Picture


def tuned_values(results: Results, budget: str) -> Table:
    """A row for each search, and one for each solver that was not tuned."""
    rows = []
    for entry in results.entries:
        searches = [each for each in results.searches if (each["solver"], each["budget"]) == (entry.label, budget)]
        given = ", ".join(filter(None, [entry.settings, *(f"{name}={value}" for name, value in entry.point.items())]))
        for search in searches:
            tuned = (f"{name}={value}" for name, value in search["settings"].items())
            settled = {True: "yes", False: "no", None: ""}[search.get("settled")]
            settings = ", ".join(filter(None, [*tuned, given]))
            rows.append([entry.label, results.heading(search["data"]), settings, str(search["trials"]), settled])
        if not searches:
            kept = f"as {entry.parent}" if entry.parent and entry.tuned else given or "the defaults"
            rows.append([entry.label, "all", kept, "0", ""])
    header = ["Solver", "Problem", "Settings", "Trials", "Settled"]
    cells = [[Cell(text) for text in row] for row in rows]
    return Table(header, "lllrl", cells, title=f"Settings within {results.budget_phrase(budget)}")


def scores_by_trial(writer: FigureWriter, budget: str) -> list[Picture]:
    results, measure, pictures = writer.results, writer.results.ranked_by, []
    best_so_far = np.fmax.accumulate if measure.higher_is_better else np.fmin.accumulate
    slugs = wording.slugs(problem.heading for problem in results.problems)
    for problem in results.problems:
        parts = []
        for search in results.searches:
            if (search["data"], search["budget"]) == (problem.title, budget):
                scores = np.array([trial["error"] for trial in search["tried"]], float)
                columns = {"trial": np.arange(1, len(scores) + 1), "score": scores, "best": best_so_far(scores)}
                parts.append(pd.DataFrame({"budget": budget, "label": search["solver"], **columns}))
        if parts:
            parts.sort(key=lambda part: part.best.fillna(np.inf).iloc[-1] * (-1 if measure.higher_is_better else 1))
            table = pd.concat(parts, ignore_index=True)
            log = "y" if measure.ratio_scale and table.best.max() > 3 * table.best.min() else ""
            panel = Panel("trial", "best", log=log, steps=True, axes={"ylabel": f"{measure.label}, best so far"})
            title = f"The tuning on {problem.title}, within {results.budget_phrase(budget)}"
            picture = Picture(f"tuning-{budget}-{slugs[problem.heading]}", title, "The mean over the tuning's seeds.")
            pictures.append(writer.column_figure(picture, table, panel))
    return pictures
