import csv
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from replication import datasets, nmf

V = np.random.default_rng(0).random((8, 2)) @ np.random.default_rng(1).random((2, 6))
ROWS = ["=1+1", "$a_b$", "<b>x</b>", "北京", "_under", "@at", "-5", r"$\frac$"]
FAULTY = """
class Crashes:
    def iterates(self, problem, W, H, rng):
        yield W, H
        raise ValueError("<b>$x_1$ & 100%")

class Diverges:
    def iterates(self, problem, W, H, rng):
        while True:
            yield (W := 100 * W), H

class Negative:
    def iterates(self, problem, W, H, rng):
        yield -W, H
"""


@pytest.fixture
def table(replicate):
    pd.DataFrame(V, ROWS, [f"+s{j}" for j in range(6)]).to_csv("$v_$.csv", sep=";", decimal=",")
    return "$v_$.csv"


def cells(path):
    return list(csv.reader(Path(path).read_text("utf-8").splitlines()))


def test_factorize_carries_labels_as_text(replicate, table):
    done = replicate("factorize", table, "--rank", 2, "--out", "out", "--json")
    summary = json.loads(done.out)
    assert done.code == 0 and summary["shape"] == [8, 6] and summary["status"] == "converged"
    assert all(
        words in done.err for words in ("8 rows × 6 columns", "each column is a sample", "row labels: the first")
    )
    assert [row[0] for row in cells("out/W.csv")[1:]] == ["'=1+1", *ROWS[1:5], "'@at", *ROWS[6:]]
    assert cells("out/H.csv")[0][1] == "'+s0" and nmf.Result.load("out/result.npz").row_labels == tuple(ROWS)
    np.testing.assert_allclose(datasets.load("out/W.csv").matrix @ datasets.load("out/H.csv").matrix, V, atol=1e-8)
    assert all(Path("out", name).exists() for name in ("history.csv", "convergence.png", "components.png"))


def test_factorize_continues(replicate, table):
    common = ["factorize", table, "--rank", 2, "--solver", "mu", "--json", "--max-epochs"]
    replicate(*common, 3, "--out", "first")
    continued, straight = (
        json.loads(replicate(*common, *rest).out) for rest in ([4, "--init", "first/result.npz"], [7])
    )
    assert continued["epochs"] == 7 and continued["relative_error"] == pytest.approx(straight["relative_error"])


def test_missing_values(replicate):
    Path("m.csv").write_text("a,b,c\n2,4,8\n1,2,4\n3,6,\n")
    assert "line 4, column 3" in replicate("factorize", "m.csv", "--rank", 1).err
    assert replicate("factorize", "m.csv", "--rank", 1, "--missing", "--out", "out").code == 0
    r = nmf.Result.load("out/result.npz")
    assert (r.W @ r.H)[2, 2] == pytest.approx(12)


def test_ctrl_c_keeps_the_best_factors(replicate, table, monkeypatch):
    class Interrupted(nmf.MU):
        def iterates(self, problem, *rest):
            for epoch, (W, H) in enumerate(super().iterates(problem, *rest), 1):
                if epoch == 4:
                    os.kill(os.getpid(), signal.SIGINT)
                yield (3 * W if epoch == 4 else W), H

    monkeypatch.setitem(nmf.api.SOLVERS.makers, "mu", Interrupted)
    assert replicate("factorize", table, "--rank", 2, "--solver", "mu", "--out", "out").code == 130
    r = nmf.Result.load("out/result.npz")
    assert r.status == "interrupted" and r.relative_error == r.history.relative_error[3]


def test_an_interrupted_run_leaves_no_picture_of_an_earlier_one(replicate, table, monkeypatch):
    class Interrupted(nmf.MU):
        def iterates(self, *start):
            os.kill(os.getpid(), signal.SIGINT)
            yield from super().iterates(*start)

    monkeypatch.setitem(nmf.api.SOLVERS.makers, "mu", Interrupted)
    Path("out").mkdir()
    for name in ("components.png", "convergence.pdf", "notes.txt"):
        Path("out", name).touch()
    assert replicate("factorize", table, "--rank", 2, "--solver", "mu", "--out", "out").code == 130
    assert {name for name in os.listdir("out") if not name.endswith(".csv")} == {"notes.txt", "result.npz"}


@pytest.mark.parametrize("out", ["file", "file/folder", "out"])
def test_a_folder_that_cannot_take_the_results_is_refused_before_any_work(replicate, table, out):
    Path("file").touch()
    Path("out/W.csv").mkdir(parents=True)
    done = replicate("factorize", table, "--rank", 2, "--out", out)
    assert done.code == 1 and "Give another --out" in done.err and "Read" not in done.err


def test_a_large_npy_file_is_mapped(replicate, monkeypatch):
    monkeypatch.setattr(datasets.readers.npy, "MAP_ABOVE", 100)
    np.save("v.npy", V)
    done = replicate("factorize", "v.npy", "--rank", 2, "--json")
    assert "memory-mapped" in done.err and json.loads(done.out)["relative_error"] < 1e-8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("factorize none.csv --rank 2", "neither a file"),
        ("factorize W.csv --rank 2 --out .", "written over"),
        ("factorize W.csv --rank 2 --out W.csv/x", "W.csv"),
        ("factorize W.csv --rank 99999999", "from 1 to 10,000"),
        ("factorize W.csv --rank 2 --solver none:Class", "cannot be loaded"),
        ("factorize W.csv --rank 2 --init W.csv", "not a saved result"),
        ("factorize bad.npy --rank 2", "bad.npy cannot be read"),
        ("solve W.csv W.csv", "length 2"),
        ("compare W.csv", "--rank"),
        ("compare W.csv --rank 0", "whole number"),
        ("figures fig9", "Choose from"),
        ("claims", "replicate figures"),
        ("cite als", "Choose from"),
        ("cite mu --all", "only one"),
    ],
)
def test_bad_input_is_one_line(replicate, arguments, message):
    Path("W.csv").write_text("1.5,2\n3,4\n")
    Path("bad.npy").write_text("text")
    done = replicate(*arguments.split())
    assert done.code == 1 and re.match(f"Error: .*{message}", done.err.splitlines()[-1])


def test_solve_aligns_labels(replicate):
    Path("A.csv").write_text(",u,v\nv,0,1\nu,2,0\n")
    Path("b.csv").write_text("name,b\nv,-3\nu,-1\n")
    answer = json.loads(replicate("solve", "A.csv", "b.csv", "--json").out)
    assert answer["x"] == pytest.approx([0.5, 3]) and answer["labels"] == ["u", "v"] and answer["status"] == "converged"
    assert replicate("solve", "A.csv", "b.csv", "--upper", 1).out.splitlines()[2] == "v,1.0"


def test_solve_takes_bounds_and_equalities_as_numbers_and_as_files(replicate):
    Path("A.csv").write_text(",u,v,w\nu,1,0,0\nv,0,1,0\nw,0,0,1\n")
    Path("b.csv").write_text("1\n2\n-3\n")
    Path("low.csv").write_text("name,lower\nw,0\nv,-1.5\nu,-1e21\n")
    Path("B.csv").write_text("row,w,v,u\nfirst,1,1,1\nsecond,0,0,1\n")
    Path("c.csv").write_text("row,c\nsecond,0.25\nfirst,1\n")
    np.savez("qp.npz", lower=[-np.inf, -1, 0], upper=[np.inf, 0, 2])

    def answer(*options):
        return json.loads(replicate("solve", "A.csv", "b.csv", "--json", *options).out)

    assert answer("--lower", "-inf")["x"] == pytest.approx([-1, -2, 3])
    assert answer("--lower", "low.csv", "--upper", "9,9,1")["x"] == pytest.approx([-1, -1.5, 1])
    assert answer("--lower", "qp.npz:lower", "--upper", "qp.npz:upper")["x"] == pytest.approx([-1, -1, 2])
    assert answer("--equality", 1, 1)["x"] == pytest.approx([0, 0, 1])
    assert answer("--nnls", "--equality", 1, 1)["x"] == pytest.approx([0, 1, 0])
    both = answer("--equality", "B.csv", "c.csv")
    assert both["x"] == pytest.approx([0.25, 0, 0.75]) and both["multipliers"] == pytest.approx([2.25, -3.5])
    refused = replicate("solve", "A.csv", "b.csv", "--equality", 1, 4, "--upper", 1)
    assert refused.code == 1 and "ranges from 0 to 3" in refused.err


def test_solve_keeps_a_sparse_file_sparse(replicate):
    sparse.save_npz("A.npz", sparse.eye_array(100_000, format="csr"))
    np.save("b.npy", np.ones(100_000))
    answer = json.loads(replicate("solve", "A.npz", "b.npy", "--lower", -2, "--solver", "pgd", "--json").out)
    assert np.allclose(answer["x"], -1)


@pytest.mark.parametrize("d", ["4\n-1\n0\n", "4,-1,0\n"])
def test_nnls(replicate, d):
    Path("C.csv").write_text("2,1\n1,3\n0,1\n")
    Path("d.csv").write_text(d)
    assert json.loads(replicate("solve", "C.csv", "d.csv", "--nnls", "--json").out)["x"] == pytest.approx([1.4, 0])


def test_compare_keeps_failures_as_rows(replicate, table):
    Path("faulty.py").write_text(FAULTY)
    names = ["auto", "mu", "faulty:Crashes", "faulty:Diverges", "faulty.py:Negative"]
    done = replicate(
        "compare", table, "--rank", 2, "--seeds", 3, "--out", "out", *(f"--solver={name}" for name in names)
    )
    runs = pd.read_csv("out/runs.csv")
    assert done.code == 0 and len(runs) == 15 and runs.status[2:5].tolist() == ["crashed", "diverged", "diverged"]
    assert "faulty.py, line 5" in runs.message[2] and "negative entries" in runs.message[4]
    assert "| 1 | auto |" in done.out and r"&lt;b&gt;\$x_1\$ &amp; 100%" in done.out
    assert r"\textless{}b\textgreater{}\$x\_1\$ \& 100\%" in Path("out/ranking.tex").read_text("utf-8")
    starts = pd.read_csv("out/curves.csv").query("iteration == 0")
    assert len(starts) == 2 and starts.error.nunique() == 1 and Path("out/profile.png").exists()


def test_compare_finds_the_rank(replicate):
    rng = np.random.default_rng(0)
    np.save("v.npy", rng.random((40, 3)) ** 3 @ rng.random((3, 50)) ** 3 + 0.05 * rng.random((40, 50)))
    done = replicate(
        "compare", "v.npy", "--rank", "1,4", "--rank", 15, "--solver", "auto", "--seeds", 2, "--out", "out"
    )
    assert "choose K = 4" in done.out
    assert set(pd.read_csv("out/ranks.csv").series) == {"held out", "fit", "SVD floor"}


def test_compare_on_qps(replicate):
    done = replicate("compare", "qp-random", "--size", 10, "--seeds", 1, "--solver", "gd", "--solver", "auto")
    assert "| 1 | auto |" in done.out and "1 of 1 infeasible" in done.out


def test_cite(replicate):
    assert "@misc{replication" in replicate("cite").out and "reconstruction" in replicate("cite", "SVPAGMU").out
    for name in ("auto", "hals", "mu", "smu", "sagmu", "eg", "sgd", "svrg", "saga"):
        assert "author" in replicate("cite", name).out
    assert "Losses: frobenius, kl" in replicate("cite", "--list").out and "{zhu2017," in replicate("cite", "--all").out


def test_data(replicate):
    assert "china-cswd" in replicate("data", "list").out and "4096×400" in replicate("data", "fetch", "orl").out


def test_solve_takes_inequalities_and_a_ridge(replicate):
    np.save("A.npy", np.eye(2))
    np.save("b.npy", [-2.0, -1.0])
    limited = json.loads(replicate("solve", "A.npy", "b.npy", "--inequality", 1, 2, "--json").out)
    assert limited["x"] == pytest.approx([1.5, 0.5]) and limited["inequality_multipliers"] == pytest.approx([0.5])
    np.save("d.npy", [2.0, 1.0])
    ridged = json.loads(replicate("solve", "A.npy", "d.npy", "--nnls", "--l2", 1, "--json").out)
    assert ridged["x"] == pytest.approx([1, 0.5])
