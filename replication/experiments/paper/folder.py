"""A folder of figures. A notebook works in a temporary folder, and its files are moved in once it has succeeded."""

import json
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from replication.core import files
from replication.core.errors import InputError, NotebookError
from replication.experiments import folders, provenance
from replication.experiments.paper import article, notebooks, pages
from replication.experiments.paper.options import Options
from replication.experiments.paper.paper_file import Paper, select
from replication.experiments.runs.worker_process import THREADS
from replication.experiments.tuning import Tuned


def make(papers: Sequence[Paper], selection: Sequence[str], options: Options, out: Path) -> None:
    """Run the selected experiments of the papers, and write their figures and verdicts to `out`."""
    selected = select(papers, selection)
    paths = {name: paper.notebook(name) for name, paper in selected.items()}
    if options.settings:
        Tuned.read(Path(options.settings))
    pages.references(papers)
    wanted = folders.files_of_figures(each for name, paper in selected.items() for each in paper.experiments[name])
    wanted += folders.files_of_notebooks(selected)
    wanted += article.FILES if any(paper.article for paper in papers) else ()
    folders.check(out, ["claims.json", *pages.GALLERY, *wanted], options.quick)

    heading: dict[str, Any] = {"command": options.command(selection), "options": options.recorded(papers, out)}
    heading |= provenance.environment() | {"threads": THREADS}
    earlier, earlier_claims = _earlier(out, heading["options"], list(selected) if selection else None)
    records, claims = earlier["notebooks"], {claim["id"]: claim for claim in earlier_claims}
    with TemporaryDirectory() as temporary, notebooks.kernel(replace(options, out=temporary)) as kernel:
        for number, (name, path) in enumerate(paths.items(), 1):
            print(f"[{number}/{len(paths)}] {name}", file=sys.stderr, flush=True)
            executed = notebooks.as_markdown(notebooks.execute(path, kernel), Path(temporary))
            files.write_text(Path(temporary, *folders.files_of_notebooks([name])), executed)
            record = _take_record(name, Path(temporary))
            claims |= {claim["id"]: claim for claim in record["claims"]}
            record["claims"] = [claim["id"] for claim in record["claims"]]
            records[name] = {"command": heading["command"], "commit": heading["commit"]} | record
            # Figures made with other options are replaced all at once, so that a folder never holds a mixture.
            if number == len(paths) or earlier["options"] == heading["options"]:
                # Ctrl-C reaches only the main thread, which waits here until the folder is whole again.
                with ThreadPoolExecutor(1) as uninterrupted:
                    uninterrupted.submit(_publish, papers, heading, records, claims, Path(temporary), out).result()


def _earlier(out: Path, options: object, selected: list[str] | None) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The manifest and the claims that the new figures join."""
    if not (out / folders.MANIFEST).exists() or folders.read_manifest(out).get("unfinished"):
        return {"options": options, "notebooks": {}}, []
    manifest, claims = folders.read_folder(out)
    if "notebooks" not in manifest:
        raise InputError(f"{out} holds the results of another command. Give another --out.")
    if manifest["options"] != options and selected and set(manifest["notebooks"]) - set(selected):
        raise InputError(f"{out} holds figures made with {manifest['options']}. Give another --out, or make them all.")
    return manifest, claims


def _take_record(name: str, staging: Path) -> dict[str, Any]:
    path = staging / f"{name}.record.json"
    if not path.exists():
        raise NotebookError(f'The notebook {name} saved no figure and judged no claim of an Experiment("{name}").')
    record = json.loads(path.read_bytes())
    path.unlink()
    return record


def _publish(
    papers: Sequence[Paper], heading: dict[str, Any], records: dict[str, Any], claims: dict, staging: Path, out: Path
) -> None:
    """A new figure outdates the article, so that is left out until `pages.write` makes the next one."""
    records = {name: records[name] for paper in papers for name in paper.experiments if name in records}
    judged = {claim_id for record in records.values() for claim_id in record["claims"]}
    in_order = [claims[claim_id] for paper in papers for claim_id in paper.claim_functions if claim_id in judged]
    grids = [grid for record in records.values() for grid in record["grids"]]
    seeds = sorted({seed for grid in grids if isinstance(grid.get("seed"), list) for seed in grid["seed"]})
    data: dict[str, dict[str, object]] = {}
    for record in records.values():
        for title, facts in record["data"].items():
            data.setdefault(title, {}).update(facts)
    files.write_json(staging / "claims.json", in_order)
    pages.publish(papers, heading | {"seeds": seeds, "data": data, "notebooks": records}, in_order, staging, out)
