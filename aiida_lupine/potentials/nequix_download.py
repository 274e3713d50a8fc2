"""Nequix's checkpoints, fetched once from their makers' repository."""

import http.client
import logging
import os
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from aiida_lupine.errors import InputError, ModelUnavailableError
from aiida_lupine.potentials.checksums import file_sha256
from aiida_lupine.potentials.weights_files import check_nequix

LOGGER = logging.getLogger("aiida_lupine")
MIRROR_VARIABLE = "AIIDA_LUPINE_NEQUIX_URL"
_MAKERS_URL = "https://github.com/atomicarchitects/nequix/raw"
_TIMEOUT_SECONDS = 10
_MP_COMMIT = "7c2854de8e754b1a60274c7d9d2e014989ed632e"
_OMAT_COMMIT = "9c852a9c4cce69ae5e75bc5a2cf670be21ff8c28"


class Pin(NamedTuple):
    commit: str
    sha256: str | None = None
    """None where only the commit fixes the file."""


PINS = {
    "nequix-oam-1": Pin(_OMAT_COMMIT, "6a43475eaeb32a7a049f36c1306d78aa1e7a17e8af37aeda7901c8fec0ca845c"),
    "nequix-oam-1-pft": Pin(_OMAT_COMMIT),
    "nequix-omat-1": Pin(_OMAT_COMMIT),
    "nequix-mp-1": Pin(_MP_COMMIT),
    "nequix-mp-1-pft": Pin(_MP_COMMIT),
    "nequix-mp-1-pft-no-cotrain": Pin(_MP_COMMIT),
}


def _fault(file: Path, pin: Pin) -> str | None:
    if pin.sha256:
        return None if file_sha256(file) == pin.sha256 else "the file has the wrong SHA-256"
    try:
        check_nequix(file)
    except InputError:
        return "the file is not a whole Nequix model"
    return None


def _download(url: str, target: Path, pin: Pin) -> str | None:
    """Why it failed, if it did. Only a whole and checked file ever has the target's name."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            part = Path(folder, target.name)
            with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                part.write_bytes(response.read())
            if fault := _fault(part, pin):
                return fault
            part.replace(target)
    except http.client.IncompleteRead:
        return "the download was cut off"
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(error)
    return None


def checkpoint_file(name: str) -> Path:
    """The file of one of the `PINS`, in the user's cache."""
    pin = PINS[name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aiida-lupine")
    file = cache / "nequix" / pin.commit / f"{name}.nqx"
    if file.is_file() and not _fault(file, pin):
        return file
    url = f"{os.environ.get(MIRROR_VARIABLE) or _MAKERS_URL}/{pin.commit}/models/{file.name}"
    if fault := _download(url, file, pin):
        raise ModelUnavailableError(
            f"{name} could not be fetched from {url} ({fault}). Use `--model offline`, which needs no download, "
            f"or put {file.name} in a folder on AIIDA_LUPINE_MODEL_PATH."
        )
    LOGGER.info(f"Fetched {name} into {file.parent}.")
    return file
