"""The kernels that each algorithm needs, so that they can be compiled before it runs.

The accelerator starts all of an operation's at its first large call, and `warmup` compiles the
common ones. `algorithms.py` is the list, and `tests/test_catalog.py` keeps it true.
"""

import itertools
import pkgutil
from collections.abc import Iterator
from typing import Any

from tensorsmith.catalog.algorithms import ALGORITHMS, COMMON, Entry, Variables
from tensorsmith.kernels.runtime import compiling
from tensorsmith.kernels.runtime.interrupts import uninterrupted
from tensorsmith.kernels.runtime.signature import signature_for, variables_of

_INDEX_VARIABLES = "index", "new", "offset"


def _choices(stated: Any) -> tuple[Any, ...]:
    return stated if isinstance(stated, tuple) else (stated,)


def _combinations(own: Variables, call: Variables) -> list[Variables]:
    """Each way to settle the variables of an entry, on top of those of a call."""
    combinations = [call]
    for name, rule in own.items():
        settled = []
        for known in combinations:
            stated = rule(known) if callable(rule) else rule
            is_overridden = isinstance(stated, tuple) and name in call
            for choice in [call[name]] if is_overridden else _choices(stated):
                settled.append({**known, name: choice})
        combinations = settled
    return combinations


def _forms_of(entry: Entry, call: Variables) -> Iterator[compiling.Form]:
    name, own = entry
    with uninterrupted():
        body = pkgutil.resolve_name(f"tensorsmith.kernels.{name}").__wrapped__
    for known in _combinations(own, call):
        for variable in variables_of(body.__annotations__):
            usual = "index" if variable in _INDEX_VARIABLES else "value"
            if variable not in known:
                known = {**known, variable: known[usual]}
        yield compiling.form_of(body, signature_for(body.__annotations__, known))


def forms(*algorithms: str, **variables: Any) -> Iterator[compiling.Form]:
    """The forms that algorithms need, given variables such as the dtypes `value` and `index`.

    Some may repeat.
    """
    for algorithm in algorithms:
        for entry in ALGORITHMS[algorithm]:
            yield from _forms_of(entry, variables)


def common_forms() -> list[compiling.Form]:
    """The forms that ordinary programs use."""
    by_name = {}
    for algorithms, variables in COMMON:
        for choice in itertools.product(*map(_choices, variables.values())):
            for form in forms(*algorithms, **dict(zip(variables, choice, strict=True))):
                by_name[form.name] = form
    return list(by_name.values())
