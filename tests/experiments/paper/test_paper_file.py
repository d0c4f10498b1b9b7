import pytest

from replication import InputError
from replication.experiments.paper import pages
from replication.experiments.paper.paper_file import Paper, discover, select


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("citation =", "citaton =", "Did you mean 'citation'"),
        ("seeds = 5", 'seeds = "five"', "`seeds`.*'five'"),
        ("seeds = 5", "seeds = 0", "from 1 to"),
        ("seeds = 5", "seeds =", "not valid TOML"),
        ("seeds = 5", 'tuning = "tuning.py:tune"', "needs a file for its outcome"),
        ("title =", "note =", "`title`.*needed"),
        ('["errors"]', '"errors"', "`experiments.roots`.*list"),
        ('["errors"]', '["../errors"]', "cannot name a file"),
        ('["errors"]', '["totals"]', "Two figures are called totals"),
        ("sums =", "products =", "there is no products.py"),
        ('"claims.py"', '"rules.py"', "rules.py, which is not a file"),
        ('"heron"', '"hero"', "no reference 'hero'"),
        ("source =", "file =", "`data.numbers.file`.*source"),
        ('.csv" }', '.csv", dens = true }', "Did you mean 'dense'"),
        ("numbers =", "quick =", "name of an option"),
        ('"o", "-"', '"o"', "a colour, a marker and a dash"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(toy, rewrite, old, new, message):
    rewrite(toy / "paper.toml", old, new)
    with pytest.raises(InputError, match=message):
        paper = Paper.read(toy)
        pages.references([paper])
        for name in select([paper], []):
            paper.notebook(name)


def test_a_folder_without_a_paper_is_refused(tmp_path):
    with pytest.raises(InputError, match="Give the folder of a paper"):
        Paper.read(tmp_path)


def test_a_paper_is_discovered_and_its_experiments_are_selected_by_name_or_figure(toy):
    (paper,) = discover(toy.parent)
    assert list(select([paper], [])) == list(select([paper], ["totals", "roots"])) == ["roots", "sums"]
    assert select([paper], ["totals"]) == {"sums": paper}
