"""What the tuner found: a table of the tuned values, and each solver's best score by trial."""

from pathlib import Path

import numpy as np
import pandas as pd

from replication.core import files, wording
from replication.experiments.analysis.report_figures import FigureWriter
from replication.experiments.analysis.report_tables import showing_solvers
from replication.experiments.analysis.results import Results
from replication.experiments.analysis.setup_paragraph import budget_phrase
from replication.reports.charts import Panel
from replication.reports.paper_tables import Cell, Table, as_latex, as_markdown
from replication.reports.study_page import Picture, Section


def write(results: Results, folder: Path) -> list[Section]:
    tables = [showing_solvers(results, tuned_values(results, budget)) for budget in results.budgets]
    files.write_text(folder / "settings.tex", as_latex(tables))
    files.write_text(folder / "settings.md", "\n".join(map(as_markdown, tables)))
    if not results.searches:
        return [Section(tables, files=["settings.tex", "settings.md"])]
    pictures = [picture for budget in results.budgets for picture in _draw(results, budget, folder)]
    return [Section(tables, files=["settings.tex", "settings.md", "tuned.json"]), Section(pictures=pictures)]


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
    return Table(header, "lllrl", cells, title=f"Settings within {budget_phrase(results, budget)}")


def _draw(results: Results, budget: str, folder: Path) -> list[Picture]:
    measure, pictures = results.ranked_by, []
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
            title = f"The tuning on {problem.title}, within {budget_phrase(results, budget)}"
            picture = Picture(f"tuning-{budget}-{slugs[problem.heading]}", title, "The mean over the tuning's seeds.")
            pictures.append(FigureWriter(results, folder).column_figure(picture, table, panel))
    return pictures
