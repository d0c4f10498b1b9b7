"""The paragraph that states a study's set-up."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from replication.core.wording import counted, listed
from replication.experiments.analysis.comparisons import SMALLEST_ERROR
from replication.experiments.analysis.results import EntryFacts, Results, caveats_of
from replication.reports import latex
from replication.reports.tables import markdown


class _Markup(NamedTuple):
    """How one format writes any text, a list of BibTeX keys, and a solver's label."""

    text: Callable[[str], str]
    citation: Callable[[Sequence[str]], str]
    label: Callable[[str], str]


def as_text(results: Results) -> str:
    return _paragraph(results, _Markup(str, lambda keys: f" [{', '.join(keys)}]", str))


def as_markdown(results: Results) -> str:
    """Citations are written as Pandoc reads them."""

    def text(words: str) -> str:
        return " ".join(map(markdown, words.split(" ")))  # This keeps the spaces at both ends.

    return _paragraph(results, _Markup(text, lambda keys: f" [@{'; @'.join(keys)}]", text)) + "\n"


def as_latex(results: Results) -> str:
    def label(name: str) -> str:
        return f"{{{results.names_in_tex[name]}}}" if name in results.names_in_tex else latex.text(name)

    paragraph = _paragraph(results, _Markup(latex.text, lambda keys: rf"~\cite{{{','.join(keys)}}}", label))
    # TeX may widen the spaces of this paragraph, rather than let a long name run into the margin.
    return f"\\begin{{sloppypar}}\n{paragraph}\n\\end{{sloppypar}}\n"


def _paragraph(results: Results, markup: _Markup) -> str:
    def cite(keys: Sequence[str]) -> str:
        known = [key for key in keys if key in results.bibliography]  # Any other would print as a question mark.
        return markup.citation(known) if known else ""

    solvers = [markup.label(each.label) + markup.text(_about(each)) + cite(each.citations) for each in results.entries]
    data = [markup.text(words) + cite(keys) for words, keys in _data_sets(results)]
    cited = {key for each in results.entries for key in each.citations}
    cited |= {key for each in results.problems for key in each.citations}
    software = cite([key for key in results.bibliography if key not in cited])
    machine = f", on {results.machine}" if results.machine else ""
    return (
        f"We {'compare' if len(solvers) > 1 else 'run'} {listed(solvers)}. "
        f"The {results.noun}{' is' if len(data) == 1 else 's are'} {listed(data)}. "
        + markup.text(f"{_runs(results)}{_tuning(results)}All runs were made and scored by the package replication")
        + software
        + markup.text(" ".join([f"{machine}.", _tests(results), *caveats_of(results.entries)]))
    )


def _about(entry: EntryFacts) -> str:
    details = [*entry.options, *filter(None, [entry.settings])]
    return (f" ({entry.library})" if entry.library else "") + (f" with {listed(details)}" if details else "")


def _data_sets(results: Results) -> Iterator[tuple[str, Sequence[str]]]:
    """Each one in words, with the keys of its sources."""
    for name in dict.fromkeys(problem.data for problem in results.problems):
        problems = [problem for problem in results.problems if problem.data == name]
        facts = ["synthetic"] if problems[0].synthetic else []
        facts.append(problems[0].size)
        if ranks := list(dict.fromkeys(str(problem.rank) for problem in problems if problem.rank is not None)):
            facts.append(f"{'rank' if len(ranks) == 1 else 'ranks'} {listed(ranks)}")
        facts += problems[0].options
        if problems[0].init != "random":
            facts.append(f"started by {problems[0].init}")
        yield f"{name} ({', '.join(facts)})", problems[0].citations


def _runs(results: Results) -> str:
    budgets = [results.budget_phrase(budget) for budget in results.budgets]
    limit = f"a budget of {budgets[0]}" if len(budgets) == 1 else f"each of the budgets {listed(budgets)}"
    clipping = results.about_peers if any(entry.library for entry in results.entries) else ""
    sentences = (
        f"Each problem is solved from {counted(len(results.seeds), 'seed')}, and for each seed all solvers are given "
        f"the same starting point. A run is judged by its last iterate within {limit}. {clipping}"
    )
    if results.clusters == "kmeans":
        sentences += "Clusters come from k-means on H, once the columns of W have unit length. "
    if results.rank_by != "error":
        sentences += f"Solvers are tuned and ranked by “{results.ranked_by.label}”. "
    return sentences


def _tuning(results: Results) -> str:
    tuned = [entry for entry in results.entries if entry.tuned and not entry.parent]
    untuned = [entry.label for entry in results.entries if not entry.tuned]
    if not tuned:
        return "No solver was tuned: each ran with its default or given settings. "
    seeds = counted(len(results.tuning_seeds), "seed")
    separate = "" if set(results.tuning_seeds) & set(results.seeds) else ", which the reported runs do not use"
    effort = f"Each was allowed {counted(results.tuning_trials, 'trial')}"
    if not results.tuning_trials:
        effort = "Each search went on until no change of one setting gained more than the noise,"
    sentences = [
        f"For each problem and budget we tuned {listed(_tuned_settings(results, entry) for entry in tuned)}.",
        f"{effort} on {seeds}{separate}.",
    ]
    if unsettled := [entry.label for entry in tuned if entry.label in results.unsettled()]:
        sentences.append(f"The search did not always settle for {listed(unsettled)}.")
    if any(entry.tuned and entry.parent for entry in results.entries):
        sentences.append("An ablation keeps the tuned settings of the method that it is taken from.")
    if untuned:
        sentences.append(f"We ran {listed(untuned)} untuned, with default or given settings.")
    return " ".join(sentences) + " "


def _tuned_settings(results: Results, entry: EntryFacts) -> str:
    used = f"; up to {counted(entry.trials, 'trial')}" if entry.trials != results.tuning_trials else ""
    return f"{entry.label} ({', '.join(entry.tuned)}{used})"


def _tests(results: Results) -> str:
    failures = "A failed run is counted and reported, and ranks its solver behind those with fewer failures."
    if len(results.seeds) == 1:
        return f"One seed allows no interval and no test. {failures}"
    means = "We report means over the seeds"
    if geometric := [measure.label for measure in results.compared_measures if measure.ratio_scale]:
        means += f" (geometric for {listed(f'“{label}”' for label in geometric)})"
    means += " with 95% Student's t intervals. "
    floor = max(results.measures[0].floor, SMALLEST_ERROR)
    if results.measures[0].ratio_scale and (results.runs.error <= floor).any():
        means += f"An error below {floor:g} counts as that value. "
    if len(results.entries) == 1:
        return means + failures
    return f"{means}{pairing_sentence(results)} {failures}"


def pairing_sentence(results: Results) -> str:
    """Against what the differences are paired, and over which family their p-values are adjusted."""
    if results.reference is None:
        against, family = "the best one on each problem", "all pairs of solvers on all problems"
    else:
        against, family = results.reference, "all solvers and problems"
    return (
        f"Each solver is compared with {against} by a two-sided t-test, paired by seed, on the logarithms where means "
        f"are geometric. The p-values are adjusted by Holm's method over {family}, for each budget and measure; the "
        "intervals are not adjusted."
    )
