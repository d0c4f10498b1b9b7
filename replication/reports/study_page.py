"""One HTML page for a whole study. It needs no network and runs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from replication.reports import evidence
from replication.reports.paper_tables import Table


@dataclass(frozen=True)
class Picture:
    """A figure whose files are `name` with the suffixes .png and .pdf, and .csv if it has a table."""

    name: str
    title: str
    caption: str
    wide: bool = False
    has_table: bool = True


@dataclass(frozen=True)
class Section:
    """Tables or pictures, with notes and links to their files. One with a `folded_title` is closed at first."""

    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    notes: Sequence[str] = ()
    files: Sequence[str] = ()
    folded_title: str = ""


@dataclass(frozen=True)
class StudyPage:
    title: str
    notices: Sequence[str]
    files: Sequence[str]
    claims: Sequence[Mapping[str, object]]
    chapters: Mapping[str, Sequence[Section]]
    """The sections under each heading."""
    bibtex: str

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
        )
        return templates.get_template("study_page.html.jinja").render(page=self, evidence=evidence) + "\n"
