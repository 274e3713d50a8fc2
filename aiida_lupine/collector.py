"""Python's garbage collector, which by default takes a quarter of a short run."""

import gc

_THRESHOLD = 100_000  # new objects


def collect_rarely() -> None:
    """Most objects here come from imports and stay, so frequent collections only cost time."""
    if 0 < gc.get_threshold()[0] < _THRESHOLD:
        gc.set_threshold(_THRESHOLD)
