"""The evidence of a verdict as a sentence and a small table, made from its entry in claims.json."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from replication.core.wording import listed

Entry = Mapping[str, Any]  # A claim or a finding, as JSON gives it.
HEADER = ("Test", "Effect [95% interval]", "Outcome")
ASIDE = "For information; these do not decide the verdict"
KEY = (
    "Code computes each verdict by the rule beside it. A comparison wins or loses if its whole 95% interval lies "
    "beyond the rule's margin, is equivalent if the interval lies within that margin, and is otherwise inconclusive. "
    "It is unstable if a run failed or ended far above its own best."
)
# By whether a test holds, what is said of one such test and of several.
_VERBS = {
    True: ("supports the claim", "support the claim"),
    False: ("speaks against the claim", "speak against the claim"),
    None: ("cannot decide", "cannot decide"),
}


class Row(NamedTuple):
    what: str
    value: str
    result: str
    decides: bool


def _row(finding: Entry) -> Row:
    if "what" in finding:
        return Row(finding["what"], finding["value"], finding["result"], finding["decides"])
    # Release 0.1.0 stored only the whole text, "what: value (result)".
    result = {True: "holds", False: "fails", None: ""}[finding["holds"]]
    what, _, value = finding["text"].removesuffix(f" ({result})").rpartition(": ")
    return Row(what, value, result, finding["decides"])


def rows(claim: Entry) -> list[Row]:
    """The claim's table, with the findings that decide it first."""
    return sorted(map(_row, claim["findings"]), key=lambda row: not row.decides)


def verdict(claim: Entry) -> str:
    """The verdict in the words that say most. It parts undecided runs from a test that cannot be made."""
    results = {row.result for row in rows(claim) if row.decides}
    if claim["verdict"] == "not testable" and results and results <= {"inconclusive", "unstable"}:
        return "inconclusive"
    if claim["verdict"] == "not reproduced" and "our reconstruction" in (claim.get("caveat") or ""):
        return "not supported by our reconstruction"
    return str(claim["verdict"])


def summary(claim: Entry) -> str:
    """The claim's sentence, followed by its rule's remarks."""
    return " ".join([claim.get("summary") or sentence(claim["findings"]), *claim.get("remarks", ())])


def scope(claim: Entry) -> str:
    """The data on which the verdict rests, and its caveat."""
    data = f"Data: {'; '.join(claim['data'])}." if claim["data"] else ""
    caveat = claim.get("caveat", "This verdict concerns a reconstruction.") if claim["reconstruction"] else ""
    return f"{data} {caveat}".strip()


def sentence(findings: Sequence[Entry]) -> str:
    """How the deciding tests came out. It quotes the first that speaks against the claim, or else the first of all."""
    deciding = sorted(
        (finding for finding in findings if finding["decides"]),
        key=lambda finding: (False, None, True).index(finding["holds"]),
    )
    if not deciding:
        return "No test decides this claim."
    first, counts = _row(deciding[0]), Counter(finding["holds"] for finding in deciding)
    quoted = f"“{first.what}” is {first.value}"
    if deciding[0]["estimate"] is None:
        quoted = f"for “{first.what}”, {first.value}"
    if first.result not in ("", "holds", "fails"):
        quoted += f" ({first.result})"
    singular, plural = _VERBS[deciding[0]["holds"]]
    if len(deciding) == 1:
        return f"The test {singular}: {quoted}."
    if len(counts) == 1:
        every = "Both tests" if len(deciding) == 2 else f"All {len(deciding)} tests"
        return f"{every} {plural}; for example, {quoted}."
    tally = listed(f"{counts[holds]} {verbs[counts[holds] > 1]}" for holds, verbs in _VERBS.items() if counts[holds])
    if counts[True]:
        tally = tally.replace("against the claim", "against it")
    return f"Of {len(deciding)} tests, {tally}; in particular, {quoted}."
