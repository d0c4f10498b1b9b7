"""Timing whole calls side by side."""

from collections.abc import Callable, Mapping
from time import perf_counter, sleep
from typing import TypeVar

import numpy as np

from replication.kernels.compiling import limited_threads

ROUNDS, ENOUGH_SECONDS = 15, 0.7
Answer = TypeVar("Answer")


def timed(call: Callable[[], Answer]) -> tuple[float, Answer]:
    began = perf_counter()
    answer = call()
    return perf_counter() - began, answer


def take_turns(
    calls: Mapping[str, Callable[[], tuple[float, Answer]]], threads: int = 1
) -> dict[str, tuple[float, Answer]]:
    """The median seconds and the last answer of calls that report both. Each is repeated until it has had enough."""
    spent: dict[str, list[float]] = {name: [] for name in calls}
    answers = {}
    with limited_threads(threads):
        for _ in range(ROUNDS):
            for name, call in calls.items():
                if sum(spent[name]) < ENOUGH_SECONDS:
                    seconds, answers[name] = call()
                    spent[name].append(seconds)
                    if threads > 1 and seconds > 0.005:
                        sleep(0.12)  # The idle threads of BLAS spin for a while, which would slow the next call.
    return {name: (float(np.median(spent[name])), answers[name]) for name in calls}
