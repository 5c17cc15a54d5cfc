"""Slow-motion replay. Runs execute at full speed, so it affects neither results nor timings."""

import math
import time

_REPLAY_SECONDS = 12.0


class Replay:
    """The playback position, as `progress` from 0 to 1. At 1 the replay is inactive."""

    def __init__(self, is_active: bool) -> None:
        self.progress = 0.0 if is_active else 1.0
        self._last_time = time.monotonic()

    @property
    def is_active(self) -> bool:
        return self.progress < 1

    def toggle_playback(self) -> None:
        self.progress = 1.0 if self.is_active else 0.0

    def advance_clock(self, is_playing: bool) -> None:
        previous_time, self._last_time = self._last_time, time.monotonic()
        if is_playing:
            self.progress = min(
                1.0, self.progress + (self._last_time - previous_time) / _REPLAY_SECONDS
            )

    def compute_evaluation_limit(self, evaluations: int) -> float:
        """Return how many of the longest run's `evaluations` to show, growing exponentially."""
        return max(evaluations, 1) ** (0.2 + 0.8 * self.progress) if self.is_active else math.inf
