"""What every method reports in the first words of its `state`. The others are its own."""

from tensorsmith.kernels.runtime.launcher import helper

# The iterations that are complete; the error over what is allowed, which is NaN or infinite after a
# breakdown; and, once a stage has returned FINISHED, the method's own number for the reason.
ITERATIONS, EXCESS, REASON, OWN = range(4)
WORDS = 40

# A norm is below the root of the largest float, so dividing it by this cannot overflow.
_LEAST_TOLERANCE = 1e-150


@helper
def excess(error: float, tolerance: float) -> float:
    return error / max(tolerance, _LEAST_TOLERANCE)
