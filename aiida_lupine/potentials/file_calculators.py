"""The makers' ASE calculators for a model that is one weights file."""

import contextlib
import io
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from aiida_lupine.errors import InputError
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.packages import missing_package
from aiida_lupine.records.models import ModelSpec


def _numpy_names() -> list[Any]:
    """What pickled arrays and numbers are rebuilt with, under the names of numpy 1 and of numpy 2."""
    builders: list[Any] = [np.zeros(0).__reduce__()[0], np.float64(0).__reduce__()[0]]
    renamed = [(builder, f"numpy.core.multiarray.{builder.__name__}") for builder in builders]
    return [np.ndarray, np.dtype, *builders, *renamed, *{type(np.dtype(code)) for code in "?bhilqBHILQefdU"}]


@contextlib.contextmanager
def _data_only(path: Path) -> Iterator[str]:
    """A copy with nothing but tensors and plain values, since the makers' loaders may run any pickle."""
    import torch

    try:
        with torch.serialization.safe_globals(_numpy_names()):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path.name} holds more than tensors and plain values, and its code is not run") from None
    with tempfile.TemporaryDirectory() as folder:
        torch.save(content, copy := str(Path(folder, "weights.pth")))
        yield copy


def _nequix(path: Path, modality: str | None, device: str) -> CalculatorPotential:
    from nequix.calculator import NequixCalculator

    calculator = NequixCalculator(model_path=path, use_kernel=False)
    return CalculatorPotential(calculator, calculator.cutoff, sorted(calculator.config["atomic_numbers"]))


def _sevennet(path: Path, modality: str | None, device: str) -> CalculatorPotential:
    from sevenn.calculator import SevenNetCalculator

    with _data_only(path) as copy:
        calculator = SevenNetCalculator(copy, modal=modality, device=device)
    return CalculatorPotential(calculator, calculator.cutoff, list(calculator.type_map))


def _mattersim(path: Path, modality: str | None, device: str) -> CalculatorPotential:
    from mattersim.forcefield import MatterSimCalculator, Potential

    with _data_only(path) as copy:
        potential = Potential.from_checkpoint(load_path=copy, device=device, load_training_state=False)
    settings = potential.model.model_args
    calculator = MatterSimCalculator(potential, device=device)
    return CalculatorPotential(calculator, settings["cutoff"], range(1, settings["max_z"] + 1))


def _mace(path: Path, modality: str | None, device: str) -> CalculatorPotential:
    """The file is a pickled module, so this runs its code: see `ModelSpec.runs_code`."""
    import torch
    from mace.calculators import MACECalculator

    model = torch.load(path, map_location=device, weights_only=False)
    # Double precision is its makers' advice for relaxations.
    calculator = MACECalculator(models=[model], device=device, default_dtype="float64", head=modality)
    return CalculatorPotential(calculator, calculator.r_max, list(calculator.z_table.zs))


_LOADERS = {"Nequix": _nequix, "SevenNet": _sevennet, "MatterSim": _mattersim, "MACE": _mace}


def load_file(spec: ModelSpec, device: str) -> CalculatorPotential:
    assert spec.weights_file is not None
    if fault := missing_package(spec):
        raise InputError(fault)
    # They print, and a caller's stdout may be JSON.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return _LOADERS[spec.architecture](spec.weights_file, spec.modality, device)
