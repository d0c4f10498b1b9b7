"""Statistics and reports. Start at `report`.

A study's `results` give the numbers in `comparisons`, `ranking` and `convergence`. The other modules make tables and
figures of those, but for `statistics`, which knows no study and serves the papers too.
"""
