import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from replication.experiments.analysis import convergence, ranking, setup_paragraph, statistics
from replication.experiments.analysis.comparisons import Comparison
from replication.experiments.analysis.convergence import seconds_to_solve
from replication.experiments.analysis.report import write_report
from replication.experiments.analysis.results import EntryFacts, ProblemFacts, Results
from replication.experiments.analysis.table_of_means import means
from replication.experiments.problems.measuring import Measure
from replication.reports import style

ERROR = Measure("error", "Relative error", ratio_scale=True)
GAP = Measure("error", "Relative gap", ratio_scale=True, floor=1e-10)
NMI = Measure("nmi", "NMI", higher_is_better=True)
AWKWARD = "<b>$x_1$ & 100% θ×é 北 \\end{tabular}"
FINDING = {"text": "A finding: 1 (fails)", "holds": False, "decides": True, "estimate": 1.0}
FAILS = np.nan


def study(errors, budgets=None, clock=1.0, **facts):
    """Results from {problem: {label: the final error for each seed}}. Each curve halves its excess in each epoch."""
    budgets = budgets or {"epochs": 8}
    runs, curves = [], []
    for problem, solvers in errors.items():
        for position, (label, finals) in enumerate(solvers.items(), 1):
            for seed, final in enumerate(finals):
                epochs = np.arange(9)
                costs = {"epochs": epochs, "passes": position * epochs, "seconds": clock**position * epochs / 100}
                error = final + (1 - final) * np.append(0.5 ** epochs[:-1], 0)
                for budget, limit in budgets.items():
                    names = {"problem": problem, "label": label, "seed": seed, "budget": budget}
                    curve = pd.DataFrame(names | costs | {"error": error})[costs[budget] <= limit]
                    last = curve.iloc[-1].to_dict()
                    failed = np.isnan(final)
                    outcome = {"status": "crashed" if failed else "budget", "message": AWKWARD if failed else ""}
                    runs.append(last | outcome | {"nmi": np.nan if problem == "unlabelled" else 1 - last["error"]})
                    curves.append(curve[:1].assign(error=1.0) if failed else curve)
    first = next(iter(errors.values()))
    defaults = {
        "title": "A study",
        "noun": "data set",
        "measures": [ERROR],
        "problems": [ProblemFacts(name, name, 3, "20 × 30", False, "") for name in errors],
        "entries": [EntryFacts(label) for label in first],
        "seeds": range(len(next(iter(first.values())))),
        "tolerances": (0.1,),
    }
    tables = {"runs": pd.DataFrame(runs), "curves": pd.concat(curves, ignore_index=True)}
    return Results(budgets=budgets, **tables, **(defaults | facts))


def ranking_of(results):
    return ranking.overall(Comparison(results, "epochs", ERROR))


def differences_of(results, measure=ERROR):
    return Comparison(results, "epochs", measure).differences


def cells(results, measure=ERROR):
    table = means(Comparison(results, "epochs", measure)).transposed("Solver")
    return {row[0].text: [(cell.text, cell.bold) for cell in row[1:]] for row in table.rows}


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which takes most of a report's time."""
    figures = {}
    monkeypatch.setattr(style, "save", lambda figure, stem, *texts: figures.update({stem.name: (figure, *texts)}))
    return figures


@pytest.mark.parametrize("measure", [ERROR, NMI])
def test_differences_agree_with_scipy_however_the_rows_are_ordered(measure):
    rng = np.random.default_rng(0)
    starts = rng.uniform(0.1, 0.3, 6)
    errors = {name: starts * factor * rng.uniform(0.99, 1.01, 6) for name, factor in {"a": 1, "b": 2, "c": 0.7}.items()}
    results = study({"p": errors | {"d": errors["a"]}}, reference="a", measures=[ERROR, NMI])
    table = differences_of(replace(results, runs=results.runs.sample(frac=1, random_state=0)), measure)
    transform, back = (np.log, np.exp) if measure.ratio_scale else (lambda error: 1 - error, np.asarray)
    for row in table[:2].itertuples():
        test = stats.ttest_rel(transform(errors[row.label]), transform(errors["a"]))
        assert row.p == pytest.approx(test.pvalue)
        assert [row.low, row.high] == pytest.approx(back(test.confidence_interval()))
    assert table.outcome.tolist() == ["worse", "better", "unclear"] and table.p[2] == 1
    assert table.p_holm.min() == pytest.approx(3 * table.p.min())


def test_a_reference_chosen_afterwards_pays_for_every_pair():
    errors = {"a": [0.3, 0.31, 0.33], "b": [0.1, 0.11, 0.1], "c": [0.2, 0.21, 0.22], "d": [0.4, 0.45, 0.4]}
    table = differences_of(study({"p": errors, "q": errors | {"c": [0.01, 0.011, 0.01]}}))
    assert table.reference.tolist() == ["b"] * 3 + ["c"] * 3 and set(table.family_size) == {12}
    assert table.p_holm.min() == pytest.approx(12 * table.p.min())


def test_rounding_is_no_difference():
    errors = np.array([0.1, 0.2, 0.3])
    results = study({"p": {"a": errors, "b": errors * (1 + 1e-15)}, "q": {"a": [0, 0, 0], "b": [1e-16, -1e-17, 0]}})
    comparison = Comparison(results, "epochs", ERROR)
    assert comparison.differences.p.tolist() == [1, 1] and set(comparison.summary.place) == {1}


def test_a_measure_in_tiny_units_keeps_its_ratios():
    results = study({"p": {"a": [0.1, 0.2], "b": [0.2, 0.4]}}, reference="a")
    results = replace(results, runs=results.runs.assign(objective=results.runs.error * 1e-200))
    assert differences_of(results, Measure("objective", "F", ratio_scale=True)).estimate[0] == pytest.approx(2)


def test_a_solver_that_fails_never_wins():
    errors = {"lucky": [0.01, 0.011, FAILS], "steady": [0.2, 0.2, 0.2], "broken": [FAILS] * 3}
    results = study({"p": errors}, reference="steady")
    assert cells(results) == {
        "lucky†": [("0.0105 ± 0.0007 (1/3 failed)", False)],
        "steady†": [("0.2000 ± 0.0000", True)],
        "broken†": [("3/3 failed", False)],
    }
    assert differences_of(results).outcome.tolist() == ["incomplete"] * 2
    order = ranking_of(results)
    assert order.label.tolist() == ["steady", "lucky", "broken"] and order.failed.tolist() == [0, 1, 3]
    assert order.ratio_to_best.isna().tolist() == [False, True, True]
    assert cells(study({"p": {"a": [0.1, FAILS]}})) == {"a†": [("0.1000 (1/2 failed)", False)]}


def test_bold_follows_the_direction_of_the_measure_and_only_the_untuned_are_marked():
    errors = {"a": [0.1], "b": [0.2], "c": [0.100001]}
    entries = [EntryFacts("a", tuned=("step",)), EntryFacts("b"), EntryFacts("c")]
    results = study({"p": errors, "unlabelled": errors | {"b": [FAILS]}}, entries=entries)
    assert cells(results, NMI) == {"a": [("0.9000", True)], "b†": [("0.8000", False)], "c†": [("0.9000", True)]}
    assert set(differences_of(results, NMI).problem) == {"p"}


def test_the_overall_ranking_by_hand():
    rows = {"p": [0.1, 0.2, 0.4], "q": [0.2, 0.1, 0.4], "r": [0.1, 0.1, FAILS]}
    results = study({name: {"c": [row[2]], "a": [row[0]], "b": [1.0 * row[1]]} for name, row in rows.items()})
    table = ranking_of(results)
    assert table.label.tolist() == ["a", "b", "c"] and table.place.tolist() == [1, 1, 3]
    assert table.mean_rank.tolist() == [1.5, 1.5, 3] and table.first_places.tolist() == [2, 2, 0]
    assert table.ratio_to_best.tolist() == pytest.approx([2 ** (1 / 3), 2 ** (1 / 3), 4])
    assert table.friedman_p[0] == pytest.approx(1 / 9)  # This is the chance that one solver is last thrice.
    one_data_set = replace(results, problems=[replace(problem, data="same") for problem in results.problems])
    assert ranking_of(one_data_set).friedman_p.isna().all()


def test_the_summary_has_a_row_for_each_solver_and_is_all_that_a_large_study_prints(tmp_path, undrawn, monkeypatch):
    monkeypatch.setattr("replication.experiments.analysis.report.MOST_PRINTED_ROWS", 5)
    errors = {"p": {"c": [FAILS], "b\x1b": [0.2], "a": [0.1]}, "q": {"c": [0.3], "b\x1b": [0.2], "a": [0.1]}}
    text = write_report(study(errors, {"epochs": 8, "passes": 50}, notices=["A notice."]), tmp_path)
    header, _, first, _, last, *_ = (tmp_path / "summary.md").read_text("utf-8").splitlines()
    assert header.startswith("| Solver | Place, 8 epochs | Ratio | Place, 50 passes")
    assert first == "| a† | **1** | 1 | **1** | 1 | 0 of 4 |"
    assert last == "| c† | 3 | 3.00 (on 1 of 2) | 3 | 3.00 (on 1 of 2) | 2 of 4 |"
    assert "2 of 4" in text and "A notice." in text and "Error [95%]" not in text and "\x1b" not in text


def test_a_ratio_that_only_reflects_the_floor_is_not_shown(tmp_path, undrawn):
    errors = {
        "p": {"exact": [1e-10, 1e-10], "near": [1e-10, 1e-6], "far": [0.02, 0.02], "broken": [FAILS] * 2},
        "q": {"exact": [1e-10, 1e-10], "near": [1e-5, 1e-5], "far": [0.3, 0.3], "broken": [FAILS] * 2},
        "r": {"exact": [1e-3, 1e-3], "near": [4e-3, 4e-3], "far": [0.5, 0.5], "broken": [FAILS] * 2},
    }
    write_report(study(errors, measures=[GAP], reference="exact"), tmp_path)
    summary = (tmp_path / "summary.md").read_text("utf-8")
    header, _, *rows = summary.splitlines()[:6]
    assert header == "| Solver | Place, 8 epochs | Median error | Failed runs |" and "floor of 1e-10" in summary
    assert rows == [
        "| exact† | **1** | ≤1.00e-10 | 0 of 6 |",
        "| near† | 2 | 1.00e-05 | 0 of 6 |",
        "| far† | 3 | 0.300 | 0 of 6 |",
        "| broken† | 4 | n/a | 6 of 6 |",
    ]
    order = (tmp_path / "ranking.md").read_text("utf-8")
    assert "| 2 | near | ≤1.00e-08 | — |" in order and "| 4.00 [4.00, 4.00] |" in order
    for path in [*tmp_path.glob("*.md"), *tmp_path.glob("*.tex"), tmp_path / "index.html"]:
        assert not re.search(r"e\+\d|10\^\{\d", path.read_text("utf-8")), path.name


def test_models_without_a_common_objective_are_ranked_over_the_data_sets_by_their_metric(tmp_path, undrawn):
    errors = {"p": {"a": [0.2], "b": [0.1]}, "q": {"a": [0.4], "b": [0.1]}, "r": {"a": [0.1], "b": [0.16]}}
    measures = [ERROR, replace(NMI, in_percent=True)]
    write_report(study(errors, measures=measures, rank_by="nmi", errors_compare=False), tmp_path)
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert summary.splitlines()[2:4] == ["| b† | **1** | 2.00 | 0 of 3 |", "| a† | 2 | 13.3 | 0 of 3 |"]
    assert "“NMI”" in summary and "in percentage points" in summary


def test_holm_by_hand_and_the_mean_against_scipy():
    adjusted = statistics.holm([0.04, np.nan, 0.01, 0.03, 0.6, 0.7])
    assert adjusted == pytest.approx([0.12, np.nan, 0.05, 0.12, 1, 1], nan_ok=True)
    sample = np.random.default_rng(0).normal(size=7)
    assert statistics.mean(sample)[1:] == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval())


def test_profiles_and_times_by_hand():
    results = study({"p": {"a": [0.5, 0.5], "b": [0.5, 0.6], "c": [FAILS, 0.5]}}, {"passes": 100})
    results = replace(results, runs=results.runs.set_axis(range(60, 0, -10)))
    # The excess 0.5 · 2⁻ᵉ is below 1% of 0.5 from epoch 7 on.
    assert seconds_to_solve(results).to_dict() == {60: 0.07, 50: 0.07, 40: 0.07, 30: np.inf, 20: np.inf, 10: 0.07}
    steps = convergence.profile(results, "passes", 0.1).set_index("label")[["factor", "share"]]
    assert steps.loc["a"].to_numpy().tolist() == [[1, 1], [4.5, 1]]
    assert steps.loc["b"].to_numpy().tolist() == [[1, 0], [2, 0.5], [4.5, 0.5]]
    assert steps.loc["c"].to_numpy().tolist() == [[1, 0], [3, 0.5], [4.5, 0.5]]


def test_the_tolerance_of_a_qp_is_a_gap():
    results = study({"p": {"exact": [0.0], "rough": [0.005]}}, measures=[GAP])
    solved = [convergence.profile(results, "epochs", tolerance).share.iloc[-1] for tolerance in (0.01, 0.001)]
    assert solved == [1, 0]


def test_a_curve_is_never_ahead_of_its_runs_and_long_ones_are_thinned():
    sparse = pd.DataFrame({"label": "peer", "seed": 0, "seconds": [0, 0.5], "error": [1, 0.1]})
    dense = pd.DataFrame({"label": "ours", "seed": 0, "seconds": np.linspace(0, 1, 5000), "error": 0.3})
    table = convergence.budget_curves(pd.concat([sparse, dense]), "seconds", 1)
    peer = table[table.label == "peer"]
    assert peer.error.tolist() == np.where(peer.seconds < 0.5, 1, 0.1).tolist() and peer.seconds.max() == 1
    kept = convergence.thinned(pd.Series(range(5001)))
    assert len(table) < 130 and len(set(kept)) == 60 and kept[0] == 0 and kept[-1] == 5000


@pytest.mark.parametrize(
    "errors, facts",
    [
        ({"p": {"a": [0.1]}}, {}),
        ({"p": {"a": [FAILS] * 2, "b": [FAILS] * 2}}, {"budgets": {"seconds": 1, "epochs": 8}}),
        (
            {"p": {"a": [FAILS] * 2, "b": [0.1, 0.2]}, "unlabelled": {"a": [0.1] * 2, "b": [0.1] * 2}},
            {"reference": "a"},
        ),
        ({name: dict.fromkeys("abc", (0.0, 0.0)) for name in "pqr"}, {"measures": [GAP, NMI]}),
        ({"p": {"a": [0, 1e-3], "b": [1e300, 0.5]}}, {"measures": [GAP, NMI]}),
        ({"p": {"a": [0.1, 0.2], "b": [0.2, 0.3]}}, {"budgets": {"passes": 0.5, "seconds": 1e-6}}),
    ],
    ids=["one run", "all failed", "failed reference", "all zero", "extremes", "only the start"],
)
def test_degenerate_studies_give_a_whole_report(tmp_path, undrawn, errors, facts):
    results = study(errors, **{"measures": [ERROR, NMI]} | facts)
    text = write_report(results, tmp_path)
    assert re.search(r"^ +1  \w", text, re.MULTILINE) and {"curves", "profile"} < set(undrawn)
    for figure, *_ in undrawn.values():
        figure.set_layout_engine("none")
        assert all(np.isfinite(ax.get_ylim()).all() for ax in figure.axes)
    for path in [*tmp_path.glob("*.md"), *tmp_path.glob("*.tex"), tmp_path / "index.html"]:
        assert not re.search(r"\bnan\b|e\+\d+%", path.read_text("utf-8"), re.IGNORECASE), path.name
    for path in tmp_path.glob("*.csv"):
        assert len(pd.read_csv(path).columns) > 2


@pytest.mark.parametrize("budgets", [{"epochs": 8, "seconds": 0.1}, {"seconds": 0.1, "passes": 9}])
def test_only_marked_numbers_depend_on_the_clock(tmp_path, undrawn, budgets):
    errors = {"p": {"a": [0.3, 0.31, 0.32], "b": [0.1, 0.12, 0.11], "c": [0.2, FAILS, 0.2]}}
    for clock in (1, 3):
        write_report(study(errors, budgets, clock), tmp_path / str(clock))
    names = [{path.name for path in (tmp_path / clock).glob("*.csv")} for clock in "13"]
    assert names[0] == names[1]
    differing = 0
    for name in names[0]:
        tables = [pd.read_csv(tmp_path / clock / name, dtype=str) for clock in "13"]
        differing += not tables[0].equals(tables[1])
        tables = [table[table.budget != "seconds"] if "budget" in table else table for table in tables]
        pd.testing.assert_frame_equal(*(table.filter(regex="^(?!seconds)").reset_index(drop=True) for table in tables))
    assert differing >= 5


def test_figures_keep_each_look_and_have_a_title_only_on_request(tmp_path, undrawn):
    errors = {"P/1": {"a": [FAILS], "b": [0.2]}, "p 1": {"a": [0.1], "b": [0.2]}}
    results = study(errors, {"passes": 20}, quick_mark="Quick run: too few seeds to cite.")
    results = replace(results, problems=[replace(results.problems[0], synthetic=True), results.problems[1]])
    write_report(results, tmp_path)
    (first, title, note), (second, _, other_note) = undrawn["curves-passes-p-1"], undrawn["curves-passes-p-1-2"]
    assert not title and note == other_note == "Quick run: too few seeds to cite."
    assert first.axes[0].get_xlabel() == "Passes over the data" and not first.axes[0].get_title("left")
    assert first.axes[0].lines[0].get_color() == second.axes[0].lines[1].get_color()
    assert [text.get_text() for text in first.legends[0].get_texts()] == ["a (1/1 failed)", "b"]
    write_report(replace(results, titled_figures=True), tmp_path)
    assert undrawn["curves-passes-p-1"][1] == "P/1, within 20 passes over the data"


def test_of_many_solvers_the_leaders_and_the_reference_are_drawn(tmp_path, undrawn):
    write_report(study({"p": {f"s{number}": [1 / (number + 2)] * 2 for number in range(18)}}, reference="s0"), tmp_path)
    for name in ("curves-epochs-p", "profile-epochs-0_1", "curves", "profile"):
        names = {text.get_text() for text in undrawn[name][0].legends[0].get_texts()}
        assert names == {f"s{number}" for number in (0, *range(11, 18))}
    assert pd.read_csv(tmp_path / "curves-epochs-p.csv").label.nunique() == 18


def test_a_caveat_goes_wherever_its_solver_does_and_a_notice_stays_on_the_page(tmp_path, undrawn):
    entries = [
        EntryFacts("a_b", caveats=("It is reconstructed.",), entry="a_b", label_tex=r"$\alpha$"),
        EntryFacts("c"),
    ]
    write_report(study({"p": {"a_b": [0.1, 0.2], "c": [0.2, 0.3]}}, entries=entries, notices=["Beware."]), tmp_path)
    for path in tmp_path.glob("*.tex"):
        text = path.read_text("utf-8")
        assert "It is reconstructed." in text and "Beware" not in text, path.name
        assert r"$\alpha$" in text or path.name == "differences.tex"  # There it is the reference, and has no row.
    assert "Beware" in (tmp_path / "index.html").read_text("utf-8") and not any(note for *_, note in undrawn.values())


def test_cells_have_a_deviation_and_a_mark_and_the_last_row_has_the_averages():
    errors = {"p": {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.4, 0.501]}, "q": {"a": [0.5, 0.6, 0.7], "b": [0.7, 0.5, 0.6]}}
    assert cells(study(errors, reference="a"), replace(NMI, in_percent=True)) == {
        "a†": [("80.0 ± 10.0", True), ("40.0 ± 10.0", True), ("60.0", True)],
        "b†": [("60.0 ± 10.1*", False), ("40.0 ± 10.0", True), ("50.0", False)],
    }


def described(errors, **facts):
    """A study in which every text is awkward, and every optional fact is given."""
    labels = list(next(iter(errors.values())))
    return study(
        errors,
        title=AWKWARD,
        measures=[ERROR, replace(NMI, label=AWKWARD)],
        reference=labels[0],
        problems=[ProblemFacts(name, name, 3, "2,000 × 30", True, AWKWARD, ("data",)) for name in errors],
        entries=[
            EntryFacts(labels[0], ("step_size",), 4, ("method",)),
            *(EntryFacts(each, library="lib 1") for each in labels[1:]),
        ],
        tuning_trials=10,
        tuning_seeds=(100, 101),
        notices=[AWKWARD],
        claims=[{"id": "C1", "claim": AWKWARD, "verdict": "not reproduced", "findings": [FINDING]}],
        bibliography={key: f"@misc{{{key},\n  title = {{T}}\n}}" for key in ("method", "data", "project")},
        machine="a processor with 1 thread",
        **facts,
    )


def test_the_paragraph_states_the_setup():
    results = described({"faces": {"mine": [0.1, 0.2], "peer": [0.2, 0.3]}})
    text = setup_paragraph.as_latex(results)
    for fact in (
        r"mine~\cite{method} and peer (lib 1)",
        r"faces (synthetic, 2,000 \ensuremath{\times} 30, rank 3)~\cite{data}",
        "from 2 seeds",
        "8 epochs",
        r"mine (step\_size; up to 4 trials)",
        "10 trials on 2 seeds, which the reported runs do not use",
        "peer untuned",
        r"\cite{project}, on a processor",
        "compared with mine",
    ):
        assert fact in text
    assert "We compare mine [@method] and peer" in setup_paragraph.as_markdown(results)


def test_the_folder_and_its_page(tmp_path):
    results = described({AWKWARD: {"auto": [0.1, 0.11], "=other": [0.2, FAILS]}})
    text = write_report(results, tmp_path)
    assert "    1  auto " in text and f"=other: 1 of 2 crashed: {AWKWARD}" in text
    text = (tmp_path / "ranking.md").read_text("utf-8")
    assert "| 1 | auto |" in text and r"| 1 of 2 crashed: &lt;b&gt;\$x_1\$ &amp; 100%" in text
    curves, profile = pd.read_csv(tmp_path / "curves.csv"), pd.read_csv(tmp_path / "profile.csv")
    assert list(curves) == ["problem", "solver", "iteration", "error", "seconds", "error_low", "error_high"]
    assert list(profile) == ["solver", "seconds_factor", "seconds_share"] and set(curves.solver) == {"auto", "'=other"}

    links, words, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda _, pairs: links.update(value for name, value in pairs if name in ("href", "src"))
    parser.handle_data = words.append
    parser.feed((tmp_path / "index.html").read_text("utf-8"))
    written = {path.name for path in tmp_path.iterdir()} - {"index.html"}
    records = {"runs.csv", "manifest.json", "claims.json"}
    assert {link for link in links if not link.startswith("#")} == written | records
    assert words.count(AWKWARD) >= 5 and {"not reproduced", "A finding"} < set(words)
    png_width = int.from_bytes((tmp_path / "profile-epochs-0_1.png").read_bytes()[16:20], "big")
    assert png_width / 200 == pytest.approx(3.4, abs=0.1)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("preamble", [r"\usepackage{booktabs,graphicx}", ""])
def test_every_tex_file_of_a_large_study_compiles_and_fits(tmp_path, undrawn, preamble):
    rng = np.random.default_rng(0)
    labels = [
        AWKWARD,
        "[first]",
        "*second --x",
        *(f"solver_{number} (β=0.5)" for number in range(17 if preamble else 0)),
    ]
    titles = [AWKWARD, *(f"a_long_name_of_data_{number}, K = 20" for number in range(7))]
    errors = {title: {label: 10 ** rng.uniform(-6, 0) * rng.uniform(0.9, 1, 2) for label in labels} for title in titles}
    errors[AWKWARD]["[first]"][0] = FAILS
    write_report(described(errors), tmp_path)
    inputs = [rf"\input{{{path.stem}}}" for path in sorted(tmp_path.glob("*.tex"))]
    floated = r"\begin{table}\caption{Standings}\input{summary}\end{table}"
    lines = [r"\documentclass{article}", preamble, r"\begin{document}", *inputs, floated, r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(lines))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"\toprule" in (tmp_path / "table-epochs-error.tex").read_text("utf-8")
    if preamble:
        assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
