"""`replicate tune`: run each paper's own search for settings, and keep its outcome."""

from collections.abc import Sequence
from pathlib import Path

from replication.core import files
from replication.core.errors import InputError
from replication.experiments.paper.experiment import Experiment, end_workers
from replication.experiments.paper.options import Options
from replication.experiments.paper.paper_file import FILE_NAME, Paper
from replication.experiments.tuning import Tuned


def tune(papers: Sequence[Paper], options: Options, out: Path | None) -> list[Path]:
    """Write the settings to `out`, or else to each paper's own file. Returns the files that were written."""
    options.sources(papers)
    targets = [(paper, out or paper.folder / paper.tuned) for paper in papers if paper.tuning]
    if not targets:
        raise InputError(f'There is nothing to tune. Name a function in {FILE_NAME}, as in tuning = "tuning.py:tune".')
    for _, path in targets:
        files.check_writable(path.parent)
        if path.exists():
            Tuned.read(path)
    for paper, path in targets:
        experiment = Experiment("tuning", paper.folder, options)
        try:
            tuned: Tuned = experiment.load(paper.tuning)(experiment)
        finally:
            end_workers()
        tuned.write(path)
    return list(dict.fromkeys(path for _, path in targets))
