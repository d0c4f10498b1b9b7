"""The published digits come out of today's code."""

import pandas as pd
import pytest

from replication import datasets
from replication.experiments.published import as_printed
from replication.papers.cai2011.example import printed_nmi
from replication.papers.gaujoux2010.tasks import fit, uniform_numbers_of_r


def published(root, paper):
    return pd.read_csv(root / "replication" / "papers" / paper / "published.csv", dtype={"published": str})


def test_the_random_numbers_are_those_of_r():
    """R prints 0.2655087 0.3721239 0.5728534 for set.seed(1); runif(3)."""
    assert uniform_numbers_of_r(1, 3) == pytest.approx([0.2655087, 0.3721239, 0.5728534], abs=5e-8)


def test_the_vignette(root, data_file, monkeypatch):
    monkeypatch.setenv("REPLICATION_DATA", str(data_file("ALL_AML_data.txt").parent))
    for (method, iterations), rows in published(root, "gaujoux2010").groupby(["method", "iterations"]):
        run = fit(datasets.load("all-aml"), method, iterations)
        assert [as_printed(run[row.measure], row.published) for row in rows.itertuples()] == list(rows.published)


@pytest.mark.filterwarnings("ignore:The objective has no minimum")
def test_the_seeded_example_of_gnmf(root, data_file, monkeypatch):
    monkeypatch.setenv("REPLICATION_DATA", str(data_file("COIL20.mat").parent))
    (printed,) = (
        published(root, "cai2011")
        .query("source == 'seeded example' and data == 'coil20' and method == 'GNMF'")
        .published
    )
    assert as_printed(printed_nmi(datasets.load("coil20"), "GNMF")["ours"], printed) == printed
