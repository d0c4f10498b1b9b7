"""The report of a study. This file alone writes its tables and its page, and `FigureWriter` its figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from replication.core import files, wording
from replication.experiments.analysis import ranking, report_tables, setup_paragraph, tuning_report
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.analysis.model_figures import components, sweeps
from replication.experiments.analysis.report_figures import FigureWriter
from replication.experiments.analysis.report_tables import showing_solvers, with_failures_as_notes
from replication.experiments.analysis.results import Results
from replication.experiments.analysis.table_of_means import means
from replication.reports import style
from replication.reports.paper_tables import Table, as_latex, as_markdown, as_text, split_to_fit
from replication.reports.study_page import Section, StudyPage
from replication.reports.tables import csv, markdown

MOST_PRINTED_ROWS = 40


def write_report(results: Results, folder: Path) -> str:
    """Write the report into the folder, and return its ranking and notices as plain text.

    In the CSV files, a number that depends on the clock is in a column whose name starts with `seconds`, or in a row
    whose `budget` is `seconds`. All else repeats exactly.
    """
    names = [entry.label for entry in results.entries] + [problem.title for problem in results.problems]
    if letters := style.undrawable("".join(names)):
        notice = f"The figures' fonts lack the letters {letters}. Install Noto Sans CJK for Asian ones, or use others."
        results = replace(results, notices=[*results.notices, notice])
    compared = [Comparison(results, budget, each) for budget in results.budgets for each in results.compared_measures]
    ranked = [each for each in compared if each.measure == results.ranked_by]
    rankings = pd.concat(map(ranking.overall, ranked))
    mean_places = rankings.groupby("label").place.mean()
    writer = FigureWriter(results, folder, list(mean_places.sort_values(kind="stable").index))
    ranking_sections, text = _ranking(results, ranked, rankings, folder)
    failures = report_tables.failures(results)
    chapters = {
        "Set-up": _setup(results, folder),
        "Ranking": ranking_sections,
        "Tables": [_means(each, folder) for each in compared],
        "Paired differences": _differences(results, compared, folder),
        "Figures": _figures(writer, ranked),
        "Settings": _settings(writer),
        "Failures": [Section([failures]) if failures.rows else Section(notes=["No run failed."])],
    }
    bibtex = "\n".join(entry.strip() + "\n" for entry in results.bibliography.values())
    files.write_text(folder / "references.bib", bibtex)
    notices = [*results.notices, *report_tables.study_notes(results)]
    page = StudyPage(results.title, notices, ["runs.csv", "manifest.json"], results.claims, chapters, bibtex)
    files.write_text(folder / "index.html", page.html())
    return text


def _write(folder: Path, name: str, **texts_by_suffix: str) -> list[str]:
    """Write each text, and return the names of the files."""
    for suffix, text in texts_by_suffix.items():
        files.write_text(folder / f"{name}.{suffix}", text)
    return [f"{name}.{suffix}" for suffix in texts_by_suffix]


def _tex(results: Results, tables: Sequence[Table], notes: Sequence[str] = ()) -> str:
    return as_latex([showing_solvers(results, table) for table in tables], notes)


def _whole(results: Results, tables: Sequence[Table], folder: Path, name: str) -> Section:
    """Tables that look the same on the page, in TeX and in Markdown."""
    shown = [showing_solvers(results, table) for table in tables]
    return Section(shown, files=_write(folder, name, tex=as_latex(shown), md="\n".join(map(as_markdown, shown))))


def _setup(results: Results, folder: Path) -> list[Section]:
    tex, page = setup_paragraph.as_latex(results), setup_paragraph.as_markdown(results)
    sections = [Section(notes=[setup_paragraph.as_text(results)], files=_write(folder, "setup", tex=tex, md=page))]
    if credits := {problem.data: f"{problem.data}: {problem.credit}" for problem in results.problems if problem.credit}:
        sections.append(Section(notes=list(credits.values()), folded_title="Sources of the data"))
    return sections


def _ranking(
    results: Results, ranked: Sequence[Comparison], rankings: pd.DataFrame, folder: Path
) -> tuple[list[Section], str]:
    """The sections for the page, and the text for the terminal."""
    standings = report_tables.standings(results, rankings)
    sections = [_whole(results, [standings], folder, "summary")]
    overall: list[Table] = []
    orders: list[Table] = []
    for comparison in ranked:
        tables, budget = report_tables.problem_rankings(comparison), comparison.budget
        orders += tables
        if len(results.problems) == 1:  # The order on that problem is the whole ranking.
            sections.append(Section(tables))
            continue
        overall.append(report_tables.overall_ranking(results, budget, rankings[rankings.budget == budget]))
        details = f"Within {results.budget_phrase(budget)}: the mean ranks, and the order on each problem"
        sections.append(Section([overall[-1], *tables], folded_title=details))
    notes = list(dict.fromkeys([*report_tables.study_notes(results), *results.notices]))
    page = "\n".join([*map(as_markdown, overall + orders), *(f"{markdown(note)}\n" for note in notes)])
    printed, table = list(map(with_failures_as_notes, orders)), csv(rankings.drop(columns=ranking.ON_THE_FLOOR))
    sections.append(Section(files=_write(folder, "ranking", tex=_tex(results, overall + printed), md=page, csv=table)))

    if overall and len(rankings) * len(results.problems) > MOST_PRINTED_ROWS:  # They would not fit a screen.
        printed = []
        notes += ["index.html gives the reason for each failed run."] if rankings.failed.any() else []
    printed += [replace(standings, title="Over all problems")] if overall else []
    return sections, as_text(printed, notes)


def _means(comparison: Comparison, folder: Path) -> Section:
    results, plain = comparison.results, means(comparison)
    slug = wording.slugs(measure.column for measure in results.measures)[comparison.measure.column]
    tuned = comparison.summary.label.map({entry.label: bool(entry.tuned) for entry in results.entries})
    untitled = replace(plain, title="", notes=[f"{plain.title}. {plain.notes[0]}"])  # A paper has its own caption.
    table, tex = showing_solvers(results, plain), _tex(results, split_to_fit(untitled))
    numbers = csv(comparison.summary.drop(columns="at_floor").assign(tuned=tuned))
    name = f"table-{comparison.budget}-{slug}"
    return Section([table], files=_write(folder, name, tex=tex, md=as_markdown(table), csv=numbers))


def _differences(results: Results, compared: Sequence[Comparison], folder: Path) -> list[Section]:
    sections = [
        Section(report_tables.differences(each), folded_title=f"{each.measure.label} {each.within}")
        for each in compared
        if len(each.differences)
    ]
    notes = report_tables.difference_notes(results) if sections else ["There is no second solver to compare with."]
    tex = _tex(results, [table for section in sections for table in section.tables], notes)
    written = _write(folder, "differences", tex=tex, csv=csv(pd.concat(each.differences for each in compared)))
    return [Section(notes=notes), *sections, Section(files=written)]


def _figures(writer: FigureWriter, ranked: Sequence[Comparison]) -> list[Section]:
    sections = [Section(pictures=writer.curves(each.budget)) for each in ranked]
    sections += [Section(pictures=sweeps(writer, each)) for each in ranked]
    if writer.results.errors_compare:
        sections += [Section(pictures=writer.profiles(each.budget)) for each in ranked]
        sections.append(Section(pictures=writer.overview(), folded_title="All problems by epoch and by time"))
    sections.append(Section(pictures=components(writer, ranked[0].summary), folded_title="The components"))
    return [section for section in sections if section.pictures]


def _settings(writer: FigureWriter) -> list[Section]:
    results = writer.results
    tables = [tuning_report.tuned_values(results, budget) for budget in results.budgets]
    section = _whole(results, tables, writer.folder, "settings")
    if not results.searches:
        return [section]
    pictures = [picture for budget in results.budgets for picture in tuning_report.scores_by_trial(writer, budget)]
    return [replace(section, files=[*section.files, "tuned.json"]), Section(pictures=pictures)]
