import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from replication import InputError, ResultWarning, datasets
from replication.nmf import factorize, gaps
from replication.nmf.imputation import impute

TRUTH = datasets.planted(40, 50, 3, noise=0.1).matrix


def long_gaps(shape, length):
    """One run of missing rows in each column."""
    firsts = np.random.default_rng(0).integers(shape[0] - length, size=shape[1])
    offsets = np.arange(shape[0])[:, None] - firsts
    return (offsets >= 0) & (offsets < length)


GAPS = long_gaps(TRUTH.shape, 6)
V = np.where(GAPS, np.nan, TRUTH)


def error_in(gaps, guess, truth):
    return np.sqrt(np.mean((guess - truth)[gaps] ** 2))


def test_labels_and_observed_entries_are_kept_and_the_reported_errors_are_near_the_true_ones():
    table = pd.DataFrame(V, pd.date_range("2020-01-01", periods=40)).add_prefix("s")
    found = impute(table, 3)
    assert found.filled.index.equals(table.index) and found.result.column_labels == tuple(table.columns)
    filled = found.filled.to_numpy()
    np.testing.assert_array_equal(filled[~GAPS], TRUTH[~GAPS])
    np.testing.assert_array_equal(filled[GAPS], (found.result.W @ found.result.H)[GAPS])
    assert found.error == pytest.approx(error_in(GAPS, filled, TRUTH), rel=0.3)
    assert found.error_of_means == pytest.approx(error_in(GAPS, np.nanmean(V, axis=0), TRUTH), rel=0.3)
    assert found.error < found.error_of_means / 3 and not found.warnings and table.isna().sum().sum() == GAPS.sum()


@pytest.mark.parametrize(
    "given",
    [
        {"V": np.ma.array(TRUTH, mask=GAPS)},
        {"V": 5 * GAPS + TRUTH, "mask": ~GAPS},
        {"V": sparse.csr_array(TRUTH), "mask": sparse.csr_array(~GAPS)},
    ],
)
def test_every_way_to_mark_a_gap_gives_one_answer(given):
    np.testing.assert_allclose(impute(rank=3, l2=(1, 1), **given).filled, impute(V, 3, l2=(1, 1)).filled, rtol=1e-6)


@pytest.mark.parametrize(("unit", "dtype"), [(1e-200, float), (1e200, float), (1e3, "f4")])
def test_the_unit_and_the_type_of_V_play_no_part(unit, dtype):
    found = impute((unit * V).astype(dtype), 3)
    assert found.filled.dtype == dtype and error_in(GAPS, found.filled / unit, TRUTH) < 0.15 * np.sqrt(
        np.mean(TRUTH**2)
    )


def test_an_exact_matrix_gets_no_ridge_and_an_unobserved_row_stays_empty():
    exact = np.outer([1, 2, 3, 4, np.nan], [1, 2, 4, 5])
    exact[2, 2] = np.nan
    found = impute(exact, 1)
    assert found.filled[2, 2] == pytest.approx(12, rel=1e-3) and np.isnan(found.filled[4]).all()
    assert "no observed entry" in found.warnings[0]


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize("length", [10, 60])
def test_held_out_gaps_are_as_long_as_the_real_ones_and_leave_most_of_the_data(turn, length):
    observed = ~long_gaps((100, 200), length)
    hidden = turn(gaps.held_out(turn(observed), np.random.default_rng(0)))
    runs = np.sum(hidden & ~np.roll(hidden, 1, axis=0))
    assert not (hidden & ~observed).any() and 0.05 < hidden.sum() / observed.sum() < 0.3
    assert hidden.sum() / runs > min(length, 100 - length) / 4  # A held-out gap is cut short where it meets a real one.


def test_entries_of_weight_zero_take_no_part_in_the_score():
    is_junk = np.random.default_rng(2).random(V.shape) < 0.1
    found = impute(V + 9999 * is_junk, 3, weights=1.0 * ~is_junk)
    assert found.error < found.error_of_means / 3 < TRUTH.mean()


def test_factors_that_are_no_better_than_the_means_are_called_so():
    noise = np.where(GAPS, np.nan, 10 + np.random.default_rng(1).random(V.shape))
    with pytest.warns(ResultWarning, match="column means give"):
        impute(noise, 8, l2=(0, 0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": GAPS.T}, "V's shape"),
        ({"l2": 3}, "pair"),
        ({"init": (1, 2)}, "may have seen"),
        ({"V": -V}, "negative"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        impute(**{"V": V, "rank": 2} | options)


def test_month_long_gaps_in_humidity_defeat_a_plain_fit_but_not_the_ridge(data_file):
    truth = datasets.load(data_file("us_tmy3_rh.csv")).matrix[:, ::3]
    missing = long_gaps(truth.shape, 30)
    assert "overfits" in factorize(truth, 20, mask=~missing).warnings[0]
    found = impute(truth, 20, mask=~missing)
    means = np.mean(truth, axis=0, where=~missing)
    assert found.filled.max() < 110 and error_in(missing, found.filled, truth) < error_in(missing, means, truth)
