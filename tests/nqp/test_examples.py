"""The worked examples run, and show what their page says."""

import re

import numpy as np
import pytest

from replication import InputError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(root, number):
    page, names = (root / "docs" / "qp-examples.md").read_text("utf-8"), {}
    exec(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M)[number], names)
    return names


def test_the_frontier(root):
    names = run(root, 0)
    assert all(each.converged for each in names["frontier"]) and (np.diff(names["risks"]) > 0).all()
    X = np.array([each.x for each in names["frontier"]])
    np.testing.assert_allclose(X @ names["returns"], names["targets"])
    assert len(names["full_sectors"]) and names["sectors"][names["full_sectors"]] @ X[-1] == pytest.approx(0.12)
    with pytest.raises(InputError, match="row 0 of B and row 0 of G"):
        names["portfolio"](0.2)


def test_the_deblurring(root):
    names = run(root, 1)
    blurred, sharp, rough = (
        np.linalg.norm(x - names["face"]) for x in (names["d"], names["sharp"].x, names["rough"].x)
    )
    assert names["sharp"].converged and names["rough"].status == "max_iterations"
    assert max(sharp, rough) < 0.8 * blurred
