import numpy as np


def approach_root(method, steps, seed):
    square = np.random.default_rng(seed).uniform(2, 9)
    low, high, x, errors = 1.0, square, square, []
    for _ in range(steps):
        if method == "Heron":
            x = (x + square / x) / 2
        else:
            x = (low + high) / 2
            low, high = (x, high) if x * x < square else (low, x)
        errors.append(abs(x - np.sqrt(square)) + 1e-12)
    return {"error": np.array(errors), "final": errors[-1]}


def total(data):
    return {"total": data.matrix.sum(axis=0)}
