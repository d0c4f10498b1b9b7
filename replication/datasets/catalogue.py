"""The named data sets."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from replication.core.errors import InputError
from replication.core.solvers import build, split_settings
from replication.datasets import cswd, faces, readers, standard, synthetic
from replication.datasets.dataset import Dataset
from replication.datasets.planted_problems import planted


@dataclass(frozen=True)
class Entry:
    """How a named data set is made, and what can be said of it before it is downloaded."""

    make: Callable[..., Dataset]
    description: str
    terms: str
    citations: tuple[str, ...] = ()


def _terms_of(repository: str, terms: str) -> str:
    return f"{terms}, as the repository {repository} states; the first owner's terms may differ"


_OURS = "BSD-3-Clause, as the rest of this project"
_FACES = "Give credit to AT&T Laboratories Cambridge"
_NMF_BOOK = _terms_of("vleplat/nmfbook", "CC0")

CATALOGUE = {
    "orl": Entry(faces.orl, "embedded: the ORL faces, resized to 64×64; 4096×400", _FACES, ("samaria1994",)),
    "olivetti": Entry(
        faces.olivetti, "download: the usual 64×64 crop of the same photographs; 4096×400", _FACES, ("samaria1994",)
    ),
    "humidity-synthetic": Entry(
        synthetic.humidity, "generated: synthetic ten-year mean daily humidity; 365×661", _OURS
    ),
    "china-cswd": Entry(
        cswd.china_cswd,
        "download: a typical year of daily humidity at Chinese stations; 365×270",
        "No licence is stated",
        ("cswd2005",),
    ),
    "cbcl": Entry(standard.cbcl, "download: the MIT CBCL faces, of 19×19 pixels; 361×2429", _NMF_BOOK, ("lee1999",)),
    "swimmer": Entry(
        standard.swimmer, "download: synthetic binary images of a stick figure; 220×256", _NMF_BOOK, ("donoho2004",)
    ),
    "piano": Entry(
        standard.piano, "download: the magnitude spectrogram of a piano tune; 129×586", _NMF_BOOK, ("leplat2020",)
    ),
    "tdt2": Entry(
        standard.tdt2,
        "download: sparse word counts of news stories, in 30 classes; 36771×9394",
        _terms_of("hiroyuki-kasai/NMFLibrary", "Non-commercial research only"),
        ("cieri1999",),
    ),
    "all-aml": Entry(
        standard.all_aml,
        "download: gene expression in leukaemia, in 3 classes; 5000×38",
        _terms_of("mims-harvard/nimfa", "BSD"),
        ("golub1999", "brunet2004"),
    ),
    "jasper": Entry(
        standard.jasper,
        "download: the Jasper Ridge hyperspectral image, with 4 true spectra; 198×10000",
        _terms_of("gaetanosettembre/data_unmixing", "Research and education only"),
        ("zhu2017",),
    ),
    "coil20": Entry(
        standard.coil20,
        "download: 20 objects, each seen from 72 angles, of 32×32 pixels; 1024×1440",
        _terms_of("jundongl/scikit-feature", "GPL-2"),
        ("nene1996",),
    ),
    "pie": Entry(
        standard.pie,
        "download: the faces of 68 people under 42 lightings, of 32×32 pixels; 1024×2856",
        _terms_of("hiroyuki-kasai/NMFLibrary", "Non-commercial research only"),
        ("sim2003",),
    ),
    "planted": Entry(
        partial(planted, rows=200, columns=500, rank=10),
        "generated: synthetic, from known factors; set as in planted:rows=200,columns=500,rank=10,noise=0.1",
        _OURS,
    ),
}
NAMES = {name: entry.description for name, entry in CATALOGUE.items()}
"""The name of each data set that `load` knows, with a line that describes it."""


def load(source: str | os.PathLike[str], **options: Any) -> Dataset:
    """Load a named data set, a matrix file, or a folder of 10x files, images, EPW files or CMA files.

    A download happens only when its name is asked for. The folder named by the environment variable `REPLICATION_DATA`
    is looked in first.

    Parameters
    ----------
    source : str or path-like
        A name from `NAMES`, or a path. The settings of `planted` may follow its name, as in
        "planted:rows=200,columns=500,rank=10,noise=0.1". Options may follow a path, as in
        "counts.tsv:drop=Length,header=true".
    **options
        How to read a file, as listed below. A format ignores the options that do not apply to it.

    Returns
    -------
    Dataset
        The `matrix`, with samples as columns, its labels, its `credit`, and `notes` on how it was read.

    Other Parameters
    ----------------
    header, index : bool, optional
        Whether the first row of a table holds labels, and whether its first column does. By default the table decides.
    decimal : {".", ","}, optional
        The decimal mark of a table. By default the table decides.
    encoding : str, default "utf-8-sig"
        The encoding of a text file.
    sheet : str, optional
        The sheet of a workbook, by its name or number. By default it is the only one with numbers.
    variable : str, optional
        The array to take from a file of several.
    drop : str or list of str, default ()
        The columns, or else the rows, to leave out, by their labels. A column may also be given by its number from 1.
    row_names, column_names : str or path-like, optional
        A file with a name on each line, or a variable of the matrix's own file that holds the names.
    missing : bool, default False
        Whether to allow empty cells, which become NaN.
    transpose : bool, default False
        Whether the file has samples as rows. The other options apply before it is transposed.

    Raises
    ------
    InputError
        If the source does not exist or is damaged, has more than 10⁹ rows or columns, or would not fit in memory. Also
        if a table could be read in two ways. The message then names the option that settles it.

    Examples
    --------
    >>> from replication import datasets
    >>> datasets.load("planted:rows=4,columns=6,rank=2").matrix.shape
    (4, 6)

    This reads a table with labels:

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "counts.csv")
    ...     with path.open("w") as file:
    ...         for line in ("word,May,June", "rain,3,1", "wind,0,2"):
    ...             print(line, file=file)
    ...     data = datasets.load(path)
    >>> data.matrix.tolist(), data.row_labels
    ([[3.0, 1.0], [0.0, 2.0]], ('rain', 'wind'))
    """
    return load_together([source], [options])[0]


def load_alone(source: str, **options: Any) -> Dataset:
    """Load a further file of a command, to which the command's reading options such as --header do not apply.

    If a refusal recommends such an option, it also says how to write the option after this file's path.
    """
    try:
        return load(source, missing=None, **options)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(
            f"{error} For this file, options follow its path, as in FILE:header=true,drop=NAME."
        ) from error


def load_together(sources: Sequence[str | os.PathLike[str]], options: Sequence[dict[str, Any]]) -> list[Dataset]:
    """Each source with its own options. A name to drop need only be in one of them."""
    loaded, wanted = [], list[str]()
    for source, given in zip(sources, options, strict=True):
        name, settings = split_source(source)
        if is_named(source):
            entry = CATALOGUE[name.lower()]
            data = replace(build(entry.make, settings, name), terms=entry.terms, citations=entry.citations)
            loaded.append(readers.finished(data, readers.checked(given)))
        elif os.path.exists(name):
            loaded.append(readers.read(Path(name), **(given := given | settings)))
        else:
            raise InputError(f"{name} is neither a file nor a named data set. The names are: {', '.join(NAMES)}.")
        wanted += readers.checked(given).drop
    readers.names.check_dropped(wanted, *loaded)
    return loaded


def split_source(source: str | os.PathLike[str]) -> tuple[str, dict[str, object]]:
    """The name or the path, and any settings that follow it."""
    return (str(source), {}) if os.path.exists(source) else split_settings(str(source))


def is_named(source: str | os.PathLike[str]) -> bool:
    """Tell whether `load` takes a source for a named data set, rather than for a path.

    Parameters
    ----------
    source : str or path-like
        A name, with or without settings, or a path.

    Returns
    -------
    bool
        True if it is a string that names an entry of `NAMES`, in any letter case.

    Examples
    --------
    >>> from replication import datasets
    >>> datasets.is_named("planted:rank=3"), datasets.is_named("counts.csv")
    (True, False)
    """
    return isinstance(source, str) and split_settings(source)[0].lower() in CATALOGUE
