"""Products and tiles on a Dask cluster. Dask does all scheduling, transport and recovery."""

from tensorsmith.core.extras import import_extra

import_extra("distributed", "dask", "tensorsmith.distributed")

from tensorsmith.distributed.operator import distribute
from tensorsmith.distributed.tiles import map_tiles

__all__ = ["distribute", "map_tiles"]
