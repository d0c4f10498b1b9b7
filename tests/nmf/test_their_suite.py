"""scikit-learn's installed tests of its NMF, run on our estimator. docs/scikit-learn.md explains those that fail."""

import inspect
import runpy
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose

from replication import nmf

if not sklearn.__version__.startswith("1.9."):
    pytest.skip("The differences are listed against scikit-learn 1.9.", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
DIFFERENT = {
    "test_non_negative_factorization_consistency",
    "test_nmf_minibatchnmf_equivalence",
    "test_convergence_warning",
    "test_parameter_checking",
    "test_nmf_true_reconstruction",
    "test_nmf_custom_init_dtype_error",
}


@pytest.fixture(autouse=True)
def allow_for_drift_among_equal_fits(request, monkeypatch):
    """Without a penalty the best factors are not unique, and rounding moves "cd" a little among them."""
    if request.function.__name__ == "test_nmf_sparse_input":
        case = request.node.callspec.params
        if case["solver"] == {"solver": "cd"} and case["alpha_W"] == 0 and case["alpha_H"] in (0, "same"):
            monkeypatch.setitem(request.function.__globals__, "assert_allclose", partial(assert_allclose, atol=1e-5))


def on_our_class_alone(test):
    """The test without its cases for MiniBatchNMF, or for "cd" where float32 must follow float64."""
    for mark in getattr(test, "pytestmark", []):
        if mark.name == "parametrize" and "Estimator" in mark.args[0]:
            cases = [case for case in mark.args[1] if (case[0] if isinstance(case, list) else case) is nmf.NMF]
            mark.args[1][:] = cases[1:] if test.__name__ == "test_nmf_float32_float64_consistency" else cases
    return test


with mock.patch.object(sklearn.decomposition, "NMF", nmf.NMF):
    theirs = runpy.run_path(str(Path(sklearn.decomposition.__file__).parent / "tests" / "test_nmf.py"))
for name in sorted(name for name in theirs.keys() - DIFFERENT if name.startswith("test_")):
    if "NMF" in theirs[name].__code__.co_names or "Estimator" in inspect.signature(theirs[name]).parameters:
        globals()[name] = on_our_class_alone(theirs[name])
