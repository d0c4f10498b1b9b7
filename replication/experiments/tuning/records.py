"""tuned.json: the outcome of the searches of a study, or of `replicate tune`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from replication.core import files
from replication.core.errors import InputError
from replication.experiments.runs.specs import described
from replication.experiments.toml_files import from_json, to_json
from replication.experiments.tuning.search import Search

VERSION = 3  # The entries of earlier versions lack some of the optional keys, and are read as they are.


class TunedEntry(TypedDict):
    """The best settings of one solver on one matrix at one rank. `data` is for the reader; `sha256` identifies it."""

    data: str
    sha256: str
    rank: int | None
    solver: str
    settings: dict[str, Any]
    error: float | None
    """The best trial's mean value of the `measure`, or None if every trial failed."""
    measure: NotRequired[str]
    trials: NotRequired[int]
    settled: NotRequired[bool]
    tried: NotRequired[list[dict[str, Any]]]
    """The `settings` and the `error` of each trial, in their order."""
    budget: NotRequired[str]
    epochs: NotRequired[int]
    rise: NotRequired[float]
    """The largest share by which a run with these settings rose above its own best error."""
    failed: NotRequired[float]
    """The share of the runs with these settings that failed."""
    lowest_error: NotRequired[float | None]
    """The error of the best trial, whether or not it met the search's condition. It is below `error` if it did not."""


def entry(search: Search, data: str, sha256: str, rank: int | None, solver: str, **fixed: object) -> TunedEntry:
    """What is kept of a finished search. The `fixed` settings are written beside the tuned ones."""

    def error(score: float) -> float | None:
        return float(f"{search.value_of(score):.8g}") if np.isfinite(score) else None

    trials = search.trials.values()
    found = TunedEntry(
        data=data,
        sha256=sha256,
        rank=rank,
        solver=solver,
        settings=fixed | search.best.settings,
        error=error(search.best.score),
        measure=search.measure.column,
        trials=len(trials),
        settled=search.settled,
        tried=[{"settings": trial.settings, "error": error(trial.score)} for trial in trials],
    )
    if search.condition and search.best.excess is not None:
        found[search.condition.key] = round(min(search.best.excess, 1e6), 6)  # JSON has no infinity.
        found["lowest_error"] = error(min(trial.score for trial in trials))
    return found


def _from_first_study_format(search: dict[str, Any]) -> TunedEntry:
    """Release 0.2.0 gave a study's searches a form of their own."""
    best = next((trial["error"] for trial in search["trials"] if trial["settings"] == search["settings"]), None)
    return TunedEntry(
        data=search["problem"],
        sha256=" ".join(search["sha256"]),
        rank=None,
        solver=search["label"],
        settings=search["settings"],
        error=best,
        trials=len(search["trials"]),
        tried=search["trials"],
        budget=search["budget"],
    )


@dataclass(frozen=True)
class Tuned:
    entries: list[TunedEntry]
    method: dict[str, object] = field(default_factory=dict)
    """Facts about the search, such as its seeds and ranges, which are written above the entries."""

    @classmethod
    def read(cls, path: Path) -> "Tuned":
        try:
            content: Any = from_json(json.loads(path.read_bytes()))
            if content["version"] <= VERSION:
                searches = map(_from_first_study_format, content["searches"]) if "searches" in content else None
                entries = list(searches or content["entries"])
                for each in entries:
                    if missing := sorted(TunedEntry.__required_keys__ - set(each)):
                        raise ValueError(f"an entry lacks {missing[0]!r}")
                return cls(entries)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not a file of tuned settings ({error}). `replicate tune` writes one."
            ) from error
        raise InputError(f"{path} has version {content['version']}, which is newer than this release. Upgrade it.")

    def matching(self, sha256: str, rank: int) -> list[TunedEntry]:
        """The entries for the matrix with this content, whatever it is called."""
        return [entry for entry in self.entries if (entry["sha256"], entry["rank"]) == (sha256, rank)]

    def write(self, path: Path) -> None:
        """Add the entries to a file. Those that it holds for other matrices, ranks or solvers are kept."""
        replaced = {(entry["sha256"], entry["rank"], entry["solver"]) for entry in self.entries}
        earlier = Tuned.read(path).entries if path.exists() else []
        kept = [entry for entry in earlier if (entry["sha256"], entry["rank"], entry["solver"]) not in replaced]
        entries = sorted(kept + self.entries, key=lambda entry: entry["data"])
        files.write_json(path, {"version": VERSION, **self.method, "entries": to_json(described(entries))})
