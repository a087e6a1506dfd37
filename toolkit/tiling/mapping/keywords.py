"""The options that `map_tiles` has for arrays and for Dask alike, with their defaults."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class Options(NamedTuple):
    """The options as the caller gave them, not yet checked."""

    halo: object = 0
    boundary: str | None = None
    merge: object = "crop"
    axes: object = None
    batch_size: int | None = None
    pad_tiles: bool = False
    scale: object = 1
    fill: object = None
    others: object = ()
    outputs: int | None = None
    result_halo: object = None
    result_axes: object = None
    with_position: bool = False
    workers: int = 1


def with_options(function: Function) -> Function:
    """Give a function that takes `**options` the signature that spells them out."""
    own = inspect.signature(function)
    *parameters, _ = own.parameters.values()
    for name, default in Options._field_defaults.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    signature = own.replace(parameters=parameters)

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if unknown := keywords.keys() - signature.parameters.keys():
            raise TypeError(f"map_tiles() got an unexpected keyword argument {min(unknown)!r}")
        return function(*arguments, **keywords)

    vars(checked)["__signature__"] = signature
    return cast(Function, checked)
