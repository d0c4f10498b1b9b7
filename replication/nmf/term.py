"""`Term`: one part of an objective, stated by its value and by the two nonnegative parts of its gradient."""

import dataclasses
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from replication.core.solvers import SearchRanges

Parts = tuple[np.ndarray, np.ndarray]


class Term(ABC):
    """The base class of a part of an objective, such as a regulariser or a loss of your own.

    Give an instance to `factorize` in `terms`, or as the `loss`. A subclass states its `value`, and splits its gradient
    in each factor as Q − P, with P ≥ 0 and Q ≥ 0, in `parts_in_H` and `parts_in_W`. The plain multiplicative update is
    then X ← X ⊙ ΣP ⊘ ΣQ. Leave out the parts of a factor on which the value does not depend. Make the subclass a frozen
    dataclass: its fields are its settings, which a study can set, sweep and tune.

    Every method is given V (M×N), W (M×K) and H (K×N) in your own units, in float64 and read-only. V is a SciPy
    sparse array if you gave it or its mask as one, and it is zero where it was not observed.

    Attributes
    ----------
    citation : str or None, default None
        The BibTeX key of its paper.
    search_ranges : dict, default {}
        The settings that a study tunes, and the values to try.
    is_loss : bool, default False
        Whether it measures the misfit, so that it takes the place of the loss and is not added to it.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from replication import nmf
    >>> @dataclass(frozen=True)
    ... class Ridge(nmf.Term):
    ...     weight: float = 1.0
    ...
    ...     def value(self, V, W, H):
    ...         return self.weight / 2 * (H**2).sum()
    ...
    ...     def parts_in_H(self, V, W, H):
    ...         return 0 * H, self.weight * H
    >>> nmf.factorize([[3, 6], [6, 12]], 1, "mu", terms=[Ridge(2)], l2=(1, 0)).terms
    ('Ridge(weight=2)',)
    """

    citation: ClassVar[str | None] = None
    search_ranges: ClassVar[SearchRanges] = {}
    is_loss: ClassVar[bool] = False

    @abstractmethod
    def value(self, V: Any, W: np.ndarray, H: np.ndarray) -> float:
        """Compute what the term adds to the objective.

        Parameters
        ----------
        V : ndarray or sparse array, of shape (M, N)
            The data.
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        float
            The value of the term.
        """

    def parts_in_H(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        """Split the term's gradient in H as Q − P.

        Parameters
        ----------
        V : ndarray or sparse array, of shape (M, N)
            The data.
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        P, Q : ndarray of shape (K, N)
            The two nonnegative parts. A number, a row or a column stands for its repetition.
        """
        return np.zeros_like(H), np.zeros_like(H)

    def parts_in_W(self, V: Any, W: np.ndarray, H: np.ndarray) -> Parts:
        """Split the term's gradient in W as Q − P.

        Parameters
        ----------
        V : ndarray or sparse array, of shape (M, N)
            The data.
        W, H : ndarray
            The factors, of shapes (M, K) and (K, N).

        Returns
        -------
        P, Q : ndarray of shape (M, K)
            The two nonnegative parts. A number, a row or a column stands for its repetition.
        """
        return np.zeros_like(W), np.zeros_like(W)

    def prepared(self, V: Any) -> "Term":
        """Do any work that depends on V alone, such as building its graph. It is called once, before the first epoch.

        Parameters
        ----------
        V : ndarray or sparse array, of shape (M, N)
            The data.

        Returns
        -------
        Term
            The term to use for this matrix. By default it is this one.
        """
        return self


def involves(term: Term, factor: str) -> bool:
    """Whether the term states parts in "W" or in "H"."""
    method = f"parts_in_{factor}"
    return getattr(type(term), method) is not getattr(Term, method)


def settings_as_text(term: Term) -> list[str]:
    """Each setting as "name=value". One that is neither a number nor a word is shown only by its type."""
    if dataclasses.is_dataclass(term):
        settings = {field.name: getattr(term, field.name) for field in dataclasses.fields(term)}
    else:
        settings = getattr(term, "__dict__", {})
    return [
        f"{name}={value}" if isinstance(value, Real | str) else f"{name}=<{type(value).__name__}>"
        for name, value in settings.items()
        if value is not None and not name.startswith("_")
    ]
