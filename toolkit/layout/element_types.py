"""XLA's element types, and their NumPy dtypes."""

import re

import numpy as np

from tensorsmith.core.checks import DType
from tensorsmith.core.extras import import_extra

_FLOAT8 = "e5m2", "e4m3", "e4m3fn", "e4m3b11fnuz", "e3m4", "e5m2fnuz", "e4m3fnuz", "e8m0fnu"
# Each type's dtype, by its name in NumPy or ml_dtypes.
DTYPE_NAMES = {
    "pred": "bool",
    **{f"s{1 << power}": f"int{1 << power}" for power in range(7)},
    **{f"u{1 << power}": f"uint{1 << power}" for power in range(7)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
    "bf16": "bfloat16",
    **{f"f8{kind}": f"float8_{kind}" for kind in _FLOAT8},
    **{f"f{kind}": f"float{kind[0]}_{kind[1:]}" for kind in ("6e3m2fn", "6e2m3fn", "4e2m1fn")},
}
BITS = {name: int(re.findall(r"\d+", name + " 1")[0]) for name in DTYPE_NAMES}
NOT_ARRAYS = "tuple", "token", "opaque"
_BY_DTYPE = {name: element_type for element_type, name in DTYPE_NAMES.items()}


def element_type_of(dtype: DType) -> str | None:
    return _BY_DTYPE.get(dtype.name) if dtype.isnative else None


def dtype_of(element_type: str) -> DType:
    name = DTYPE_NAMES[element_type]
    if hasattr(np, name):
        return np.dtype(name)
    ml_dtypes = import_extra("ml_dtypes", "xla", element_type)
    if not hasattr(ml_dtypes, name):
        raise TypeError(f"ml_dtypes {ml_dtypes.__version__} has no {name} for {element_type}")
    dtype: DType = np.dtype(getattr(ml_dtypes, name))
    return dtype
