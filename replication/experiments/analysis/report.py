"""The report of a study: every table, figure and page that is made from its results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from replication.core import files, wording
from replication.experiments.analysis import comparisons, ranking, report_tables, setup_paragraph, tuning_report
from replication.experiments.analysis.model_figures import components, sweeps
from replication.experiments.analysis.report_figures import FigureWriter, seconds_to_solve
from replication.experiments.analysis.report_tables import showing_solvers
from replication.experiments.analysis.results import Measure, Results
from replication.experiments.analysis.setup_paragraph import budget_phrase
from replication.experiments.analysis.table_of_means import means
from replication.reports import style
from replication.reports.paper_tables import Table, as_latex, as_markdown, as_text, split_to_fit
from replication.reports.study_page import Section, StudyPage
from replication.reports.tables import markdown, write_csv

__all__ = ["seconds_to_solve", "write_report"]

MOST_PRINTED_ROWS = 40

Summaries = Mapping[tuple[str, Measure], pd.DataFrame]


def write_report(results: Results, folder: Path) -> str:
    """Write the report into the folder, and return its ranking and notices as plain text.

    In the CSV files, a number that depends on the clock is in a column whose name starts with `seconds`, or in a row
    whose `budget` is `seconds`. All else repeats exactly.
    """
    names = [entry.label for entry in results.entries] + [problem.title for problem in results.problems]
    if letters := style.undrawable("".join(names)):
        notice = f"The figures' fonts lack the letters {letters}. Install Noto Sans CJK for Asian ones, or use others."
        results = replace(results, notices=[*results.notices, notice])
    summaries = {
        (budget, measure): comparisons.summarise(results, budget, measure)
        for budget in results.budgets
        for measure in results.compared_measures
    }
    rankings = pd.concat(ranking.overall(results, summaries[budget, results.ranked_by]) for budget in results.budgets)
    chapters = {
        "Set-up": _write_setup(results, folder),
        "Ranking": _write_ranking(results, summaries, rankings, folder),
        "Tables": _write_means(results, summaries, folder),
        "Paired differences": _write_differences(results, summaries, folder),
        "Figures": _write_figures(results, summaries, rankings, folder),
        "Settings": tuning_report.write(results, folder),
        "Failures": _failures(results),
    }
    bibtex = "\n".join(entry.strip() + "\n" for entry in results.bibliography.values())
    files.write_text(folder / "references.bib", bibtex)
    notices = [*results.notices, *report_tables.tuning_notes(results), *report_tables.provenance_notes(results)]
    page = StudyPage(results.title, notices, ["runs.csv", "manifest.json"], results.claims, chapters, bibtex)
    files.write_text(folder / "index.html", page.html())
    return _terminal_text(results, summaries, rankings)


def _terminal_text(results: Results, summaries: Summaries, rankings: pd.DataFrame) -> str:
    """The order on each problem if that fits a screen, and the standings if there are several problems."""
    tables: list[Table] = []
    notes = report_tables.ranking_notes(results)
    if len(rankings) * len(results.problems) <= MOST_PRINTED_ROWS or len(results.problems) == 1:
        for budget in results.budgets:
            orders = report_tables.problem_rankings(results, budget, summaries[budget, results.ranked_by])
            tables += map(report_tables.with_failures_as_notes, orders)
    elif rankings.failed.any():
        notes.append("index.html gives the reason for each failed run.")
    if len(results.problems) > 1:
        tables.append(replace(report_tables.standings(results, rankings), title="Over all problems"))
    return as_text(tables, notes)


def _write_setup(results: Results, folder: Path) -> list[Section]:
    paragraph = setup_paragraph.paragraph(results)
    files.write_text(folder / "setup.md", setup_paragraph.as_markdown(paragraph))
    files.write_text(folder / "setup.tex", setup_paragraph.as_latex(paragraph, results.names_in_tex))
    credits = {problem.data: f"{problem.data}: {problem.credit}" for problem in results.problems if problem.credit}
    sections = [Section(notes=[setup_paragraph.as_text(paragraph)], files=["setup.tex", "setup.md"])]
    if credits:
        sections.append(Section(notes=list(credits.values()), folded_title="Sources of the data"))
    return sections


def _write_ranking(results: Results, summaries: Summaries, rankings: pd.DataFrame, folder: Path) -> list[Section]:
    standings = showing_solvers(results, report_tables.standings(results, rankings))
    files.write_text(folder / "summary.md", as_markdown(standings))
    files.write_text(folder / "summary.tex", as_latex([standings]))
    sections = [Section([standings], files=["summary.tex", "summary.md"])]
    overall_tables: list[Table] = []
    problem_tables: list[Table] = []
    for budget in results.budgets:
        tables = report_tables.problem_rankings(results, budget, summaries[budget, results.ranked_by])
        problem_tables += tables
        if len(results.problems) == 1:  # The order on that problem is the whole ranking.
            sections.append(Section(tables))
            continue
        overall_tables.append(report_tables.overall_ranking(results, budget, rankings[rankings.budget == budget]))
        details = f"Within {budget_phrase(results, budget)}: the mean ranks, and the order on each problem"
        sections.append(Section([overall_tables[-1], *tables], folded_title=details))
    notes = report_tables.ranking_notes(results)
    page = [as_markdown(table) for table in (*overall_tables, *problem_tables)]
    files.write_text(folder / "ranking.md", "\n".join([*page, *(f"{markdown(note)}\n" for note in notes)]))
    printed = [*overall_tables, *map(report_tables.with_failures_as_notes, problem_tables)]
    files.write_text(folder / "ranking.tex", as_latex([showing_solvers(results, table) for table in printed]))
    write_csv(folder / "ranking.csv", rankings.drop(columns=ranking.ON_THE_FLOOR))
    return [*sections, Section(files=["ranking.tex", "ranking.md", "ranking.csv"])]


def _write_means(results: Results, summaries: Summaries, folder: Path) -> list[Section]:
    slugs = wording.slugs(measure.column for measure in results.measures)
    tuned = {entry.label: bool(entry.tuned) for entry in results.entries}
    sections = []
    for (budget, measure), summary in summaries.items():
        name = f"table-{budget}-{slugs[measure.column]}"
        plain = means(results, budget, measure, summary)
        table = showing_solvers(results, plain)
        untitled = replace(plain, title="", notes=[f"{plain.title}. {plain.notes[0]}"])  # A paper has its own caption.
        files.write_text(
            folder / f"{name}.tex", as_latex([showing_solvers(results, part) for part in split_to_fit(untitled)])
        )
        files.write_text(folder / f"{name}.md", as_markdown(table))
        write_csv(folder / f"{name}.csv", summary.drop(columns="at_floor").assign(tuned=summary.label.map(tuned)))
        sections.append(Section([table], files=[f"{name}.tex", f"{name}.md", f"{name}.csv"]))
    return sections


def _write_differences(results: Results, summaries: Summaries, folder: Path) -> list[Section]:
    families, sections = [], []
    for (budget, measure), summary in summaries.items():
        families.append(comparisons.differences(results, budget, measure, summary))
        if tables := report_tables.differences(results, budget, measure, families[-1], summary):
            sections.append(Section(tables, folded_title=f"{measure.label} within {budget_phrase(results, budget)}"))
    notes = report_tables.difference_notes(results) if sections else ["There is no second solver to compare with."]
    tables = [showing_solvers(results, table) for section in sections for table in section.tables]
    files.write_text(folder / "differences.tex", as_latex(tables, notes))
    write_csv(folder / "differences.csv", pd.concat(families))
    return [Section(notes=notes), *sections, Section(files=["differences.tex", "differences.csv"])]


def _write_figures(results: Results, summaries: Summaries, rankings: pd.DataFrame, folder: Path) -> list[Section]:
    writer = FigureWriter(
        results, folder, list(rankings.groupby("label").place.mean().sort_values(kind="stable").index)
    )
    ranked = {budget: summaries[budget, results.ranked_by] for budget in results.budgets}
    sections = [Section(pictures=writer.curves(budget)) for budget in results.budgets]
    sections += [Section(pictures=sweeps(writer, budget, summary)) for budget, summary in ranked.items()]
    if results.errors_compare:
        sections += [Section(pictures=writer.profiles(budget)) for budget in results.budgets]
        sections.append(Section(pictures=writer.overview(), folded_title="All problems by epoch and by time"))
    sections.append(Section(pictures=components(writer, next(iter(ranked.values()))), folded_title="The components"))
    return [section for section in sections if section.pictures]


def _failures(results: Results) -> list[Section]:
    table = report_tables.failures(results)
    return [Section([table])] if table.rows else [Section(notes=["No run failed."])]
