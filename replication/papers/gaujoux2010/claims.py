"""Do the vignette's numbers come out?"""

import pandas as pd

from replication.experiments.published import to_every_digit
from replication.experiments.verdicts import Finding, claim

RULE = "Each value, from R's random numbers and our own gradients, rounds to the printed one."
DEVIATIONS = "Each method makes as many iterations as the vignette reports."


def _findings(table: pd.DataFrame) -> list[Finding]:
    return [to_every_digit(f"{row.method}'s {row.measure}", row.ours, row.published) for row in table.itertuples()]


@claim("The vignette's three losses come out to every printed digit.", RULE, "vignette", DEVIATIONS)
def r1(table: pd.DataFrame) -> list[Finding]:
    return _findings(table[table.measure == "loss"])


@claim("So do the purity and the entropy of its clusters.", RULE, "vignette", DEVIATIONS)
def r2(table: pd.DataFrame) -> list[Finding]:
    return _findings(table[table.measure != "loss"])
