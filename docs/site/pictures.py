"""Draw the manual's pictures again: `python docs/site/pictures.py [PAGE ...]`, as in `pictures.py rank gaps`.

A page's own code draws its pictures. The worked examples download their data, unless REPLICATION_DATA holds it.
"""

import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
PAGES = ("getting-started", "examples", "rank", "gaps", "qp-examples", "terms")


def held_out_blocks() -> Figure:
    """The one diagram, which shows what `choose_rank` hides."""
    figure = Figure(figsize=(6, 2.4), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 5), ylim=(0, 5), xticks=[], yticks=[], xlabel="Columns of V", ylabel="Rows of V")
    for corner, width, height, colour, text in [
        ((0, 0), 4, 5, "#DDE8F3", "W is fitted to these columns"),
        ((4, 1), 1, 4, "#9CC3E4", "These rows\ngive H"),
        ((4, 0), 1, 1, "#F2B470", "Predicted"),
    ]:
        block = axes.add_patch(Rectangle(corner, width, height, facecolor=colour, edgecolor="black"))
        axes.text(*block.get_center(), text, ha="center", va="center")
    return figure


def draw(page: str) -> None:
    text = (DOCS / f"{page}.md").read_text("utf-8")
    with TemporaryDirectory() as folder, chdir(folder):
        exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.S | re.M)), {"__name__": __name__})
        held_out_blocks().savefig("held-out.png")
        for name in re.findall(r"\]\(pictures/(.*?)\)", text):
            with Image.open(name) as picture:
                picture.convert("RGB").quantize(256).save(DOCS / "pictures" / name, optimize=True)


if __name__ == "__main__":
    matplotlib.rcParams.update({"savefig.dpi": 130, "savefig.bbox": "tight"})
    for page in sys.argv[1:] or PAGES:
        draw(page)
