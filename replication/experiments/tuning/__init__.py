"""The one tuner, which studies and papers share. State a `Search`, `finish` it, and keep its `entry`."""

from replication.experiments.tuning.ladders import ladder
from replication.experiments.tuning.records import Tuned, TunedEntry, entry
from replication.experiments.tuning.rounds import finish
from replication.experiments.tuning.search import Condition, Search, Settings

__all__ = ["Condition", "Search", "Settings", "Tuned", "TunedEntry", "entry", "finish", "ladder"]
