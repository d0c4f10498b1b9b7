"""BibTeX for the project, and for each method, loss, paper and data set that has a name."""

import os
from itertools import chain
from pathlib import Path

import replication
from replication.core import checks
from replication.core.errors import InputError
from replication.core.solvers import Traits, suggestion, traits
from replication.datasets import qp_problems
from replication.datasets.catalogue import CATALOGUE
from replication.experiments import bibtex
from replication.experiments.paper.paper_file import FILE_NAME, Paper
from replication.finite_sum.api import SOLVERS as SUM_SOLVERS
from replication.nmf.solvers import SOLVERS as NMF_SOLVERS
from replication.nmf.terms import TERMS
from replication.nqp.api import SOLVERS as QP_SOLVERS
from replication.peers import CLUSTERERS, NMF_PEERS, QP_PEERS

PROJECT = "replication"  # This is the key of the project's own entry.
FAMILIES = (NMF_SOLVERS, QP_SOLVERS, SUM_SOLVERS)
PEERS = NMF_PEERS | QP_PEERS | CLUSTERERS
PACKAGE = Path(replication.__file__).parent

Keys = dict[str, tuple[str, ...]]

# A solver declares its main source itself. These are the other works on which some of them rest.
FURTHER_SOURCES: Keys = {
    "auto": ("cichocki2009", "hsieh2011", "lawson1974", "more1991"),
    "hals": ("cichocki2009",),
    "mu": ("fevotte2011",),
    "eg": ("kivinen1997",),
    "sag": ("schmidt2017",),
    "saga": ("defazio2014",),
}
LOSSES: Keys = {
    "frobenius": ("lee2001",),
    **dict.fromkeys(("kl", "kullback-leibler"), ("lee2001", "fevotte2011")),
    **dict.fromkeys(("is", "itakura-saito"), ("fevotte2009", "fevotte2011")),
    "beta": ("fevotte2011",),
}
STARTS: Keys = {
    "random": (PROJECT,),
    **dict.fromkeys(("nndsvd", "nndsvda", "nndsvdar"), ("boutsidis2008",)),
    "unit": ("cai2011",),
    "spa": ("araujo2001", "gillis2014"),
}
METHODS: Keys = {
    "nnls": ("judice1994", "kim2011", "lawson1974"),
    "semi-nmf": ("ding2010",),
    "weights": ("paatero1994",),
    "consensus": ("brunet2004",),
    "choose-rank": ("owen2009", "brunet2004"),
    "performance-profile": ("dolan2002",),
}


def bibliography(*further_bib_files: str | os.PathLike[str]) -> dict[str, str]:
    """The entries of every references.bib in the package and of the further files, by key.

    Where a key is used twice the later file wins, so a user's entry replaces ours.
    """
    entries: dict[str, str] = {}
    for path in sorted(PACKAGE.rglob("references.bib")):
        entries |= bibtex.read(path)
    entries[PROJECT] = entries[PROJECT].replace("VERSION", replication.__version__)
    for file in further_bib_files:
        entries |= bibtex.read(Path(file))
    return entries


def entry(key: str) -> str:
    """The package's own entry with this key."""
    entries = bibliography()
    if key not in entries:
        raise InputError(f"There is no reference {key!r}. {suggestion(key, list(entries))}")
    return entries[key]


def keys_by_kind() -> dict[str, Keys]:
    """The keys to cite for each name, under its kind. What we made ourselves has the project's key."""
    solvers = {name: tuple(each.citation or PROJECT for each in _declared(name)) for name in chain(*FAMILIES)}
    folders = [path.parent for path in sorted(PACKAGE.glob(f"papers/*/{FILE_NAME}"))]
    data = {name: each.citations or (PROJECT,) for name, each in CATALOGUE.items()}
    return {
        "Solvers": {name: keys + FURTHER_SOURCES.get(name, ()) for name, keys in solvers.items()},
        # A peer's class knows the citation, so its library need not be installed.
        "Other libraries": {name: (peer.citation,) for name, peer in PEERS.items()},
        "Losses": LOSSES,
        "Terms": {name: (term.citation or PROJECT,) for name, term in TERMS.items()},
        "Starts": STARTS,
        "Other methods": METHODS,
        "Papers": {folder.name: _sources(Paper.read(folder)) for folder in folders},
        "Data sets": data | dict.fromkeys([*qp_problems.FAMILIES, *qp_problems.SPARSE_FAMILIES], (PROJECT,)),
    }


def for_names(*names: str) -> str:
    """The BibTeX for these names, with each entry once, after any caveats as comments.

    A name may stand for solvers of several problems.
    """
    kinds, keys, comments = keys_by_kind().values(), list[str](), list[str]()
    known, entries = dict.fromkeys(chain(*kinds)), bibliography()
    for given in names:
        if given.lower() in entries.keys() - known.keys():  # It is the key of one reference.
            keys.append(given.lower())
            continue
        name = checks.choice("The name", given.lower(), known)
        keys += [key for kind in kinds for key in kind.get(name, ())]
        comments += [f"% {each.caveat}\n" for each in _declared(name) if each.caveat]
    return "".join(comments) + "\n".join(entries[key] for key in dict.fromkeys(keys))


def _declared(name: str) -> list[Traits]:
    return [traits(family[name]()) for family in FAMILIES if name in family]


def _sources(paper: Paper) -> tuple[str, ...]:
    """The paper itself, and whatever else its own references.bib holds."""
    return tuple(dict.fromkeys([paper.citation, *chain(*map(bibtex.read, paper.references))]))
