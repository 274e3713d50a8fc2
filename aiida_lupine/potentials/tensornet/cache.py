"""Load the fast TensorNet, keeping its export and its compiled code for the next job.

Importing matgl takes longer than most jobs compute. So matgl is asked once for a model's arrays and for its own results
on the test compounds, and every load compares the fast path with those.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np

from aiida_lupine.potentials.base import Evaluation, UnsupportedError
from aiida_lupine.potentials.probe import disagreement, probe_frames
from aiida_lupine.potentials.tensornet.kernels import Kernels, build_kernels
from aiida_lupine.potentials.tensornet.network import FastTensorNet
from aiida_lupine.records.models import ModelSpec


@functools.cache
def cache_folder() -> Path:
    """The user's cache or, where that cannot be written, a private folder that lasts as long as this process."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "aiida-lupine")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="aiida-lupine-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def load_fast(spec: ModelSpec, device: str = "cpu") -> FastTensorNet:
    """Raises `UnsupportedError` if the model has a feature that is not covered, or if matgl disagrees."""
    path = cache_folder() / f"{_key(spec)}.npz"
    if potential := _from_file(path):
        return potential
    from filelock import FileLock

    with FileLock(cache_folder() / "lock"):  # Jobs that start together export and compile once.
        return _from_file(path) or _from_matgl(spec, path)


def _key(spec: ModelSpec) -> str:
    """Everything that the arrays or the compiled code depend on, so that a file's presence means both are ready."""
    sources = [(str(file), file.stat().st_mtime) for file in sorted(Path(__file__).parent.glob("*.py"))]
    parts = (spec.fingerprint, version("matgl"), numba.__version__, llvmlite.binding.get_host_cpu_name(), sources)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def _kernels(units: int) -> Kernels:
    # By default numba writes beside the source, and fails if neither that nor the home folder can be written.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return build_kernels(units)
    finally:
        numba.config.CACHE_DIR = previous


def _checked(arrays: dict[str, Any]) -> FastTensorNet:
    potential = FastTensorNet(arrays, _kernels(arrays["embedding.centre"].shape[1]))
    frames = probe_frames(potential.elements)
    expected = [Evaluation(*(arrays[f"probe.{n}.{name}"] for name in Evaluation._fields)) for n in range(len(frames))]
    if fault := disagreement(potential.evaluate(frames), expected):
        raise UnsupportedError(fault)
    return potential


def _from_file(path: Path) -> FastTensorNet | None:
    try:
        with np.load(path, allow_pickle=False) as file:
            return _checked(dict(file))
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, UnsupportedError):
        return None


def _from_matgl(spec: ModelSpec, path: Path) -> FastTensorNet:
    from aiida_lupine.potentials.loading import load_own_calculator
    from aiida_lupine.potentials.tensornet.export import export

    own = load_own_calculator(spec)
    try:
        arrays = export(own.calculator.potential)
    except (AttributeError, KeyError, ValueError, RuntimeError) as error:
        raise UnsupportedError(f"its modules are not laid out as expected ({error!r})") from None
    for index, evaluation in enumerate(own.evaluate(probe_frames(own.elements))):
        arrays |= {f"probe.{index}.{name}": np.array(value) for name, value in evaluation._asdict().items()}
    potential = _checked(arrays)
    with contextlib.suppress(OSError):  # A full disk costs the next job its head start, and this one nothing.
        np.savez(path.with_suffix(".part.npz"), **arrays)
        path.with_suffix(".part.npz").replace(path)
    return potential
