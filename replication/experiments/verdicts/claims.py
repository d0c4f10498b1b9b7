"""A claim is a statement, with the rule that turns runs into findings on it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from replication.core.errors import InputError
from replication.experiments.verdicts.findings import Finding, verdict
from replication.reports import evidence

Rule = Callable[..., Finding | Iterable[Finding]]


@dataclass(frozen=True)
class Claim:
    """A statement, with the function that tests it. `claim` makes one and describes the fields."""

    id: str
    statement: str
    rule: str
    figure: str | None
    deviations: str
    citations: tuple[str, ...]
    caveat: str | None
    function: Rule
    source: str = ""

    def findings(self, *tables: object) -> list[Finding]:
        returned = self.function(*tables)
        findings = list(returned) if isinstance(returned, Iterable) else [returned]
        for finding in findings:
            if not isinstance(finding, Finding):
                raise InputError(
                    f"The claim {self.id} returned a {type(finding).__name__}. Return a list of findings, such as "
                    "those that `lower`, `at_most` and `always` make."
                )
        return findings

    def judged(self, data_titles: Sequence[str], *tables: object) -> dict[str, object]:
        """Apply the rule to the tables, and return the claim's entry in claims.json."""
        findings = self.findings(*tables)
        rows = [finding.as_json() for finding in findings if not finding.is_remark]
        remarks = [finding.what for finding in findings if finding.is_remark]
        sentences = [*(f"{row['text']}." for row in rows), *remarks]
        if data_titles:
            sentences.append(f"Data: {'; '.join(data_titles)}.")
        if self.caveat:
            sentences.append(self.caveat)
        return {
            "id": self.id,
            "claim": self.statement,
            "verdict": verdict(findings),
            "summary": evidence.sentence(rows),
            "remarks": remarks,
            "evidence": " ".join(sentences),
            "rule": self.rule,
            "source": self.source,
            "data": list(data_titles),
            "reconstruction": self.caveat is not None,  # Version 1 of the format marks a caveat by this key.
            "caveat": self.caveat,
            "deviations": self.deviations,
            "figure": self.figure,
            "citations": list(self.citations),
            "findings": rows,
        }


def claims_in(module: object) -> dict[str, Claim]:
    """The claims of a file by their names there, in its order."""
    return {name: value for name, value in vars(module).items() if isinstance(value, Claim)}


def claim(
    statement: str,
    rule: str = "",
    figure: str | None = None,
    deviations: str = "None.",
    citations: str | Sequence[str] = (),
    caveat: str | None = None,
    source: str = "",
) -> Callable[[Rule], Claim]:
    """Make a claim of a function from tables of runs to findings. Its id is the function's name in capitals.

    Parameters
    ----------
    statement : str
        What is claimed, as a sentence.
    rule : str, optional
        The test that the function applies, in words. The default is the function's docstring.
    figure : str, optional
        The name of the figure beside which the verdict is shown.
    deviations : str, default "None."
        How the experiment differs from that of the claim's source.
    citations : str or sequence of str, optional
        The BibTeX keys of the claim's sources.
    caveat : str, optional
        A sentence that must accompany the verdict.
    source : str, optional
        Where the source makes the claim, or from what it was inferred.

    Returns
    -------
    callable
        A decorator. A study or a paper finds the decorated functions in its file of claims.

    Examples
    --------
    >>> from replication.experiments import claim, compared
    >>> @claim("My solver ends below HALS.", rule="It wins by a margin of 1%.")
    ... def c1(errors):
    ...     return [compared("Error against HALS's", errors["mine"], errors["hals"], margin=1)]
    >>> c1.judged([], {"mine": [0.18, 0.19, 0.18], "hals": [0.20, 0.21, 0.20]})["verdict"]
    'reproduced'
    """
    if not isinstance(statement, str):
        raise InputError('@claim needs the statement that it tests, as in @claim("My solver is the best.").')
    keys = (citations,) if isinstance(citations, str) else tuple(citations)

    def make(function: Rule) -> Claim:
        words = rule or " ".join((function.__doc__ or "").split())
        return Claim(function.__name__.upper(), statement, words, figure, deviations, keys, caveat, function, source)

    return make
