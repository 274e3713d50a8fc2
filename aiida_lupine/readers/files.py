"""A user's file as bytes. Compressed files take the same path, and the same limit."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from aiida_lupine.errors import InputError

MOST_BYTES = 500_000_000
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def unpacked_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def printable(text: str) -> str:
    """With escapes for what a database or a report cannot hold: NUL, and a file name's bytes that are not UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\0")


def read_bytes(path: Path) -> bytes:
    if "\0" in str(path):
        raise InputError(f"cannot read {printable(str(path))}: no file name has a NUL")
    too_large = InputError(f"{path} holds more than the limit of {MOST_BYTES // 10**6} MB")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise too_large
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MOST_BYTES:
        raise too_large
    return content
