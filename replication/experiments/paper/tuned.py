"""The names with which a paper's own `tune` function returns its settings."""

from replication.experiments.tuning.records import Tuned, TunedEntry

__all__ = ["Tuned", "TunedEntry"]
