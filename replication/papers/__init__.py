"""The papers that we replicate. Each is a folder here with a paper.toml."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from replication.experiments.folders import read_folder
from replication.experiments.paper.options import Options
from replication.experiments.paper.paper_file import Paper, discover


def find(folder: str | None = None) -> list[Paper]:
    """The paper in this folder, or else all of ours that are not `on_request`."""
    return [Paper.read(Path(folder))] if folder else discover(Path(__file__).parent)


def recompute(folder: Path, selection: Sequence[str], out: Path, jobs: int = 1, scheduler: str | None = None) -> None:
    """Run the experiments of a folder of figures again, with its recorded options, and write them to `out`.

    An empty selection stands for all that the folder holds. Stored runs are ignored, and the folder is not changed.
    """
    # A stored run's key covers every import statement above its task. With one here, a change of style would void it.
    make = import_module("replication.experiments.paper.folder").make
    manifest, _ = read_folder(folder)
    options = replace(Options.from_recorded(manifest["options"], folder), fresh=True, jobs=jobs, scheduler=scheduler)
    make(find(options.paper), selection or list(manifest["notebooks"]), options, out)
