"""Which weights files the user has named in this profile. Only those may run code when they are loaded.

The record is kept outside the graph, since an imported archive can bring any node, attribute or extra.
"""

from pathlib import Path

from aiida.manage import get_config, get_manager


def _mark(sha256: str) -> Path:
    return Path(get_config().dirpath, "lupine-named-weights", get_manager().get_profile().uuid, sha256)


def remember_named(sha256: str) -> None:
    _mark(sha256).parent.mkdir(parents=True, exist_ok=True)
    _mark(sha256).touch()


def was_named(sha256: str) -> bool:
    return _mark(sha256).is_file()


def unnamed_fault(name: str) -> str:
    return (
        f"loading model {name} would run code from its file, which you have not named in this profile. If you trust "
        "it, name the file once with `--model FILE`; `verdi node repo dump` writes out a stored model's file."
    )
