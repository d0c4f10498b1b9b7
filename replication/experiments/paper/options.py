"""What `replicate figures` tells the notebooks."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from replication.core import checks, files
from replication.core.errors import InputError
from replication.core.solvers import suggestion
from replication.experiments.paper.paper_file import FILE_NAME, RESERVED_ROLES, Paper

VARIABLE = "REPLICATION_OPTIONS"
Recorded = dict[str, str | bool | None]


@dataclass(frozen=True)
class Options:
    data: dict[str, str] = field(default_factory=dict)
    """The name or path of the data for a role, in place of the paper's default."""
    quick: bool = False
    settings: str | None = None
    """A file from `replicate tune`, which is consulted before the paper's own."""
    fresh: bool = False
    jobs: int = 1
    scheduler: str | None = None
    paper: str | None = None
    """The folder of a paper outside the package."""
    time_limit: float | None = None
    no_titles: bool = False
    out: str = "results/notebooks"

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            checks.number("--time-limit", self.time_limit, 0, above=True)

    @classmethod
    def from_environment(cls) -> "Options":
        return cls(**json.loads(os.environ.get(VARIABLE, "{}")))

    def as_environment(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(asdict(self))}

    def sources(self, papers: Sequence[Paper]) -> dict[str, str]:
        """The name or path of the data for each role of these papers."""
        defaults = {role: source for paper in papers for role, source in paper.default_data.items()}
        for role in self.data:
            if role not in defaults:
                raise InputError(f"In {FILE_NAME} no data plays the role {role!r}. {suggestion(role, [*defaults])}")
        return defaults | self.data

    def recorded(self, papers: Sequence[Paper], folder: Path) -> Recorded:
        """The options that the numbers depend on, for the manifest in `folder`.

        A paper's path is relative to that folder, so that the two can be moved together.
        """
        recorded: Recorded = {**self.sources(papers), "quick": self.quick, "settings": self.settings}
        if self.paper:
            recorded["paper"] = files.relative(self.paper, folder)
        return recorded | ({"--no-titles": True} if self.no_titles else {})

    @classmethod
    def from_recorded(cls, recorded: Recorded, folder: Path) -> "Options":
        data = {role: str(source) for role, source in recorded.items() if role not in RESERVED_ROLES}
        settings = str(recorded["settings"]) if recorded["settings"] else None
        paper = str(folder.resolve() / str(recorded["paper"])) if "paper" in recorded else None
        return cls(data, bool(recorded["quick"]), settings, paper=paper, no_titles="--no-titles" in recorded)

    def command(self, names: Sequence[str]) -> str:
        """The command line that gives these options."""
        words, default = ["replicate", "figures", *names], asdict(Options())
        for role, source in self.data.items():
            words += ["--data", f"{role}={source}"]
        for name, value in asdict(self).items():
            if name not in ("data", "out") and value != default[name]:
                flag = f"--{name.replace('_', '-')}"
                words += [flag] if value is True else [flag, str(value)]
        return shlex.join(words)
