"""Progress as whole lines on standard error, which a terminal, a notebook and a log all show well."""

import sys
import time

SECONDS_BETWEEN_LINES = 2.0


class Progress:
    """Silent for quick work, then a line every few seconds."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._started = self._last_line = time.monotonic()
        self._stage = ""

    def stage(self, text: str) -> None:
        self._stage = text
        self.tick()

    def tick(self, detail: str = "") -> None:
        now = time.monotonic()
        if self._enabled and now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            line = f"sparkrules {now - self._started:4.0f} s  {self._stage} {detail}"
            print(line.rstrip(), file=sys.stderr, flush=True)
