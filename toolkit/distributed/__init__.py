"""Products and tiles on a Dask cluster. Dask does all scheduling, transport and recovery."""

import importlib.util

if not all(map(importlib.util.find_spec, ("dask", "distributed"))):
    raise ImportError("tensorsmith.distributed needs Dask: install tensorsmith's 'dask' extra")

from tensorsmith.distributed.operator import distribute
from tensorsmith.distributed.tiles import map_tiles

__all__ = ["distribute", "map_tiles"]
