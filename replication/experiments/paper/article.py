"""Typesetting the article of a folder of figures, as a PDF and as a web page.

The text is a Typst file that a paper.toml names. It imports `runs.typ`, and through that reads the results as data, so
that no text of the user's is ever taken for markup.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from replication.core import files
from replication.core.errors import InputError
from replication.experiments.folders import read_folder
from replication.experiments.paper.paper_file import Paper
from replication.experiments.verdicts import RELAPSE
from replication.reports import evidence

FILES = ("article.pdf", "article.html")
_LACKING = "The results lack "  # runs.typ stops with these words if the text needs something that was not run.


class Lacking(Exception):
    """The folder does not hold all that the article reports."""


def further_folders(papers: Sequence[Paper], folder: Path) -> dict[str, Path]:
    """Those of the papers' `further_results` that exist, by name. One inside `folder` is taken first."""
    found = {}
    for listed in (paper.folder / each for paper in papers for each in paper.further_results):
        for candidate in (listed, folder / listed.name):
            if (candidate / "manifest.json").is_file():
                found[listed.name] = candidate
    return found


def _results(folder: Path, copy: Path) -> dict[str, Any]:
    """What the text can know of one folder. Its figures and tables are copied to where Typst may read them."""
    manifest, claims = read_folder(folder)
    copy.mkdir(parents=True)
    for path in folder.iterdir():
        if path.suffix in (".pdf", ".png", ".csv") and path.name not in FILES and path.is_file():
            shutil.copyfile(path, copy / path.name)
    figures = [figure for record in manifest.get("notebooks", {}).values() for figure in record["figures"]]
    return {
        "files": sorted(path.name for path in copy.iterdir()),
        "manifest": {key: value for key, value in manifest.items() if key not in ("article", "files")},
        "figures": {figure["name"]: figure for figure in figures},
        "claims": {
            claim["id"]: claim
            | {"wording": evidence.verdict(claim), "summary": evidence.summary(claim)}
            | {"rows": [row._asdict() for row in evidence.rows(claim)]}
            for claim in claims
        },
    }


def typeset(source: Path, folder: Path, further: Mapping[str, Path], references: Mapping[str, str]) -> dict[str, bytes]:
    """The content of each of `FILES`. The same results give the same bytes."""
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        for path in (*source.parent.glob("*.typ"), source, Path(__file__).with_name("runs.typ")):
            shutil.copyfile(path, root / path.name)
        results = {
            "relapse": RELAPSE,
            "main": _results(folder, root / "main") | {"path": "main"},
            "further": {
                name: _results(path, root / "further" / name) | {"path": f"further/{name}"}
                for name, path in further.items()
            },
        }
        files.write_json(root / "results.json", results)
        files.write_text(root / "references.bib", "\n".join(references.values()))
        compiler = typst.Compiler(root / source.name, root=root)
        try:
            return {name: _compiled(compiler, name) for name in FILES}
        except typst.TypstError as error:
            _, lacks, what = error.message.partition(_LACKING)
            if lacks:
                raise Lacking(what.rstrip('"')) from error
            raise InputError(
                f"{source} cannot be typeset. Mend it, and run `replicate pages --dir {folder}`: the figures and "
                f"verdicts are kept. {error.diagnostic.replace(f'{root}/', '')}"
            ) from error


def _compiled(compiler: typst.Compiler, name: str) -> bytes:
    content = compiler.compile(format="pdf" if name.endswith(".pdf") else "html")
    assert isinstance(content, bytes)
    # Without a font for mathematics, a browser draws a combining tilde beside its letter and not above it.
    return content.replace("<mo>\u0303</mo>".encode(), b"<mo>~</mo>") if name.endswith(".html") else content
