"""Importing this lets `threadpoolctl` see and limit our threads."""

import threadpoolctl

from tensorsmith.kernels.runtime import thread_count


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """threadpoolctl knows only loaded libraries. NumPy's is loaded before our first call is."""

    user_api = internal_api = "tensorsmith"
    filename_prefixes = ("_multiarray_umath",)

    def get_num_threads(self) -> int:
        return thread_count.under_pool_limit()

    def set_num_threads(self, num_threads: int) -> None:
        thread_count.set_pool_limit(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
