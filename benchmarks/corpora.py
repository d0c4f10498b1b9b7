"""The gain of the head start on corpora that its constants were not chosen on.

The documents are the docstrings of installed libraries, so nothing is downloaded. Both solvers work in float32 on one
thread, and the target is within 0.1% of the median error that plain HALS has after 60 epochs.
"""

import ast
from functools import partial
from pathlib import Path
from types import ModuleType

import matplotlib
import numpy as np
import pandas as pd
import sklearn
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from benchmarks.timing import report
from replication import nmf
from replication.datasets import Dataset
from replication.datasets.preparing import normalised
from replication.experiments.runs.stopwatch import timed

SEEDS, EPOCHS, RANK = range(41), 60, 20
SOLVERS = {"Head start": nmf.HALS(mixed_precision=True), "None": nmf.HALS()}


def docstrings(library: ModuleType) -> list[str]:
    paths = sorted(Path(str(library.__file__)).parent.glob("**/*.py"))
    trees = (ast.parse(path.read_bytes()) for path in paths if "tests" not in path.parts)
    functions = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return [text for each in functions if (text := ast.get_docstring(each))]


def corpora() -> list[Dataset]:
    libraries = {"NumPy": np, "scikit-learn": sklearn, "Matplotlib": matplotlib}
    texts = {f"{name}'s docstrings": docstrings(library) for name, library in libraries.items()}
    words = CountVectorizer(stop_words="english", token_pattern="[a-z]{3,}", min_df=2, dtype=float)
    counts = [Dataset(name, words.fit_transform(documents).T.tocsr()) for name, documents in texts.items()]
    return counts + [Dataset(f"{each.name}, tf-idf", normalised(each, ["tfidf", "l2"]).matrix) for each in counts]


def row(data: Dataset) -> dict[str, str]:
    fit = partial(nmf.factorize, data.matrix.astype(np.float32), RANK, tol=0)
    curves = {
        name: np.array([fit(solver, max_epochs=EPOCHS, rng=seed).history.relative_error for seed in SEEDS])
        for name, solver in SOLVERS.items()
    }
    target, seconds = 1.001 * np.median(curves["None"][:, -1]), {name: [] for name in SOLVERS}
    for seed in SEEDS:
        for name, solver in SOLVERS.items():
            on_target = np.flatnonzero(curves[name][seed] <= target)
            call = partial(fit, solver, max_epochs=int(min(on_target, default=0)), rng=seed)
            seconds[name].append(timed(call)[0] if len(on_target) else np.inf)
    ends = {name: np.median(own[:, -1]) for name, own in curves.items()}
    return {
        "Corpus": data.title,
        "Gain": f"{np.median(seconds['None']) / np.median(seconds['Head start']):.2f}×",
        "Misses, with and without": "/".join(str(np.isinf(own).sum()) for own in seconds.values()),
        "Final error": f"{ends['Head start'] / ends['None'] - 1:+.3%}",
    }


def main() -> None:
    with threadpool_limits(1):
        table = pd.DataFrame(map(row, corpora()))
    report(Path("results/corpora.md"), {"The head start on other corpora": table})


if __name__ == "__main__":
    main()
