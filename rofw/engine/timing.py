"""Measurement of search time, and the number of evaluations between two clock reads."""

from time import perf_counter

from rofw.jit.excluded_time import EXCLUDED_TIME

CHUNK_SECONDS = 0.02
_MAX_GROWTH_FACTOR = 64


class SearchClock:
    """Measures search time, which excludes compilation and other `exclude_from_timing` blocks."""

    def __init__(self, elapsed: float = 0.0) -> None:
        # This thread's, even if another one reads the clock.
        self._excluded_time = vars(EXCLUDED_TIME)
        self._origin = 0.0
        self._origin = self.read_seconds() - elapsed

    def read_seconds(self) -> float:
        return float(perf_counter() - self._excluded_time["seconds"] - self._origin)

    def set_seconds(self, seconds: float) -> None:
        self._origin += self.read_seconds() - seconds


class ChunkSizeController:
    """Sizes chunks so that Ctrl-C and time limits are noticed promptly at any evaluation speed."""

    def __init__(self) -> None:
        self.chunk_size = 1

    def update_chunk_size(self, evaluations: int, seconds: float, seconds_left: float) -> None:
        """Resize the next chunk, given that the last made `evaluations` in `seconds`."""
        ideal_size = evaluations * min(CHUNK_SECONDS, seconds_left) / max(seconds, 1e-9)
        self.chunk_size = max(1, int(min(ideal_size, _MAX_GROWTH_FACTOR * self.chunk_size)))
