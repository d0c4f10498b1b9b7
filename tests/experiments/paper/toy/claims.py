from functools import cache

from replication.experiments.analysis.statistics import paired
from replication.experiments.verdicts import always, claim, lower


@cache
def limit():
    return 20


@claim("Heron's method beats bisection.", figure="errors", citations="heron")
def h1(runs):
    """The paired change in the last error lies below zero."""
    errors = paired(runs, "method")
    return [lower("Error against bisection's", errors["Heron"], errors["bisection"])]


@claim("Every column sums to <b>less</b> than 20.")
def h2(runs):
    return [always("Columns under 20", runs.total[0] < limit())]
