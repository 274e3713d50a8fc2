"""Keep a fused evaluator's arrays and compiled code for the next job.

Importing the makers' package takes longer than most jobs compute. So it is asked once for a model's arrays and for its
own results on the test compounds, and every load compares the fused evaluator with those.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding
import numba
import numpy as np

from aiida_lupine.potentials.base import Evaluation, Potential, UnsupportedError
from aiida_lupine.potentials.names import file_sha256
from aiida_lupine.potentials.probe import disagreement, probe_frames

Arrays = dict[str, Any]
P = TypeVar("P", bound=Potential)
_PROBED = ("energy", "forces", "stress")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def cache_folder() -> Path:
    """For this code on this processor: in the user's cache or, where that cannot be written, for this process only."""
    sources = [(str(file), file.stat().st_mtime) for file in sorted(Path(__file__).parents[1].glob("*/*.py"))]
    name = _digest(numba.__version__, llvmlite.binding.get_host_cpu_name(), sources)
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aiida-lupine", name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="aiida-lupine-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def compiled_code_kept(subfolder: str = "compiled") -> Iterator[None]:
    """Define kernels inside this. By default numba writes beside the source, and fails where it may not.

    The default `subfolder` is under the evaluators' checksums, so other kernels take one of their own.
    """
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / subfolder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous


def _compiled_checksums() -> bytes:
    files = sorted(file for file in (cache_folder() / "compiled").rglob("*") if file.is_file())
    return _digest(*((file.name, file_sha256(file)) for file in files)).encode()


def _is_compiled_code_intact() -> bool:
    """Damaged machine code would crash the process, so it is checked before numba sees it."""
    try:
        return (cache_folder() / "checksums").read_bytes() == _compiled_checksums()
    except OSError:
        return False


def _record_compiled_code() -> None:
    if not _is_compiled_code_intact():
        with contextlib.suppress(OSError):
            (cache_folder() / "checksums").write_bytes(_compiled_checksums())


def arrays_file(identity: object) -> Path:
    return cache_folder() / f"{_digest(identity)}.npz"


def with_probe_results(arrays: Arrays, reference: Potential) -> Arrays:
    """Add what the `reference` gives on the test compounds."""
    evaluations = reference.evaluate(probe_frames(reference.elements))
    return arrays | {
        f"probe.{index}.{name}": np.array(getattr(evaluation, name))
        for index, evaluation in enumerate(evaluations)
        for name in _PROBED
    }


def _checked(potential: P, arrays: Arrays) -> P:
    frames = probe_frames(potential.elements)
    found = potential.evaluate(frames)
    if "probe.0.energy" not in arrays:
        potential.note = "it was not compared with its makers' package, which is not installed"
        return potential
    expected = [Evaluation(*(arrays[f"probe.{n}.{name}"] for name in _PROBED)) for n in range(len(frames))]
    if fault := disagreement(found, expected):
        raise UnsupportedError(fault)
    return potential


def load_checked(identity: object, export: Callable[[], Arrays], assemble: Callable[[Arrays], P]) -> P:
    """The evaluator that `assemble` makes of the arrays. Raises `UnsupportedError` if it misses their probe results.

    `export` is called only if the cache has no sound arrays for this `identity`.
    """
    path = arrays_file(identity)

    def from_file() -> P | None:
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            return _checked(assemble(arrays), arrays)
        except (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, UnsupportedError):
            return None

    if _is_compiled_code_intact() and (potential := from_file()):
        _record_compiled_code()
        return potential
    from filelock import FileLock

    with FileLock(cache_folder() / "lock"):  # Jobs that start together export and compile once.
        if not _is_compiled_code_intact():
            shutil.rmtree(cache_folder() / "compiled", ignore_errors=True)
            for stale in cache_folder().glob("*.npz"):  # An array file's presence says that its code is compiled.
                stale.unlink()
        try:
            if potential := from_file():
                return potential
            arrays = export()
            potential = _checked(assemble(arrays), arrays)
            with contextlib.suppress(OSError):  # A full disk costs the next job its head start, and this one nothing.
                np.savez(path.with_suffix(".part.npz"), **arrays)
                path.with_suffix(".part.npz").replace(path)
            return potential
        finally:
            _record_compiled_code()
