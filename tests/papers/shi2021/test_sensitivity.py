import numpy as np
import pandas as pd
import pytest

from replication import datasets, nmf
from replication.experiments.paper.tuned import Tuned
from replication.papers.shi2021 import FOLDER, tuning
from replication.papers.shi2021.sensitivity import choices, standings
from replication.papers.shi2021.tasks import fit

TABLE = tuning.TABLE_READING


def runs(choice, setting, errors):
    common = {"data": "made up (SYNTHETIC)", "role": "faces", "choice": choice, "setting": setting}
    return pd.DataFrame(
        common | {"solver": solver, "seed": seed, "error": error * (1 + seed / 100), "lowest": error}
        for solver, error in zip(tuning.KINDS, errors, strict=True)
        for seed in range(3)
    )


def test_each_solver_meets_its_best_stable_rival():
    main = runs(choices.MAIN, "main", [0.2, 0.3, 0.2002, 0.19, 0.18])
    step = runs(choices.BATCH, "long", [0.25, 0.1, 0.3, 0.3, 0.05])
    step.loc[step.index[-1], "error"] = np.nan
    cells = standings.table(pd.concat([main, step])).set_index(["setting", "solver"])
    assert cells.outcome["main"].tolist() == ["loses", "loses", "loses", "wins", "wins"]
    assert cells.rival["main"].tolist() == [TABLE, TABLE, TABLE, "SMU", "SMU"]
    assert cells.outcome["long"].tolist() == ["loses", "wins", "loses", "loses", "unstable"]
    assert standings.labels(cells.loc["long"]) == ["+150", "−60", "+200", "+200", "×1"]


def test_a_drawn_setting_wins_only_if_it_beats_every_rival_by_the_margin():
    main = runs(choices.MAIN, "main", [0.21, 0.2, 0.3, 0.1, 0.1])
    drawn = runs(choices.SPACE, "Drawn", [1, 1, 1, 0.1995, 0.198])
    both = pd.concat([main, drawn], ignore_index=True)
    assert [standings.winning_draws(both, name, 0.5).sum() for name in ("SVPAGMU", TABLE)] == [0, 3]


def test_the_drawn_settings_are_distinct_and_the_paper_s_method():
    drawn = list(choices.admissible(nmf.SVPAGMU(), 20))
    assert len(set(drawn)) == 20 and all(each.theta_min < each.theta_max and each.step_ratio <= 1 for each in drawn)


def test_budgets_share_one_run():
    found = {each.label: each for each in choices.settings("SVRMU", nmf.SVRMU(decay=0.96), 400, 50)}
    assert (found["200 passes"].epochs, found["200 passes"].length, found["10 epochs"].length) == (100, 200, 200)
    assert found["200 epochs, slower decay"].solver.decay ** 200 == pytest.approx(0.96**50)
    assert found["Batches of 1"].solver.batch_size == 1 and "A short last batch" not in found


@pytest.mark.parametrize("name", tuning.KINDS)
def test_the_committed_table_is_that_of_today_s_code_and_settings(name):
    """If this fails, run `make sensitivity`."""
    data, committed = datasets.load("humidity-synthetic", nonnegative=True), standings.read()
    solver = tuning.best_solver(Tuned.read(FOLDER / "tuned.json").matching(data.sha256, choices.RANK), name)
    row = committed.set_index(["data", "setting", "solver", "seed"]).loc[data.title, "10 epochs", name, 0]
    assert fit(data, solver, choices.RANK, 10, 0)["final"] == pytest.approx(row.error, rel=1e-6)
