"""The one call that goes up through the layers: the `@` of our own sparse formats."""

import sys
from typing import Any


def matmul(a: Any, b: Any) -> Any:
    return sys.modules["tensorsmith"].matmul(a, b)
