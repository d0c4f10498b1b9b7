"""A study's statistics as tables for a reader."""

from dataclasses import replace

import numpy as np
import pandas as pd

from replication.core.wording import counted, listed
from replication.experiments.analysis import comparisons
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.analysis.results import Results, caveats_of
from replication.experiments.analysis.setup_paragraph import pairing_sentence
from replication.experiments.analysis.statistics import Interval
from replication.experiments.problems.interface import FAILED
from replication.experiments.problems.measuring import Measure
from replication.reports import numbers
from replication.reports.paper_tables import MARKS, Cell, Table

UNTUNED, UNSETTLED, AT_MOST, NO_RATIO = "†", "‡", "≤", "—"
NO_RATIO_NOTE = (
    f"{NO_RATIO} No ratio is given if either solver reached the floor, since it would only reflect that floor."
)
LONGEST_MESSAGE = 300  # A ranking cuts a failure's message at so many characters. The page has all of it.


def _ranking_rule(results: Results, rankings: pd.DataFrame) -> str:
    measure = results.ranked_by
    by = "error" if measure.column == "error" else f"“{measure.label}”"
    rule = (
        f"On each problem the solvers are ranked by their failed runs, and then by their mean {by}. Places follow the "
        "mean rank."
    )
    over = "over the problems on which none of the solver's runs failed"
    if not measure.ratio_scale:
        return f"{rule} The gap to the best is a mean {over}{', in percentage points' if measure.in_percent else ''}."
    if not rankings.any_at_floor.all():
        rule += f" The ratio to the best {by} is a geometric mean {over}."
    if rankings.any_at_floor.any():
        rule += (
            f" Where a solver reached the floor, a ratio to the best would only reflect that floor, so the median {by} "
            f"{over} is given. {note_on_floor(results, measure)}"
        )
    return rule


def note_on_floor(results: Results, measure: Measure) -> str:
    floor = f" of {max(measure.floor, comparisons.SMALLEST_ERROR):g}" if measure == results.measures[0] else ""
    return f"{AT_MOST} marks a mean in which a run reached the floor{floor}, below which a value is only rounding."


def showing_solvers(results: Results, table: Table) -> Table:
    """The table with what must go wherever it goes: the caveats of the solvers in it, and the mark of a quick run."""
    texts = [*table.header, *(cell.text for row in table.rows for cell in row)]
    shown = {text.rstrip(MARKS) for text in texts}
    entries = [each for each in results.entries if each.label in shown or f"against {each.label}" in table.title]
    notes = [*table.notes, *caveats_of(entries), *filter(None, [results.quick_mark])]
    return replace(table, notes=notes, names_in_tex=results.names_in_tex)


def marked_labels(results: Results, budget: str | None = None) -> dict[str, str]:
    unsettled = results.unsettled(budget)
    return {
        entry.label: entry.label + (UNTUNED if not entry.tuned else UNSETTLED if entry.label in unsettled else "")
        for entry in results.entries
    }


def notes_on_marks(results: Results, budget: str | None = None) -> list[str]:
    notes = [] if all(entry.tuned for entry in results.entries) else [f"{UNTUNED} Ran untuned."]
    return [*notes, f"{UNSETTLED} Its tuning has not settled."] if results.unsettled(budget) else notes


def overall_ranking(results: Results, budget: str, ranking: pd.DataFrame) -> Table:
    labels, problems, rows = marked_labels(results), len(results.problems), []
    for _, row in ranking.iterrows():
        rows.append(
            [
                Cell(str(row.place)),
                Cell(labels[row.label]),
                Cell(f"{row.mean_rank:.2f}", bold=row.mean_rank == ranking.mean_rank.min() and not row.failed),
                Cell(_behind_text(results.ranked_by, row, problems)),
                Cell(str(row.first_places)),
                Cell(f"{row.failed} of {row.runs}"),
            ]
        )
    note = _ranking_rule(results, ranking)
    if not np.isnan(p := ranking.friedman_p.iloc[0]):
        data_sets = len({problem.data for problem in results.problems})
        stated = "p < 0.001" if p < 0.001 else f"p = {numbers.p_value(p)}"
        note += f" Friedman's test that all solvers rank alike, over {data_sets} data sets, gives {stated}."
    return Table(
        header=[
            "Place",
            "Solver",
            "Mean rank",
            _behind(results, ranking, " to the best"),
            "First places",
            "Failed runs",
        ],
        alignment="rlrrrr",
        rows=rows,
        title=f"Ranking over {counted(problems, 'problem')}, within {results.budget_phrase(budget)}",
        notes=[" ".join([note, *notes_on_marks(results)])],
    )


def _behind(results: Results, ranking: pd.DataFrame, of_whom: str = "") -> str:
    """The heading of the column that says how far a solver is behind."""
    if ranking.any_at_floor.any():
        return "Median error" if results.rank_by == "error" else "Median"
    return ("Ratio" if results.ranked_by.ratio_scale else "Gap") + of_whom


def _behind_text(measure: Measure, row: pd.Series, problems: int) -> str:
    if not row.complete_problems:
        return numbers.NO_VALUE
    if row.any_at_floor:
        text = (AT_MOST if row.median_at_floor else "") + numbers.number(row.median_value, 3)
    elif measure.ratio_scale:
        text = numbers.ratio(row.ratio_to_best)
    else:
        text = numbers.number(measure.shown_scale * row.gap_to_best, 3)
    return f"{text} (on {row.complete_problems} of {problems})" if row.complete_problems < problems else text


def standings(results: Results, rankings: pd.DataFrame) -> Table:
    """The overall rankings of all budgets side by side, in the order of each solver's mean place."""
    labels, problems, rows = marked_labels(results), len(results.problems), []
    solvers = rankings.groupby("label", sort=False)
    for label in solvers.place.mean().sort_values(kind="stable").index:
        own, cells = solvers.get_group(label), [Cell(labels[label])]
        for _, row in own.iterrows():
            cells += [
                Cell(str(row.place), bold=row.place == 1 and not row.failed),
                Cell(_behind_text(results.ranked_by, row, problems)),
            ]
        rows.append([*cells, Cell(f"{own.failed.sum()} of {own.runs.sum()}")])
    headings = []
    for budget in results.budgets:
        limit = results.budget_phrase(budget).removesuffix(" over the data")
        headings += [f"Place, {limit}", _behind(results, rankings[rankings.budget == budget])]
    size = f"{counted(problems, 'problem')}, {counted(len(results.seeds), 'seed')}."
    return Table(
        header=["Solver", *headings, "Failed runs"],
        alignment="l" + "r" * (len(headings) + 1),
        rows=rows,
        notes=[" ".join([size, _ranking_rule(results, rankings), *notes_on_marks(results)])],
    )


def problem_rankings(comparison: Comparison) -> list[Table]:
    """For each problem, the solvers in the order of their places, each paired against the first."""
    results, error, budget = comparison.results, comparison.measure, comparison.budget
    runs, scale = results.runs_within(budget), error.shown_scale
    seconds = runs[~runs.failed].groupby(["problem", "label"]).seconds.median()
    failures = {key: _failure_text(own, results) for key, own in runs[runs.failed].groupby(["problem", "label"])}
    against = "Ratio to the first [95%]" if error.ratio_scale else "Less the first [95%]"
    tables = []
    for problem, part in comparison.summary.groupby("problem", sort=False):
        ordered = part.sort_values("place", kind="stable")
        first, rows = ordered.iloc[0], []
        for row in ordered.itertuples():
            effect, _, _ = comparison.paired(problem, row.label, first.label)
            mean = numbers.interval(scale * row.estimate, scale * row.low, scale * row.high)
            texts = [
                str(row.place),
                row.label + (UNSETTLED if row.label in results.unsettled(budget, str(problem)) else ""),
                AT_MOST + numbers.number(row.estimate) if row.at_floor else mean,
                "" if row.label == first.label else _effect_text(error, effect, row.at_floor or first.at_floor),
                numbers.number(seconds.get((problem, row.label), np.nan), 3),
                failures.get((problem, row.label), ""),
            ]
            rows.append([Cell(text) for text in texts])
        name = "Error" if error.column == "error" and error.label != "Objective" else error.shown_label
        tables.append(
            Table(
                header=["Place", "Solver", f"{name} [95%]", against, "Seconds", "Failures"],
                alignment="rlrrrl",
                rows=rows,
                title=f"{results.heading(problem)}, within {results.budget_phrase(budget)}",
                notes=[f"{note_on_floor(results, error)} {NO_RATIO_NOTE}"] if part.at_floor.any() else [],
            )
        )
    return tables


def study_notes(results: Results) -> list[str]:
    """Which solvers ran untuned, and which data is synthetic."""
    notes = []
    if untuned := [entry.label for entry in results.entries if not entry.tuned]:
        are_all = len(untuned) == len(results.entries)
        notes.append("No solver was tuned." if are_all else f"These ran untuned: {listed(untuned)}.")
    if synthetic := [problem.data for problem in results.problems if problem.synthetic]:
        are_all = len(synthetic) == len(results.problems)
        notes.append("Synthetic data." if are_all else f"Synthetic data: {listed(dict.fromkeys(synthetic))}.")
    return notes


def _failure_text(failed: pd.DataFrame, results: Results) -> str:
    """Such as "2 of 5 diverged: the first message", for each status."""
    texts = []
    for status, runs in failed.groupby("status", sort=False):
        text = f"{len(runs)} of {len(results.seeds)} {status}"
        message = " ".join(runs.message.fillna("").iloc[0].split())
        if len(message) > LONGEST_MESSAGE:
            message = message[:LONGEST_MESSAGE] + "…"
        texts.append(f"{text}: {message}" if message else text)
    return "; ".join(texts)


def with_failures_as_notes(table: Table) -> Table:
    """A problem's ranking for a printed page, which has no room for messages in a column."""
    notes = [f"{solver.text}: {failure.text}" for _, solver, *_, failure in table.rows if failure.text]
    narrow = table.columns(range(len(table.header) - 1))
    rows = [
        [place, Cell(solver.text + "*") if whole[-1].text else solver, *others]
        for (place, solver, *others), whole in zip(narrow.rows, table.rows, strict=True)
    ]
    return replace(narrow, rows=rows, notes=[*(f"* {note}" for note in notes), *table.notes])


def _effect_text(measure: Measure, effect: Interval, at_floor: bool) -> str:
    if not measure.ratio_scale:
        return numbers.interval(*effect, lambda value: numbers.difference(measure.shown_scale * value))
    return NO_RATIO if at_floor and not np.isnan(effect.estimate) else numbers.interval(*effect, numbers.ratio)


def differences(comparison: Comparison) -> list[Table]:
    """A table for each problem, with each solver's effect against the reference."""
    results, budget, measure, summary = comparison.results, comparison.budget, comparison.measure, comparison.summary
    labels, tables = marked_labels(results), []
    for problem, part in comparison.differences.groupby("problem", sort=False):
        at_floor, rows = set(summary.label[(summary.problem == problem) & summary.at_floor]), []
        for row in part.itertuples():
            interval = Interval(row.estimate, row.low, row.high)
            effect = _effect_text(measure, interval, row.label in at_floor or row.reference in at_floor)
            texts = [labels[row.label], effect, numbers.p_value(row.p_holm), f"{row.failed} of {row.runs}", row.outcome]
            rows.append([Cell(text) for text in texts])
        first = part.iloc[0]
        failed = f"The reference {first.reference} failed in {first.reference_failed} of {counted(first.runs, 'run')}."
        notes = [failed] if first.reference_failed else []
        tables.append(
            Table(
                header=["Solver", f"{first.effect.capitalize()} [95%]", "Holm's p", "Failed runs", "Outcome"],
                alignment="lrrrl",
                rows=rows,
                title=f"{results.heading(problem)}: {measure.shown_label} within {results.budget_phrase(budget)}, "
                f"against {labels[first.reference]}",
                notes=[*notes, NO_RATIO_NOTE] if at_floor else notes,
            )
        )
    return tables


def difference_notes(results: Results) -> list[str]:
    reading = (
        "A ratio is the solver's value over the reference's, and a difference is the solver's less the reference's. "
        f"A solver is better or worse than the reference if Holm's p is below {comparisons.SIGNIFICANCE}. A comparison "
        "is incomplete if a run of either gave no value; its numbers then rest on the other seeds alone. It is "
        "inconclusive if the loser's tuning has not settled."
    )
    return [" ".join([pairing_sentence(results), reading, *notes_on_marks(results)])]


def failures(results: Results) -> Table:
    """Every failed run. Runs that differ only in their seed share a row."""
    failed = results.runs[results.runs.status.isin(FAILED)].fillna({"message": ""})
    rows = []
    for key, runs in failed.groupby(["problem", "label", "budget", "status", "message"], sort=False):
        *names, message = key
        rows.append([Cell(text) for text in (*names, ", ".join(map(str, runs.seed)), message)])
    return Table(["Problem", "Solver", "Budget", "Status", "Seeds", "Message"], "llllll", rows)
