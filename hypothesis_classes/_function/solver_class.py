"""An exact hypothesis class from one function."""

from collections.abc import Iterable, Iterator
from typing import Any

from .._core.base import HypothesisClass
from .._core.hypothesis import Hypothesis
from .._core.oracle import Oracle
from .._data.raw import TableArray
from .._data.rows import Rows
from .._support.checks import whole_number
from .._support.types import AnyArray, Fields
from .calls import OracleFunction, checked_function
from .oracle import Answers, FunctionOracle


class SolverClass(HypothesisClass):
    """The hypothesis class over which a function of yours finds an exact minimiser.

    It serves wherever a built-in class does: in `minimize`, streams, pools, proofs and audits.
    Earlier answers and the bounds that they prove are kept, so most rows need no call of `solve`.

    That `solve` is exact is your word. Every answer is rescored in integers, and a `RuntimeError`
    is raised if one breaks `forbid` or contradicts another. A solver that always overlooks the same
    hypotheses contradicts nothing: it is exact for a smaller class.

    Parameters
    ----------
    solve : ``f(X, y, weights, forbid)``
        Returns a hypothesis with the least total weight of mistakes, as a `Solution` or as anything
        with ``predict(X)``. Ties may be broken in any way.

        - `X` is a pandas DataFrame if your columns have names, and else an array. `y` holds your
          own labels, at least two different ones. A row may come several times, with labels that it
          was never given: costs, a guide's predictions and bounds on gaps all reach `solve` so.
        - `weights` holds positive whole numbers, so two losses that differ do so by at least 1.
          They are float64 if their total is at most 2**53, so that every sum is exact, and else
          int64, with a total under 2**62.
        - `forbid` is None or a pair (row, label), and may be keyword-only. Consider only the
          hypotheses that do not predict that label at that row. Return None if there are none.

        The class must be the same at every call, so it must not depend on the rows of `X`. Each
        answer is copied, so `solve` may refit one model in place.
    classes : sequence
        Two or more distinct labels.
    size : int, optional
        The number of hypotheses, or a bound from above. Without it, `IWAL.certified` raises
        `TypeError`, and the interval for a hypothesis's error allows for a class that can fit any
        labels. Proofs do not need it.

    Notes
    -----
    A hypothesis of this class has the solver's own answer as its ``model``. The class cannot be
    iterated. It can be pickled if `solve` can. A checkpoint stores no code, so pass the class
    again, as ``load(path, H=...)``, with a function of the same name. A stream's proof then finds
    its hypothesis again, as one that predicts alike on every row kept.

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> stumps = Stumps(Grid({"age": [30, 50]}), ["no", "yes"])
    >>> H = SolverClass(stumps.minimize, ["no", "yes"])
    >>> print(H.minimize([[20], [40], [60]], ["no", "no", "yes"]).hypothesis)
    if age <= 50 then 'no' else 'yes'
    """

    def __init__(self, solve: OracleFunction, classes: Iterable[Any], *, size: int | None = None):
        super().__init__(classes)
        self.solve = solve
        self._function = checked_function("solve", solve)
        self._answers = Answers((), 8)
        self._size = None if size is None else whole_number("size", size, 1)

    @property
    def size(self) -> int:
        """The `size` that was given. Without one, it raises TypeError."""
        if self._size is None:
            raise TypeError("the size of this SolverClass is unknown: give it as size=")
        return self._size

    def __iter__(self) -> Iterator[Hypothesis]:
        raise TypeError("a SolverClass cannot list its hypotheses: only its solver knows them")

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        return FunctionOracle(self._function, self.labels, self._answers)

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:
        """Before a pool starts, solve for one row under each of two labels.

        A solver with a flipped sign then contradicts itself. Otherwise it might give one answer to
        every question of a proof, and so seem to have no rival.
        """
        for label in () if rows is None else (0, 1):
            oracle = self.oracle()
            oracle.add(rows[0], label, 1)  # type: ignore[index]
            oracle.best()

    def _encode(self, rows: Rows) -> AnyArray:
        return TableArray.of(rows)

    def _arguments(self) -> Fields:
        return {"solve": self.solve, "classes": self.classes, "size": self._size}
