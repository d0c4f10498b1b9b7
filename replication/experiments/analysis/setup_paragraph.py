"""The paragraph that states a study's set-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from replication.core.wording import counted, listed
from replication.experiments.analysis.comparisons import SMALLEST_ERROR
from replication.experiments.analysis.results import EntryFacts, ProblemFacts, Results, caveats_of
from replication.reports import latex
from replication.reports.tables import markdown


@dataclass(frozen=True)
class Citation:
    keys: tuple[str, ...]


class Label(str):
    """A solver's label, which may have a form of its own in TeX."""


Phrase = list[str | Citation]


def paragraph(results: Results) -> Phrase:
    return [
        *_solvers(results),
        *_data(results),
        _runs(results),
        _tuning(results),
        *_machine(results),
        _tests(results),
        *(f" {caveat}" for caveat in caveats_of(results.entries)),
    ]


def as_latex(phrase: Phrase, names_in_tex: Mapping[str, str] = MappingProxyType({})) -> str:
    def written(part: str | Citation) -> str:
        if isinstance(part, Citation):
            return rf"~\cite{{{','.join(part.keys)}}}"
        return f"{{{names_in_tex[part]}}}" if isinstance(part, Label) and part in names_in_tex else latex.text(part)

    parts = map(written, phrase)
    # TeX may widen the spaces of this paragraph, rather than let a long name run into the margin.
    return "\\begin{sloppypar}\n" + "".join(parts) + "\n\\end{sloppypar}\n"


def as_markdown(phrase: Phrase) -> str:
    """Citations are written as Pandoc reads them."""
    written = ""
    for part in phrase:
        if isinstance(part, Citation):
            written += f" [{'; '.join(f'@{key}' for key in part.keys)}]"
        else:
            written += " ".join(map(markdown, part.split(" ")))  # This keeps the spaces at both ends.
    return written + "\n"


def as_text(phrase: Phrase) -> str:
    return "".join(part if isinstance(part, str) else f" [{', '.join(part.keys)}]" for part in phrase)


def _cite(results: Results, keys: Sequence[str]) -> Phrase:
    """A key that references.bib lacks would print as a question mark, and is left out."""
    known = tuple(key for key in keys if key in results.bibliography)
    return [Citation(known)] if known else []


def _list(items: Sequence[Phrase]) -> Phrase:
    phrase = list(items[0])
    for position, item in enumerate(items[1:], 2):
        phrase += [" and " if position == len(items) else ", ", *item]
    return phrase


def _solvers(results: Results) -> Phrase:
    items: list[Phrase] = []
    for entry in results.entries:
        details = [*entry.options, *filter(None, [entry.settings])]
        rest = (f" ({entry.library})" if entry.library else "") + (f" with {listed(details)}" if details else "")
        items.append([Label(entry.label), rest, *_cite(results, entry.citations)])
    return ["We compare " if len(items) > 1 else "We run ", *_list(items), ". "]


def _data(results: Results) -> Phrase:
    data_sets: dict[str, list[ProblemFacts]] = {}
    for problem in results.problems:
        data_sets.setdefault(problem.data, []).append(problem)
    items: list[Phrase] = []
    for name, problems in data_sets.items():
        facts = ["synthetic"] if problems[0].synthetic else []
        facts.append(problems[0].size)
        if ranks := list(dict.fromkeys(str(problem.rank) for problem in problems if problem.rank is not None)):
            facts.append(f"{'rank' if len(ranks) == 1 else 'ranks'} {listed(ranks)}")
        facts += problems[0].options
        if problems[0].init != "random":
            facts.append(f"started by {problems[0].init}")
        items.append([f"{name} ({', '.join(facts)})", *_cite(results, problems[0].citations)])
    noun = results.noun
    return [f"The {noun} is " if len(items) == 1 else f"The {noun}s are ", *_list(items), ". "]


def _runs(results: Results) -> str:
    budgets = [results.budget_phrase(budget) for budget in results.budgets]
    limit = f"a budget of {budgets[0]}" if len(budgets) == 1 else f"each of the budgets {listed(budgets)}"
    clipping = results.about_peers if any(entry.library for entry in results.entries) else ""
    return (
        f"Each problem is solved from {counted(len(results.seeds), 'seed')}, and for each seed all solvers are given "
        f"the same starting point. A run is judged by its last iterate within {limit}. {clipping}{_scoring(results)}"
    )


def _scoring(results: Results) -> str:
    sentences = ""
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


def _machine(results: Results) -> Phrase:
    cited = {key for entry in results.entries for key in entry.citations}
    cited |= {key for problem in results.problems for key in problem.citations}
    software = _cite(results, [key for key in results.bibliography if key not in cited])
    machine = f", on {results.machine}" if results.machine else ""
    return ["All runs were made and scored by the package replication", *software, f"{machine}. "]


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
