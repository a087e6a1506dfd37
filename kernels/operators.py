"""The codes of the operators that `simd.apply` compiles into a kernel."""

# Of one operand.
IDENTITY, NEGATIVE, ABSOLUTE, SQUARE, SQRT, LOG1P = range(6)
ADD, SUBTRACT, MULTIPLY = range(6, 9)
# NumPy's, whose result is NaN if either operand is.
MAXIMUM, MINIMUM = range(9, 11)
# Those of C++, and so of SciPy's sparse operands: the left one unless the right one beats it.
LARGER, SMALLER = range(11, 13)
EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL = COMPARISONS = range(13, 19)
CONJUGATE = 19
# Those that take complex values too.
OF_COMPLEX = IDENTITY, NEGATIVE, SQUARE, CONJUGATE, ADD, SUBTRACT, MULTIPLY, NOT_EQUAL

# The `terms` of a sum. Each entry adds its value, one if it is not zero, or one.
VALUES, NONZEROS, ENTRIES = range(3)
