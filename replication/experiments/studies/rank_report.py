"""The figures that help to choose K: the prediction of held-out entries, and the consensus of several starts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from replication import reports
from replication.core.wording import slugs
from replication.experiments.analysis import statistics
from replication.experiments.problems.factorisation import Factorisation
from replication.experiments.rank_choice import consensus, cross_validated, spectrum
from replication.experiments.runs.runner import Runner
from replication.experiments.runs.specs import Spec
from replication.experiments.studies.study_file import Study
from replication.nmf.agreement import agreement
from replication.nmf.rank_choice import choice_from
from replication.reports.tables import labelled, write_csv


def _arguments(problem: Factorisation, study: Study) -> dict[str, object]:
    options = {"max_epochs": study.epochs, "starts": problem.starts, **problem.options}
    return {"data": problem.data, "rank": problem.rank, "options": options}


def write_ranks(study: Study, runner: Runner, folder: Path) -> str:
    """Write ranks.csv with its figure, and rank_choice.csv. Return a sentence on each data set."""
    problems = [each.problem for each in study.problems if isinstance(each.problem, Factorisation)]
    curves, tables, panels, sentences = [], [], [], []
    for data in dict.fromkeys(problem.data for problem in problems):
        own = {problem.rank: problem for problem in problems if problem.data is data}
        ranks = sorted(own)
        specs = [Spec(cross_validated, _arguments(own[K], study) | {"init": own[K].init}, {"rank": K}) for K in ranks]
        runs = runner.run(specs, "Held-out entries")
        scores = dict(zip(ranks, runs.scores, strict=True))
        choice = choice_from(scores, runs.magnitude[0])
        tables.append(choice.table.assign(data=data.title, chosen=choice.table["rank"] == choice.rank))
        sentences.append(f"{data.name}: choose K = {choice.rank}. {choice.message}")

        floor = runner.run([Spec(spectrum, {"data": data, "rank": ranks[-1], "columns": ()})], "SVD").floor[0]
        rows = [(K, "held out", error) for K in ranks for error in scores[K][:, 1]]
        rows += [(K, "fit", error) for K in ranks for error in scores[K][:, 2]]
        errors = pd.DataFrame(
            [*rows, *((K, "SVD floor", floor[K]) for K in ranks)], columns=["rank", "series", "error"]
        )
        curves.append(statistics.bands(errors.dropna().assign(data=data.title), ["data", "series", "rank"], "error"))
        panels.append(reports.Panel("rank", "error", data.title, {"data": data.title}))
        if "loss" in own[ranks[0]].options:
            axes = {"ylabel": "Held-out loss"}
            panels.append(reports.Panel("rank", "held_out_loss", data.title, {"data": data.title}, axes=axes))
    table, choices = pd.concat(curves), pd.concat(tables)
    drawn = table.merge(choices[["data", "rank", "held_out_loss"]].assign(series="held out"), how="left")
    note = "auto; median and range over five folds of the columns. The floor uses all entries."
    reports.save(reports.lines(drawn, panels, "series"), folder / "ranks", "Choosing K", note)
    write_csv(folder / "ranks.csv", table)
    write_csv(folder / "rank_choice.csv", choices)
    return "\n".join(sentences)


def write_consensus(study: Study, runner: Runner, folder: Path) -> str:
    """Write consensus.csv, and each problem's heat map and clusters. Return a sentence on each problem."""
    count = study.file.consensus
    problems = {each.facts.title: each.problem for each in study.problems if isinstance(each.problem, Factorisation)}
    specs = [
        Spec(consensus, _arguments(replace(each, starts=1), study) | {"runs": count}) for each in problems.values()
    ]
    names, rows = slugs(problems), []
    for (title, problem), run in zip(problems.items(), runner.run(specs, "Consensus").itertuples(), strict=True):
        found = agreement(run.assignments, problem.rank, column_labels=problem.data.column_labels)
        note = f"Data: {problem.data.title}. auto, from {count} random starts."
        reports.save(reports.consensus_map(found), folder / f"consensus-{names[title]}", note=note)
        clusters = labelled(pd.DataFrame({"cluster": found.labels + 1}), found.column_labels, "column")
        write_csv(folder / f"consensus-{names[title]}.csv", clusters)
        rows.append(
            (title, problem.data.name, problem.rank, found.cophenetic, np.mean(run.stability), min(run.stability))
        )
    columns = ["problem", "data", "rank", "cophenetic", "mean_stability", "least_stability"]
    write_csv(folder / "consensus.csv", pd.DataFrame(rows, columns=columns))
    return "\n".join(f"{row[0]}: the cophenetic coefficient of {count} starts is {row[3]:.3f}." for row in rows)
