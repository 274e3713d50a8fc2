"""matgl's checkpoints from the Hugging Face hub. The makers may overwrite one, so a name keeps its first revision."""

import contextlib
import logging
from pathlib import Path

from aiida_lupine.errors import ModelUnavailableError
from aiida_lupine.records.models import MATGL_FILES

LOGGER = logging.getLogger("aiida_lupine")
_PINNED = "aiida-lupine"
"""A reference in matgl's cache, beside its `main`, which matgl moves whenever the makers do."""


def _cache() -> Path:
    return Path.home() / ".cache" / "matgl"


def _cached(repository: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    files = [try_to_load_from_cache(repository, file, cache_dir=_cache(), revision=revision) for file in MATGL_FILES]
    return Path(str(files[0])).parent if all(isinstance(file, str) for file in files) else None


def _download(repository: str, revision: str) -> Path:
    import huggingface_hub as hub

    try:
        # One short request first: a download retries for a long time where there is no network.
        url = hub.hf_hub_url(repository, MATGL_FILES[-1], revision=revision)
        commit = hub.get_hf_file_metadata(url, timeout=5).commit_hash
        files = [hub.hf_hub_download(repository, file, cache_dir=_cache(), revision=commit) for file in MATGL_FILES]
    except Exception as error:  # Which errors the client raises depends on its version's HTTP library.
        status = getattr(getattr(error, "response", None), "status_code", None)
        raise ModelUnavailableError(
            f"the Hugging Face hub did not give {repository} ({f'HTTP {status}' if status else type(error).__name__}). "
            "Name a folder with the weights, or use `offline` for the models that need no download."
        ) from None
    return Path(files[0]).parent


def checkpoint_folder(name: str, revision: str | None = None) -> Path:
    """The model's folder in matgl's own cache, named after its commit.

    `revision` is a commit, or `main` for what the hub has now. By default it is the one that the name first had here.
    """
    repository = f"materialyze/{name}"
    if revision is not None:
        return (revision != "main" and _cached(repository, revision)) or _download(repository, revision)
    pinned, newest = _cached(repository, _PINNED), _cached(repository, "main")
    if pinned is None:
        pinned = newest or _download(repository, "main")
        with contextlib.suppress(OSError):  # A cache that others fill and we may not write.
            (pinned.parents[1] / "refs").mkdir(exist_ok=True)
            (pinned.parents[1] / "refs" / _PINNED).write_text(pinned.name)
    elif newest not in (None, pinned):
        LOGGER.warning(
            f"{name} stays at revision {pinned.name[:12]}. For the one that matgl now has, name {name}@main."
        )
    return pinned
