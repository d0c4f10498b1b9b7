"""From specs to a tidy table, computing only the runs that are not stored."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, cast

import pandas as pd

from replication.core.errors import InputError
from replication.core.progress import track
from replication.datasets.downloads import cache
from replication.experiments.runs.executors import Executor, OnThisMachine
from replication.experiments.runs.specs import Result, Spec
from replication.experiments.runs.store import FURTHER_FILES, Store
from replication.experiments.runs.worker import FAILURE

TIME_LIMIT = 3600.0


@dataclass
class Runner:
    """Use it in a `with` statement, which ends its workers."""

    executor: Executor = field(default_factory=OnThisMachine)
    fresh: bool = False
    """Ignore what earlier commands stored."""
    time_limit: float = TIME_LIMIT
    """The seconds after which a run is stopped."""
    store: Store = field(default_factory=lambda: Store(cache() / "runs"))
    known: dict[tuple[str, Path], Result] = field(default_factory=dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.executor.close()

    def run(self, specs: Iterable[Spec], label: str, alone: bool = False) -> pd.DataFrame:
        """One row for each spec, in their order: its labels and its result, with an array in a cell for a curve.

        Runs whose times matter should be `alone`, which runs them one at a time. A task that fails is an error.
        """
        specs = list(specs)
        results = self.results(specs, label, alone, keep_failures=False)
        return pd.DataFrame([spec.labels | result for spec, result in zip(specs, results, strict=True)])

    def results(self, specs: list[Spec], label: str, alone: bool = False, keep_failures: bool = True) -> list[Result]:
        """The result of each spec. That of a task which raised, died or took too long has a status and a message."""
        for spec in specs:
            if not self.fresh and spec.identity not in self.known and (stored := self.store.get(spec)):
                self.known[spec.identity] = stored
        wanted = list({spec.identity: spec for spec in specs if spec.identity not in self.known}.values())
        if wanted:
            with closing(self.executor.map(wanted, self.time_limit, alone)) as finished:
                for position, result in track(finished, len(wanted), label):
                    further_files = cast(dict[str, str], result.pop(FURTHER_FILES, {}))
                    if FAILURE not in result:  # A failure is not stored, since its cause may lie outside the code.
                        self.store.put(wanted[position], result, further_files)
                    elif not keep_failures:
                        raise InputError(f"{result['message']}\n{result[FAILURE]}".strip())
                    self.known[wanted[position].identity] = result
        return [self.known[spec.identity] for spec in specs]


def timing_warning(runs: pd.DataFrame) -> str | None:
    """Why the times in these runs should not be pooled, if there is a reason."""
    reasons = []
    if len(machines := runs[["cpu", "threads"]].drop_duplicates()) > 1:
        reasons.append(f"they come from {len(machines)} kinds of hardware")
    if runs.competing.any():
        reasons.append(f"{runs.competing.sum()} of {len(runs)} runs competed with others for their machine")
    remedy = "For clean times use --fresh, without --jobs or --scheduler, on an idle machine."
    return f"Times are unreliable: {' and '.join(reasons)}. {remedy}" if reasons else None
