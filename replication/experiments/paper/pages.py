"""The pages of a folder of figures: the gallery, which shows each beside its claims, and the article."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jinja2

from replication.core import files
from replication.core.errors import InputError
from replication.experiments import citations, folders
from replication.experiments.paper import article
from replication.experiments.paper.paper_file import Paper
from replication.reports import evidence
from replication.reports.tables import markdown

GALLERY = ("README.md", "index.html")


def write(papers: Sequence[Paper], folder: Path) -> str | None:
    """Write the pages from a finished folder's own results. Return the reason if an article had to be left out."""
    manifest, claims = folders.read_folder(folder)
    if "notebooks" not in manifest:
        raise InputError(f"{folder} was not written by `replicate figures`. Run its study again to rewrite its page.")
    if unknown := manifest["notebooks"].keys() - {name for paper in papers for name in paper.experiments}:
        raise InputError(f"{folder} holds {min(unknown)}, which no paper lists now. Run `replicate figures` again.")
    contents, left_out = dict[str, bytes](), None
    manifest.pop("article", None)
    if source := next((paper.folder / paper.article for paper in papers if paper.article), None):
        try:
            contents = article.typeset(source, folder, article.further_folders(papers, folder), references(papers))
        except article.Lacking as lack:
            left_out = f"The article is left out, since this folder lacks {lack}. Make all the figures to get it."
        manifest["article"] = {"files": list(contents), "left_out": left_out}
    with TemporaryDirectory() as staging:
        for name, content in contents.items():
            Path(staging, name).write_bytes(content)
        publish(papers, manifest, claims, Path(staging), folder)
    return left_out


def publish(
    papers: Sequence[Paper], manifest: dict[str, Any], claims: Sequence[dict], staging: Path, folder: Path
) -> None:
    """Add the gallery to the staged files, and move them in beside the figures that the manifest lists."""
    entries, paper_of = references(papers), {name: paper for paper in papers for name in paper.experiments}
    figures = []
    for name, record in manifest["notebooks"].items():
        for figure in record["figures"]:
            beside = [claim for claim in claims if claim["figure"] == figure["name"]]
            keys = dict.fromkeys([paper_of[name].citation, *(key for claim in beside for key in claim["citations"])])
            bibtex = "\n".join(_entry(entries, key, paper_of[name]) for key in keys if key)
            figures.append(figure | {"claims": beside, "bibtex": bibtex})
    values = {
        "papers": [paper for paper in papers if manifest["notebooks"].keys() & paper.experiments],
        "manifest": manifest,
        "claims": claims,
        "evidence": evidence,
        "article": manifest.get("article", {"files": [], "left_out": None}),
        "further": [name for name, path in article.further_folders(papers, folder).items() if path.parent == folder],
        "figures": figures,
        "drawn": [figure["name"] for figure in figures],
        "warnings": list(dict.fromkeys(figure["warning"] for figure in figures if figure["warning"])),
        "project": entries[citations.PROJECT],
    }
    for page in GALLERY:
        is_html = page.endswith(".html")
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            trim_blocks=True,
            keep_trailing_newline=True,
            undefined=jinja2.StrictUndefined,
            autoescape=is_html,
            finalize=None if is_html else markdown,
        )
        files.write_text(staging / page, templates.get_template(f"{page}.jinja").render(values))
    kept = ["claims.json", *folders.files_of_figures(figure["name"] for figure in figures)]
    kept += folders.files_of_notebooks(manifest["notebooks"])
    folders.publish(staging, folder, manifest, kept)


def references(papers: Sequence[Paper]) -> dict[str, str]:
    """The BibTeX entries that the papers may cite, by key. Their own citations must be among them."""
    entries = citations.bibliography(*(path for paper in papers for path in paper.references))
    for paper in papers:
        if paper.citation:
            _entry(entries, paper.citation, paper)
    return entries


def _entry(entries: Mapping[str, str], key: str, paper: Paper) -> str:
    if key not in entries:
        raise InputError(f"There is no reference {key!r}. Add it to {paper.folder / 'references.bib'}.")
    return entries[key]
