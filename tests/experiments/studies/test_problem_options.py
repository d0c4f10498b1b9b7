from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

from replication import nmf
from replication.experiments.analysis import setup_paragraph
from replication.experiments.runs.runner import Runner
from replication.experiments.studies import rank_report


def test_a_study_with_another_loss_reports_and_ranks_by_the_objective(results_of, V):
    results = results_of("""
        metrics = ["psnr", "held_out_error"]
        budget.epochs = 5
        data.counts = { source = "V.npy", rank = 3, loss = "kl", l1 = [0, 0.5] }
        data.plain = { source = "V.npy", rank = 3 }
        solver = { mu.use = "mu", smu.use = "smu" }
    """)
    runs = results.runs.set_index(["data", "solver", "seed"])
    fit = nmf.factorize(V, 3, "mu", max_epochs=5, rng=1, loss="kl", l1=(0, 0.5))
    row, Y = runs.loc["counts", "mu", 1], fit.W @ fit.H
    assert row.error == row.objective == pytest.approx(special.kl_div(V, Y).sum() + 0.5 * fit.H.sum())
    assert row.relative_error == pytest.approx(fit.relative_error) and 0 < row.held_out_error < 1
    assert row.psnr == pytest.approx(10 * np.log10(V.max() ** 2 / np.mean((V - Y) ** 2)))
    assert runs.status["counts", "smu", 0] == "refused" and runs.error["plain", "mu", 0] > 1
    assert [each.label for each in results.measures[:2]] == ["Objective", "Relative error"]
    assert "Kullback–Leibler loss, L1 penalty of 0.5 on H" in setup_paragraph.as_text(results)


def test_constraints_and_several_starts(results_of, V):
    np.save("known.npy", V[:, :1])
    runs = results_of("""
        seeds = 1
        budget.epochs = 4
        data.V = { source = "V.npy", rank = 3, fixed_W = "known.npy", sum_to_one = true, starts = 3 }
        solver.auto.use = "auto"
    """).runs
    fits = [nmf.factorize(V, 3, max_epochs=4, rng=seed, fixed_W=V[:, :1], sum_to_one=True) for seed in range(3)]
    assert runs.error[0] == pytest.approx(min(each.relative_error for each in fits))


def test_the_rank_and_the_consensus_are_those_of_the_functions(read, worker, V):
    study = read("""
        consensus = 3
        budget.epochs = 20
        data.V = { source = "V.npy", rank = [1, 2], loss = "kl" }
        solver.mu.use = "mu"
    """)
    for write in (rank_report.write_ranks, rank_report.write_consensus):
        write(study, Runner(worker), Path())
    expected = nmf.choose_rank(V, [1, 2], loss="kl", max_epochs=20, progress=False).table
    np.testing.assert_allclose(pd.read_csv("rank_choice.csv").held_out_loss, expected.held_out_loss)
    agreed = nmf.consensus(V, 2, 3, loss="kl", max_epochs=20)
    assert pd.read_csv("consensus.csv").cophenetic[1] == pytest.approx(agreed.cophenetic)
    assert len(list(Path().glob("consensus-*.png"))) == 2
