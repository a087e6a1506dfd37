"""Estimates of the 1-norms of a matrix's powers (Higham and Tisseur, 2000), with two columns.

The random signs come from NumPy's global generator, when and as SciPy's `onenormest` draws them. So
a program that has seeded it goes on to get the same numbers.
"""

from typing import Any

import numpy as np

from tensorsmith.core.checks import Array, DType
from tensorsmith.solvers.krylov.operators import Operator
from tensorsmith.solvers.krylov.workspace import Workspace

_MOST_ROUNDS = 5
# By either operator, for the powers 2 to 9.
_USUAL_PRODUCTS = 200


class PowerNorms:
    """The estimator for `scale * (A - shift * I)`. Making it loads its kernels."""

    def __init__(
        self, a: Operator, adjoint: Operator, size: int, dtype: DType, shift: Any, scale: float
    ) -> None:
        self._space, self._size, self._scale = Workspace(dtype, size), size, scale
        self._sides = [(a, shift), (adjoint, np.conj(shift))]
        (self._product,) = self._space.vectors(1, size)
        for operator, _ in self._sides:
            operator.tune_if_it_pays(_USUAL_PRODUCTS, _USUAL_PRODUCTS)
        for side in range(2):
            self._times_power(np.zeros(size, dtype), 1, side)

    def _times_power(self, vector: Array, power: int, side: int) -> Array:
        (operator, shift), result = self._sides[side], vector.astype(self._space.dtype)
        for _ in range(power):
            operator.multiply(result, self._product)
            self._space.combine(result, self._scale, self._product, -self._scale * shift, result)
        return result

    def _random_signs(self) -> Array:
        bits = np.random.randint(0, 2, self._size)
        return (2 * bits - 1).astype(self._space.dtype)

    def _repeats(self, signs: Array, others: list[Array]) -> bool:
        conjugate = signs.conj()
        return any(self._space.inner(conjugate, other) == self._size for other in others)

    def _made_distinct(self, columns: list[Array], earlier: list[Array]) -> list[Array]:
        distinct: list[Array] = []
        for signs in columns:
            while self._repeats(signs, distinct + earlier):
                signs = self._random_signs()
            distinct.append(signs)
        return distinct

    def _unit_vector(self, position: int) -> Array:
        vector = np.zeros(self._size, self._space.dtype)
        vector[position] = 1
        return vector

    def estimate(self, power: int) -> float:
        """A lower bound, which is often exact."""
        start = self._made_distinct([np.ones_like(self._product), self._random_signs()], [])
        probes, best = [signs / self._size for signs in start], 0.0
        signs: list[Array] = []
        chosen: list[int] = []
        tried: set[int] = set()
        for number in range(_MOST_ROUNDS + 1):
            images = [self._times_power(probe, power, 0) for probe in probes]
            norms = [float(np.abs(image).sum()) for image in images]
            if number and max(norms) <= best:
                break
            best, old_signs = max(norms), signs
            signs = [np.sign(np.where(image == 0, 1, image)) for image in images]
            if number == _MOST_ROUNDS or all(self._repeats(each, old_signs) for each in signs):
                break
            signs = self._made_distinct(signs, old_signs)
            # How much each unit vector promises, as the next probe.
            slopes = np.maximum(*(np.abs(self._times_power(each, power, 1)) for each in signs))
            if number and slopes.max() == slopes[chosen[norms.index(best)]]:
                break
            ranking = np.argsort(slopes)[::-1][: len(probes) + len(tried)].tolist()
            if tried.issuperset(ranking[: len(probes)]):
                break
            chosen = sorted(ranking, key=tried.__contains__)[: len(probes)]
            tried.update(chosen)
            probes = [self._unit_vector(position) for position in chosen]
        return best
