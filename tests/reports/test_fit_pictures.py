import numpy as np
import pytest

from replication import InputError, datasets, nmf, reports
from replication.reports import fit_charts, pictures

V = datasets.planted(20, 30, 3, noise=0.1, sparsity=0.5).matrix


def test_the_top_rows_are_bars_with_their_labels_as_text(tmp_path):
    figure = pictures.top_rows(np.array([[1, 0], [3, 0], [2, 5.0]]), ["a", r"$\x$", "c"], count=2)
    reports.save(figure, tmp_path / "bars")
    assert [[bar.get_width() for bar in ax.patches] for ax in figure.axes] == [[3, 2], [5]]
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == [r"\$\x\$", "c"]


def test_H_is_sorted_by_cluster_with_its_labels():
    H = np.array([[0, 1, 0, 2, 0], [4, 0, 0, 0, 2.0]])
    ax = reports.coefficients(H, list("abcde"), clusters=np.array([1, 0, -1, 0, 1])).axes[0]
    assert "".join(text.get_text() for text in ax.get_xticklabels()) == "dbaec"
    np.testing.assert_array_equal(ax.images[0].get_array(), [[1, 0.5, 0, 0, 0], [0, 0, 1, 0.5, 0]])


def test_H_as_maps():
    H = np.arange(12.0).reshape(2, 6)
    maps = [image.get_array() for ax in reports.coefficients(H, image_shape=(2, 3)).axes for image in ax.images]
    np.testing.assert_array_equal(maps, H.reshape(2, 2, 3))
    for options, message in (({"image_shape": (2, 2)}, "product is 6"), ({"clusters": [0, 1]}, "each of H's 6")):
        with pytest.raises(InputError, match=message):
            reports.coefficients(H, **options)


def test_the_gap_in_the_fits_own_loss_is_on_a_log_axis():
    fit = nmf.factorize(V, 3, "mu", loss="kl", max_epochs=10)
    values, gaps, _ = fit_charts.convergence(fit).axes
    np.testing.assert_array_equal(values.lines[0].get_ydata(), fit.history.objective)
    np.testing.assert_allclose(gaps.lines[0].get_ydata(), fit.history.objective[:-1] - fit.objective)
    assert gaps.get_yscale() == "log"


def test_stability_and_error_are_drawn_against_the_rank():
    choice = nmf.choose_rank(V, [2, 3, 5], by="stability", runs=3, progress=False)
    stability, error = fit_charts.rank_choice(choice).axes
    np.testing.assert_array_equal(stability.lines[0].get_xydata(), choice.table[["rank", "recurrence"]])
    np.testing.assert_array_equal(error.lines[0].get_ydata(), choice.table.fit_error)
