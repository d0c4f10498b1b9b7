"""The papers whose data must be downloaded, and their committed folders."""

import json

import pytest

from replication import papers
from replication.experiments.paper.options import Options

NAMES = ["kasai2018", "ang2019", "brunet2004", "cai2011", "gaujoux2010"]


def test_they_stay_out_of_the_offline_figures():
    assert not {paper.folder.name for paper in papers.find()} & set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_folder_is_a_full_run_that_leads_back_to_its_paper(name, root, replicate):
    folder = root / "figures" / name
    options = Options.from_recorded(json.loads((folder / "manifest.json").read_bytes())["options"], folder)
    (paper,) = papers.find(options.paper)
    assert paper.folder == (root / "replication" / "papers" / name).resolve() and not options.quick
    assert all((folder / f"{figure}.{kind}").exists() for figure in paper.figures for kind in ("pdf", "png", "csv"))
    assert [claim["id"] for claim in json.loads((folder / "claims.json").read_bytes())] == [*paper.claim_functions]
    assert replicate("claims", "--dir", folder).code == 0
