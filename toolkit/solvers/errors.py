"""Why a system was not solved."""

import numpy as np

from tensorsmith.core.checks import UnsuitableError


class SingularError(np.linalg.LinAlgError):
    pass


class InaccurateError(np.linalg.LinAlgError):
    """Refinement did not bring the backward error down to rounding."""


class NotFiniteError(ValueError):
    pass


class NotTriangularError(ValueError):
    pass


class TrivialError(UnsuitableError):
    """There is nothing to iterate on."""
