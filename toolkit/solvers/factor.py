"""The factor of a scaled matrix, and plain solves with it."""

from typing import NamedTuple

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.stoppable import launch_stoppable
from tensorsmith.kernels.solvers.numeric import front
from tensorsmith.kernels.solvers.numeric.factor import BLOCK, CURSOR, factor_fronts
from tensorsmith.kernels.solvers.numeric.pivots import COLUMN_SPARE
from tensorsmith.kernels.solvers.numeric.places import find_places
from tensorsmith.kernels.solvers.numeric.solve import solve_fronts
from tensorsmith.kernels.solvers.numeric.update import UPDATE_ROOM
from tensorsmith.kernels.solvers.symbolic.tree import FRONT
from tensorsmith.kernels.status import NO_ROOM, SINGULAR
from tensorsmith.solvers.analysis import Analysis, place_in_workspace
from tensorsmith.solvers.errors import SingularError
from tensorsmith.solvers.graph import ints
from tensorsmith.solvers.scaling import Scaling

# So many multiply-adds of a factorization, or entries of a solve, are a unit of `threads.GRAIN`.
_FACTOR_WORK, _SOLVE_WORK = 100, 4
# Room for the factor, over what the analysis says: for the ends of blocks, and for delayed pivots.
# What is not written takes no memory, and is given back.
_LEAST_ROOM, _AMPLE_ROOM = 1.07, 2.5
# A smaller array stays whole, so that the C library gives its pages to the next factor.
_REUSED_BYTES = 1 << 24


class Side(NamedTuple):
    """The rows or the columns in the order of elimination, as `solve_fronts` takes them."""

    order: Array
    scales: Array
    places: Array


def _starts_of(counts: Array) -> Array:
    starts: Array = np.cumsum(counts) - counts
    return starts


class Factor:
    """`pivots` has D's diagonal, in no particular order."""

    def __init__(
        self, analysis: Analysis, data: Array, mirrors: Array, scaling: Scaling, threshold: float
    ) -> None:
        self.analysis, self.scaling, self.threshold = analysis, scaling, threshold
        self.table = np.empty((analysis.jobs.size, FRONT), np.int64)
        self.pivots = np.empty(analysis.order.size, data.dtype)
        self.values, labels = self._eliminate(data, mirrors)

        rows, done = self.table[:, front.ROWS].copy(), self.table[:, front.DONE].copy()
        self.entries = int(done @ (2 * rows - done + 1)) // 2
        self.table[:, front.DONE_BEFORE] = _starts_of(done)
        self.table[:, front.PLACES_AT] = _starts_of(rows - done)
        places, self.vector_room = place_in_workspace(analysis.fronts, analysis.jobs, rows)
        self.table[:, front.VECTOR_AT] = places
        passed_on = int(rows.sum()) - self.pivots.size
        self.rows = self.columns = self._side(labels, 0, scaling.rows, passed_on)
        if scaling.sides == 2:
            self.columns = self._side(labels, 1, scaling.columns, passed_on)

    def _team(self, work: float) -> int:
        """The team's size. It leaves out threads that would mostly wait for each other."""
        busy = round(self.analysis.work / self.analysis.critical_work + 0.35)
        return min(threads.team_size(int(work)), busy)

    def _eliminate(self, data: Array, mirrors: Array) -> tuple[Array, Array]:
        """The factor's values and labels."""
        analysis, scaling, dtype = self.analysis, self.scaling, data.dtype
        size, sides = analysis.order.size, scaling.sides
        work = sides * analysis.work / _FACTOR_WORK
        team = self._team(work)
        # Each thread's room starts a cache line.
        rooms = team * (UPDATE_ROOM + 2 * (size - size % -16) + 3 * COLUMN_SPARE)
        workspace = rooms + sides * analysis.update_room
        least = int(_LEAST_ROOM * (sides * analysis.entries + size)) + team * BLOCK
        memory.require((least + workspace) * dtype.itemsize, "factoring this matrix")
        capacity, label_capacity = int(_AMPLE_ROOM * least), 8 * sides * size + team * BLOCK
        if capacity * dtype.itemsize > memory.ALWAYS_FITS:
            capacity = min(
                capacity, max(memory.available_bytes() // dtype.itemsize - workspace, least)
            )

        scales = scaling.rows.take(analysis.order), scaling.columns.take(analysis.order)
        pattern = analysis.fronts, analysis.borders, *analysis.rows, mirrors
        rules = sides, scaling.is_hermitian, self.threshold, float(np.finfo(dtype).eps) / 4
        while True:
            values, labels = np.empty(capacity, dtype), ints(label_capacity)
            graph, cursors = analysis.factor_tasks.copy(), np.zeros((team + 1, CURSOR), np.int64)
            inputs = graph, analysis.job_records.copy(), *pattern, data, *scales, *rules
            outputs = self.table, values, labels, self.pivots, cursors
            with memory.scratch(workspace, dtype) as room:
                arguments = threads.job(team, team), *inputs, *outputs, room[rooms:], room[:rooms]
                status = launch_stoppable(work, graph, factor_fronts, *arguments)
            del outputs, arguments, room
            if status & SINGULAR:
                raise SingularError("the matrix is singular: a column cancels to zero")
            if not status & NO_ROOM:
                if values.nbytes > _REUSED_BYTES:
                    values.resize(min(cursors[0, 0], capacity), refcheck=False)
                return values, labels
            del values
            if cursors[0, 1] > label_capacity:
                label_capacity *= 4
            else:
                capacity *= 2
                memory.require((capacity + workspace) * dtype.itemsize, "pivoting in this matrix")

    def _side(self, labels: Array, side: int, scales: Array, passed_on: int) -> Side:
        analysis, size = self.analysis, self.pivots.size
        order, places = ints(size), ints(passed_on)
        tree = analysis.fronts, analysis.rows.in_parents, analysis.order
        find_places(*tree, self.table, labels, side, order, places, ints(size))
        return Side(order, scales.take(order), places)

    def substitute(self, b: Array, x: Array, room: Array, is_transposed: bool) -> None:
        """Solve for the right sides `b`, unchecked. `room` has its rows, and `vector_room` more."""
        analysis, (size, lanes) = self.analysis, b.shape
        team = self._team(self.entries * (lanes + 3) / (4 * _SOLVE_WORK))
        equations, unknowns = (
            (self.columns, self.rows) if is_transposed else (self.rows, self.columns)
        )
        tree = analysis.solve_tasks.copy(), analysis.job_starts, analysis.fronts, self.table
        factor = self.values, self.scaling.sides, self.scaling.is_hermitian, is_transposed
        vectors = b, x, room[:size], room[size:]
        solve_fronts(
            threads.job(team, team), *tree, *factor, *equations, *unknowns, *vectors, lanes
        )
