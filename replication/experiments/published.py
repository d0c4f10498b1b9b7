"""Our values beside published ones."""

import pandas as pd

from replication.experiments.analysis.statistics import Interval
from replication.experiments.verdicts import Finding


def as_printed(ours: float, published: str) -> str:
    """Our value, with as many decimals as the published one has."""
    return f"{ours:.{len(published.partition('.')[2])}f}"


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """The table has `ours` as numbers, and `published` as the text that was printed."""
    matches = [as_printed(ours, printed) == printed for ours, printed in zip(table.ours, table.published, strict=True)]
    return table.assign(verdict=["every digit" if match else "differs" for match in matches])


def to_every_digit(what: str, ours: float, published: str) -> Finding:
    decimals = len(published.partition(".")[2]) + 2
    effect = Interval(ours, float("nan"), float("nan"))
    return Finding(
        f"{what}, printed as {published}", effect, f"{{:.{decimals}f}}", as_printed(ours, published) == published
    )


def in_full(table: pd.DataFrame) -> pd.DataFrame:
    """The table with `ours` as text, so that its file keeps every digit."""
    return table.assign(ours=table.ours.map(str))
