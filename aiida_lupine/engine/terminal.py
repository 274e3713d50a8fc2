"""Outlive a terminal that was closed."""

import os
from pathlib import Path


class Terminal:
    """Make it while the terminal is open: a closed one no longer says that it is a terminal."""

    def __init__(self) -> None:
        self._descriptors = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def let_go(self) -> None:
        """Discard what would be written to it, since each write would raise an error."""
        with Path(os.devnull).open("wb") as nowhere:
            for descriptor in self._descriptors:
                os.dup2(nowhere.fileno(), descriptor)
