"""A folder holds one run's files. A list of their checksums tells them from the user's own."""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from pydantic import ValidationError

from aiida_lupine.errors import InputError
from aiida_lupine.readers.text import parse_json, read_text
from aiida_lupine.records.base import Record
from aiida_lupine.records.files import KINDS, load_file
from aiida_lupine.records.provenance import ResultFile

LOGGER = logging.getLogger("aiida_lupine")
LISTING = ".aiida-lupine-files"
_PAGE = "report.html"

Writer = Callable[[Record, Path], list[Path]]
"""It writes a result's files into an empty folder."""


class Listing(Record):
    workflow_uuid: str | None = None
    sha256: dict[str, str] = {}
    """By path within the folder."""


def check_folder(folder: Path, inputs: Collection[Path] = ()) -> None:
    """Before a run: refuse a folder that cannot take its files, or where they would replace one of its `inputs`."""
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    earlier = _listed_files(folder, _listing(folder))
    replaced = {(folder / name).resolve() for name in earlier}
    for path in inputs:
        if path.resolve() in replaced:
            raise InputError(f"{path} is an input, and this run would replace it; write to another folder")
    if not _unlisted_results(folder):
        _check_free(folder, {_PAGE} - earlier)


def replace_run(folder: Path, result: Record, write: Writer) -> list[Path]:
    """Write a result's files aside, and then swap them for the earlier run's. A failure leaves those in place."""
    folder.mkdir(parents=True, exist_ok=True)
    uuid = result.provenance.workflow_uuid if isinstance(result, ResultFile) else None
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as scratch:
        staged = Path(scratch)
        names = _written(result, staged, write)
        listing = Listing(workflow_uuid=uuid, sha256={name: _checksum(staged / name) for name in names})
        (staged / LISTING).write_text(listing.model_dump_json(indent=1), encoding="utf-8")

        before = _listing(folder)
        earlier, unlisted = _listed_files(folder, before), _unlisted_files(folder, write)
        _check_free(folder, set(names) - earlier - unlisted)
        # Not within `staged`: if even putting them back fails, they must outlive it.
        aside = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
        leaving = [name for name in (*sorted(earlier | unlisted), LISTING) if (folder / name).exists()]
        moves = [(folder / name, aside / name) for name in leaving]
        moves += [(staged / name, folder / name) for name in (LISTING, *names)]
        try:
            _move_all(moves)
        finally:
            _remove_empty_folders(aside, leaving)
    if unlisted:
        LOGGER.warning(f"The files of an earlier run are now in {aside}.")
    elif leaving:
        shutil.rmtree(aside)
    _remove_empty_folders(folder, leaving)
    if before.workflow_uuid not in (None, uuid):
        LOGGER.info(f"Replaced the files of workflow {before.workflow_uuid}; `aiida-lupine report` rebuilds them.")
    return [folder / name for name in names]


def _written(result: Record, folder: Path, write: Writer) -> list[str]:
    return list(dict.fromkeys(path.relative_to(folder).as_posix() for path in write(result, folder)))


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _listing(folder: Path) -> Listing:
    path = folder / LISTING
    if not path.exists():
        return Listing()
    damaged = InputError(f"{path} is damaged; remove it, or write to another folder")
    try:
        listing = Listing.model_validate_json(path.read_bytes())
    except ValidationError:
        raise damaged from None
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in listing.sha256):
        raise damaged
    return listing


def _listed_files(folder: Path, listing: Listing) -> set[str]:
    """The earlier run's files that are still there. One that was edited is the user's work, and cannot stay or go."""
    present = {name for name in listing.sha256 if (folder / name).is_file()}
    for name in sorted(present):
        if _checksum(folder / name) != listing.sha256[name]:
            raise InputError(f"{folder / name} was changed after a run wrote it; move it, or write to another folder")
    return present


def _unlisted_results(folder: Path) -> list[Record]:
    """The results in a folder that has a page and no listing, as release 0.1.0 leaves one."""
    if (folder / LISTING).exists() or not (folder / _PAGE).is_file():
        return []
    results = []
    for kind in KINDS.values():
        path = folder / kind.file_name
        try:
            result = load_file(parse_json(read_text(path), path))
        except (InputError, ValidationError):
            continue  # There is no such file, or it only shares the name.
        if isinstance(result, ResultFile):
            results.append(result)
    page = (folder / _PAGE).read_bytes()
    return [*results] if any(result.provenance.workflow_uuid.encode() in page for result in results) else []


def _unlisted_files(folder: Path, write: Writer) -> set[str]:
    """The files of those results. They may have been edited, so they are kept."""
    names: set[str] = set()
    for result in _unlisted_results(folder):
        with tempfile.TemporaryDirectory() as scratch:
            names.update(_written(result, Path(scratch), write))
    return {name for name in names if (folder / name).is_file()}


def _check_free(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / name for name in sorted(names)):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} is not an earlier run's, and is in the way; move it, or write to another folder")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            shutil.move(target, source)
        raise


def _remove_empty_folders(root: Path, names: Iterable[str]) -> None:
    """Those that held the named files, and `root` itself."""
    for path in sorted({root, *((root / name).parent for name in names)}, reverse=True):
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
            path.rmdir()
