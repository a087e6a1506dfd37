"""Importing this lets `threadpoolctl` see and limit our threads."""

import threadpoolctl

from tensorsmith.kernels.runtime import thread_count


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """Our entry in threadpoolctl.

    It lists only loaded libraries, so we name NumPy's, which is loaded before our first call.
    """

    user_api = internal_api = "tensorsmith"
    filename_prefixes = ("_multiarray_umath",)

    def get_num_threads(self) -> int:
        return thread_count.under_pool_limit()

    def set_num_threads(self, num_threads: int) -> None:
        thread_count.set_pool_limit(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
