"""Build the manual as a site: `python docs/site/build.py [FOLDER]`. It runs no study and needs no network.

The pages in docs/ and figures/ are plain Markdown whose links work in the repository. This script copies them, points
their links at the same things in the site, adds the pages that are made from the code, and calls Sphinx.
"""

import json
import posixpath
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote

import typer
from typer.testing import CliRunner

from replication.cli import app

ROOT = Path(__file__).resolve().parents[2]
DOCS, FIGURES = ROOT / "docs", ROOT / "figures"
# The four parts, each with its pages in order. A new page in docs/ must be listed here.
PARTS = {
    "getting-started": {"First steps": "command-line notation choosing"},
    "guides": {
        "Analyse your data": "data examples losses rank gaps scikit-learn cluster",
        "Solve a quadratic program": "qp qp-examples",
        "Test a new method": "own-solver terms",
    },
    "replications": {"Methods": "study performance"},
    "reference": {
        "Commands and files": "commands study-file datasets",
        "Inside": "algorithms qp-algorithms architecture CONTRIBUTING",
    },
}
FENCE = re.compile(r"(^`{3,}.*?^`{3,}$)", re.S | re.M)
LINK = re.compile(r"(!?)(\[(?:[^\[\]\\]|\\.)*\])\(([^)#:\s]+)(#[^)\s]*)?\)")


def public_names() -> dict[str, list[str]]:
    """The names in the table of each section of the reference's part on Python."""
    part = (DOCS / "reference.md").read_text("utf-8").split("\n## Python\n")[1].split("\n## ")[0]
    sections = re.findall(r"^### (.*?)\n(.*?)(?=^### |\Z)", part, re.S | re.M)
    return {title: re.findall(r"`([\w.]+)`", " ".join(re.findall(r"^\|[^|]*", text, re.M))) for title, text in sections}


def page_of(path: Path) -> str:
    """The name of the page that shows this file or folder of the repository."""
    if path.is_relative_to(FIGURES) and not path.name.endswith(".notebook.md"):
        path = (path if path.is_dir() else path.parent) / "index.md"
    name = path.relative_to(DOCS if path.parent == DOCS else ROOT).as_posix()
    return name.removesuffix(".md") if path.suffix == ".md" else f"{name}/source"


def contents(caption: str, pages: list[str], hidden: bool = True) -> str:
    options = [f":caption: {caption}"] * bool(caption) + [":hidden:"] * hidden + [":titlesonly:"]
    return "\n".join(["\n\n```{toctree}", *options, "", *(f"/{page}" for page in pages), "```\n"])


class Sources:
    """The folder that Sphinx reads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names = [name for names in public_names().values() for name in names]

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def add(self, path: Path, text: str, ending: str = "") -> str:
        """Add the Markdown as the page of this path, and return that page's name."""
        page, pieces = page_of(path), FENCE.split(text)
        for index in range(0, len(pieces), 2):
            linked = LINK.sub(lambda found: self.link(found, path, page), pieces[index])
            pieces[index] = re.sub(r"(?<!\[)`([\w.]+)`(?!\])", self.name, linked)
        self.write(f"{page}.md", "".join(pieces) + ending)
        return page

    def name(self, found: re.Match[str]) -> str:
        return f"{{py:obj}}`{found[1]} <replication.{found[1]}>`" if found[1] in self.names else found[0]

    def link(self, found: re.Match[str], origin: Path, page: str) -> str:
        is_picture, text, address, anchor = found.groups("")
        target = (origin.parent / unquote(address)).resolve()
        if not target.exists():
            sys.exit(f"{origin.relative_to(ROOT)} links to {address}, which does not exist.")
        name = target.relative_to(ROOT).as_posix()
        if is_picture:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(target, self.folder / name)
            return f"!{text}(/{quote(name)})"
        if target.is_relative_to(FIGURES) and target.is_file() and target.suffix != ".md":
            return f"{text}({posixpath.relpath(f'files/{quote(name)}', posixpath.dirname(page))}{anchor}){{.external}}"
        if target == ROOT / "README.md":
            return f"{text}(/index.md)"
        if target.suffix != ".md" and not target.is_relative_to(FIGURES):
            self.add_source(target)
        return f"{text}(/{page_of(target)}.md{anchor})"

    def add_source(self, path: Path) -> None:
        """Show a file of the repository, or each file of a folder."""
        text = f"---\norphan: true\nnosearch: true\n---\n# {path.relative_to(ROOT).as_posix()}\n"
        for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
            language = {".py": "python", ".toml": "toml"}.get(file.suffix, "text")
            text += f"\n## {file.name}\n\n`````{language}\n{file.read_text('utf-8', 'replace')}\n`````\n"
        self.write(f"{page_of(path)}.md", text)

    def add_gallery(self, folder: Path, manifest: dict) -> str:
        """A folder that `replicate figures` wrote, with its executed notebooks below it."""
        paths = [path for name in manifest["notebooks"] if (path := folder / f"{name}.notebook.md").exists()]
        notebooks = []
        for path in paths:
            text = path.read_text("utf-8")
            notebooks.append(self.add(path, text if text.startswith("# ") else f"# {path.stem}\n\n{text}"))
        _, opening, rest = (folder / "README.md").read_text("utf-8").split("\n\n", 2)
        title = opening.removeprefix("A replication of ").removesuffix(".").replace(", and of ", ", and ")
        if chosen := re.findall(r"--data \w+=(\S+)", manifest["command"]):
            title = f"{title}, with {' and '.join(chosen)}"
        listed = contents("Executed notebooks", notebooks, hidden=False) if notebooks else ""
        head, heading, tail = rest.partition("\n## ")
        return self.add(folder / "README.md", f"# {title[0].upper()}{title[1:]}\n\n{head}{listed}{heading}{tail}")

    def add_study(self, folder: Path, manifest: dict) -> str:
        """A folder that `replicate run` wrote, as one page with its tables."""
        text = f"# {manifest.get('study', {}).get('title') or folder.name}\n\nMade by `{manifest['command']}`. "
        if (folder / "index.html").exists():
            text += "[The full report](index.html) has every figure, table and notice. "
        text += "[The manifest](manifest.json) has the commit, the machine and the versions.\n"
        for name in ("summary.md", "table.md", "curves.png", "profile.png", "ranking.md"):
            if (path := folder / name).exists():
                text += f"\n![{path.stem}]({name})\n" if path.suffix == ".png" else f"\n{path.read_text('utf-8')}\n"
        for path in sorted(folder.glob("table-*.md")):
            _, budget, metric = path.stem.split("-", 2)
            text += f"\n## `{metric}` within the budget of {budget}\n\n{path.read_text('utf-8')}\n"
        return self.add(folder / "README.md", text)

    def add_results(self) -> dict[str, list[str]]:
        galleries, studies = [], []
        for folder in sorted(path.parent for path in FIGURES.rglob("manifest.json")):
            manifest = json.loads((folder / "manifest.json").read_bytes())
            if "notebooks" in manifest:
                galleries.append(self.add_gallery(folder, manifest))
            else:
                studies.append(self.add_study(folder, manifest))
        galleries.sort(key=lambda page: page not in ("figures/index", "figures/real-data/index"))
        return {"Papers": galleries, "Leaderboards and races": studies}

    def add_python(self) -> dict[str, list[str]]:
        """A page for each public name, from its docstring, under a page for each section of the list."""
        sections = []
        for title, names in public_names().items():
            for name in names:
                module, _, last = f"replication.{name}".rpartition(".")
                kind = "data" if last == "NAMES" else "class" if last[0].isupper() else "function"
                directive = f".. currentmodule:: {module}\n\n.. auto{kind}:: {last}\n" + "   :members:\n" * (
                    kind == "class"
                )
                self.write(f"python/{name}.rst", f"{name}\n{'=' * len(name)}\n\n{directive}")
            sections.append(f"python/{title.lower().replace(' ', '-')}")
            self.write(f"{sections[-1]}.md", f"# {title}{contents('', [f'python/{name}' for name in names], False)}")
        return {"Python": sections}

    def add_commands(self) -> None:
        """The output of `--help` for every command."""
        text, waiting = "# Commands\n\nThis is what `--help` prints.\n", [([], typer.main.get_command(app))]
        while waiting:
            words, command = waiting.pop(0)
            waiting[:0] = [([*words, name], each) for name, each in getattr(command, "commands", {}).items()]
            shown = CliRunner().invoke(app, [*words, "--help"], prog_name="replicate", terminal_width=88).output
            text += f"\n## {' '.join(['replicate', *words])}\n\n```text\n{shown}```\n"
        self.write("commands.md", text)


def gather(folder: Path) -> None:
    sources = Sources(folder)
    sources.add_commands()
    made = {"replications": sources.add_results(), "reference": sources.add_python()}
    endings = {"index": contents("", list(PARTS))}
    for part, groups in PARTS.items():
        pages = made.get(part, {}) | {caption: names.split() for caption, names in groups.items()}
        endings[part] = "".join(contents(caption, names) for caption, names in pages.items())
    for path in [*DOCS.glob("*.md"), ROOT / "CONTRIBUTING.md"]:
        sources.add(path, path.read_text("utf-8"), endings.get(path.stem, ""))


def main(out: Path) -> int:
    from sphinx.cmd.build import build_main

    with TemporaryDirectory() as temporary:
        gather(Path(temporary, "pages"))
        shutil.copytree(FIGURES, out / "files" / "figures", dirs_exist_ok=True)
        places = ["--conf-dir", Path(__file__).parent, "--doctree-dir", Path(temporary, "trees")]
        return build_main([*map(str, [*places, Path(temporary, "pages"), out]), "--fail-on-warning", "--quiet"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "build" / "site"))
