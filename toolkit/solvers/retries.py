"""The core of a system, which is factored anew with other settings before it is given up."""

from typing import NamedTuple

from tensorsmith.core.checks import Array
from tensorsmith.solvers.analysis import Analysis, analyse
from tensorsmith.solvers.errors import InaccurateError, SingularError
from tensorsmith.solvers.frontal import FrontalSystem
from tensorsmith.solvers.pattern import Pattern
from tensorsmith.solvers.scaling import Scaling, plain_scaling, scaling_of
from tensorsmith.sparse.formats.csr import Csr

# A pivot's least share of its column: at first, and if that left a poor answer.
_THRESHOLD, _STRICT_THRESHOLD = 0.05, 0.25


class _Settings(NamedTuple):
    scaling: Scaling
    threshold: float
    is_plain: bool


class Core:
    def __init__(self, a: Csr, pattern: Pattern, earlier: Analysis | None) -> None:
        """`pattern` is that which holds `a`."""
        self.own_entries, self._pattern, self._matrix = a.nnz, pattern, pattern.holding(a.data)
        settings = _Settings(scaling_of(self._matrix, pattern), _THRESHOLD, is_plain=False)
        self.analysis = analyse(pattern.indptr, pattern.indices, earlier)
        self._settle(settings)

    def _next(self, settings: _Settings, error: Exception) -> _Settings:
        """The next settings to try. Raises the error if none is left."""
        if isinstance(error, InaccurateError) and settings.threshold < _STRICT_THRESHOLD:
            return settings._replace(threshold=_STRICT_THRESHOLD)
        # Entries that are only noise can mislead the first scaling.
        if not settings.is_plain:
            plain = plain_scaling(self._matrix, self._pattern, settings.scaling)
            if plain is not None:
                return settings._replace(scaling=plain, is_plain=True)
        raise error

    def _settle(self, settings: _Settings) -> None:
        try:
            fronts = FrontalSystem(self._matrix, self._pattern, self.analysis, *settings[:2])
        except SingularError as error:
            self._settle(self._next(settings, error))
        else:
            self._current = fronts, settings

    @property
    def fronts(self) -> FrontalSystem:
        return self._current[0]

    def solve(self, b: Array, trans: str) -> Array:
        """Solve for a block of right sides, and factor again for as long as that fails."""
        while True:
            fronts, settings = self._current
            try:
                return fronts.solve(b, trans)
            except (InaccurateError, SingularError) as error:
                self._settle(self._next(settings, error))
