"""The look that all figures share, and their files."""

import io
import sys
import textwrap
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cache, reduce, wraps
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from replication.core import files

WIDTH = 7.2  # This is a journal's text width, in inches.
COLUMN_WIDTH = 3.4  # This is the width of one of its two columns.
DOTS_PER_INCH = 200
MARGIN = 0.06  # A saved figure has so many inches of white around it.
# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#777777",
)  # fmt: skip
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY, BLACK)
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "PingFang SC", "Microsoft YaHei")

Dash = str | tuple[float, tuple[float, ...]]
DASH_DOT_DOT: Dash = (0, (4, 1, 1, 1, 1, 1))
Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Look(NamedTuple):
    """How one series is drawn, in matplotlib's terms. The dash "none" draws the markers alone."""

    colour: str
    marker: str
    dash: Dash


Looks = Mapping[Hashable, Look]

_registered_looks: dict[str, Look] = {}
_column_labels = {
    "error": "Relative error",
    "seconds": "Time (s)",
    "passes": "Gradient evaluations / N",
    "objective": "F",
    "gap": "Relative gap to the optimum",
    "rank": "K",
    "floor": "Lower bound",
    "seconds_factor": "Time over the quickest solver's",
    "seconds_share": "Share of problems solved",
}


def register_looks(looks: Mapping[str, tuple[str, str, Dash]]) -> None:
    """Give each series the same colour, marker and dash in every later figure.

    Parameters
    ----------
    looks : mapping of str to tuple
        The (colour, marker, dash) of each series, in matplotlib's terms. A name matches in any letter case. The dash
        "none" draws the markers alone.

    Examples
    --------
    >>> from replication import reports
    >>> reports.register_looks({"My solver": ("#0072B2", "o", "--")})
    """
    _registered_looks.update({name.lower(): Look(*look) for name, look in looks.items()})


def register_labels(labels: Mapping[str, str]) -> None:
    """Say what the columns of a table are called on the axes and in the legends of every later figure.

    Parameters
    ----------
    labels : mapping of str to str
        The label of each column. A column without one is shown by its name, with a capital.

    Examples
    --------
    >>> from replication import reports
    >>> reports.register_labels({"memory_used": "Memory (MB)"})
    """
    _column_labels.update(labels)


def label_of(column: str) -> str:
    return _column_labels.get(column, column.capitalize())


def looks(names: Iterable[Hashable]) -> dict[Hashable, Look]:
    """The registered look of each name. The other names get colours that the registered ones leave free."""
    registered = {name: _registered_looks.get(str(name).lower()) for name in names}
    taken = {look.colour for look in registered.values() if look}
    free = [colour for colour in _COLOURS if colour not in taken] or _COLOURS
    spare = map(Look, cycle(free), cycle("X<>ph"), cycle(["-", "--", "-.", ":"]))
    return {name: look or next(spare) for name, look in registered.items()}


def distinct_looks(names: Iterable[Hashable]) -> dict[Hashable, Look]:
    """A look for each name, by its position. Up to 40 names, two of one colour differ in both marker and dash."""
    dashes: list[Dash] = ["-", "--", ":", "-.", DASH_DOT_DOT]
    return dict(zip(names, map(Look, cycle(_COLOURS), cycle("os^DvPX*<>p"), cycle(dashes)), strict=False))


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


@cache
def _settings() -> dict[Any, object]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)],
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "grid.color": "#e8e8e8",
        "axes.axisbelow": True,
        "lines.markersize": 3.8,
        "legend.frameon": False,
        "legend.handlelength": 3,
        "figure.constrained_layout.use": True,
        "pdf.fonttype": 42,
    }


def _fonts_for(text: str) -> tuple[list[str], str]:
    """Installed fonts for the letters of this text that the usual ones lack, and the letters that no font has."""
    manager, families = font_manager.fontManager, list(cast(list[str], _settings()["font.family"]))

    def lacking(letters: str, path: str) -> str:
        return "".join(letter for letter in letters if not font_manager.get_font(path).get_char_index(ord(letter)))

    letters = reduce(lacking, map(manager.findfont, families), "".join(filter(str.isprintable, dict.fromkeys(text))))
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist} if letters else ():
        with suppress(RuntimeError, OSError):  # matplotlib's list of fonts misses those installed after it was made.
            manager.addfont(path)
    for font in sorted(manager.ttflist, key=lambda font: font.name):
        is_usable = font.style == "normal" and not font.name.startswith(("Last Resort", ".Last"))  # Those draw boxes.
        if letters and is_usable and (rest := lacking(letters, font.fname)) != letters:
            families, letters = [*families, font.name], rest
    return families, letters


def undrawable(text: str) -> str:
    """The letters of this text that no installed font has."""
    return _fonts_for(text)[1]


def styled(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make a function draw in the shared style, whatever the user's own matplotlib settings are."""

    @wraps(function)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Returned:
        with matplotlib.style.context(["default", _settings()]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # No installed font has that letter.
            return function(*arguments, **options)

    return call


@styled
def save(figure: Figure, stem: Path, title: str = "", note: str = "") -> None:
    """Write a figure as a PDF and a PNG. The same figure always gives the same bytes.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure. The title and the note are added to it, and its layout is then fixed.
    stem : pathlib.Path
        The path of both files, without a suffix. Its folder is made if it does not exist.
    title : str, default ""
        A title to put above the figure.
    note : str, default ""
        A note in small print to put below it.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from replication import reports
    >>> with TemporaryDirectory() as folder:
    ...     reports.save(reports.top_rows([[4], [3]]), Path(folder, "topics"), title="One topic")
    ...     sorted(path.name for path in Path(folder).iterdir())
    ['topics.pdf', 'topics.png']
    """
    share, texts = figure.get_figwidth() / WIDTH, figure.findobj(Text)
    families, lacking = _fonts_for("".join([title, note, *(text.get_text() for text in texts)]))
    matplotlib.rcParams["font.family"] = families  # `styled` restores this.
    for text in texts:
        if not text.get_text().isascii():
            text.set_fontfamily(families)
    if lacking:
        notice = "Some letters show as boxes, since no installed font has them. Install one, such as Noto Sans CJK."
        print(f"{stem.name}: {notice} They include {lacking[:10]}.", file=sys.stderr)
    if title:
        figure.suptitle(plain(textwrap.fill(title, int(90 * share))), fontsize=10, x=0.01, ha="left")
    footer = figure.text(0.01, 0, plain(textwrap.fill(note, int(135 * share))), fontsize=6.5, color="#444444", va="top")
    footer.set_in_layout(False)
    figure.draw_without_rendering()
    # The layout is computed once. With any engine, even "none", each file would be drawn twice.
    matplotlib.rcParams["figure.constrained_layout.use"] = False  # `styled` restores this.
    figure.set_layout_engine(None)
    for legend in figure.legends:  # Otherwise it would follow the edge of the saved area, on to the footer.
        legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    footer.set_in_layout(True)
    box = figure.get_tightbbox().padded(MARGIN)
    with files.atomic(stem.with_name(f"{stem.name}.pdf")) as temporary:
        figure.savefig(temporary, bbox_inches=box, metadata={"CreationDate": None})
    pixels = io.BytesIO()
    figure.savefig(pixels, format="tiff", bbox_inches=box, dpi=DOTS_PER_INCH)
    picture = Image.open(pixels).convert("RGB")
    if not any(ax.images for ax in figure.axes):  # Lines and text need few colours, and the file is far smaller.
        picture = picture.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    with files.atomic(stem.with_name(f"{stem.name}.png")) as temporary:
        picture.save(temporary, "png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))
