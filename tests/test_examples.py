"""The manual's worked examples run without a warning, and give the figures that its text states."""

import re

import pytest

pytestmark = pytest.mark.filterwarnings("error::replication.ResultWarning")


@pytest.fixture
def example(root, data_file, tmp_path, monkeypatch):
    def run(heading, file=None):
        if file:
            monkeypatch.setenv("REPLICATION_DATA", str(data_file(file).parent))
        monkeypatch.chdir(tmp_path)
        opening, *sections = (root / "docs" / "examples.md").read_text("utf-8").split("\n## ")
        (section,) = (each for each in sections if each.startswith(f"{heading}\n"))
        exec("".join(re.findall(r"^```python\n(.*?)^```", f"{opening}\n{section}", re.S | re.M)), names := {})
        return names

    return run


def test_climate_regimes(example):
    found = example("Climate regimes", "china_cswd_rh.csv")
    repaired = found["repaired"]
    assert round(repaired.error) == 12 and repaired.error_of_means > 14
    assert found["true_error"] == pytest.approx(repaired.error, rel=0.1)
    assert found["regimes"].H.shape == (found["choice"].rank, 270)


def test_topics(example):
    found = example("Topics", "TDT2.mat")
    assert found["purity"] > 0.8 and found["mixture"].shape == (10, 3) and found["mixture"].sum(axis=0).all()


def test_unmixing(example):
    found = example("Unmixing", "Jasper_GT.mat")
    assert round(found["share_error"], 3) == 0.085 and found["degrees"] < 10


def test_gene_programmes(example):
    found = example("Gene programmes", "ALL_AML_data.txt")
    assert found["programmes"].recurrence.tolist() == [1, 1, 1] and found["misplaced"] <= 2
    assert len({names[counts.argmax()] for names, counts in found["kinds"]}) == 3


def test_source_apportionment(example):
    found = example("Source apportionment")
    assert found["fits"][4].loss_over_expected == pytest.approx(1, abs=0.1) and found["fits"][3].loss_over_expected > 10
    assert found["errors"][0] < found["errors"][1] / 2 and found["readings"].min() < 0


def test_notes(example):
    assert example("Notes", "piano_Mary.mat")["melody"] == list("EDCDE")
