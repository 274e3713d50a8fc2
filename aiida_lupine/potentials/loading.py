"""Choose the fastest path that reproduces a model's own calculator."""

import hashlib
import warnings
from typing import Any

from aiida_lupine.errors import InputError
from aiida_lupine.potentials.ase_bridge import CalculatorPotential
from aiida_lupine.potentials.base import Potential, UnsupportedError
from aiida_lupine.potentials.checksums import file_sha256
from aiida_lupine.potentials.evaluators import evaluators_for
from aiida_lupine.potentials.file_calculators import load_file
from aiida_lupine.potentials.packages import (
    CHGNET,
    EMT,
    PACKAGED_WEIGHTS,
    SEVENNET_L3I5,
    install_advice,
    missing_package,
    packaged_weights,
)
from aiida_lupine.potentials.probe import probe_frames
from aiida_lupine.records.models import ModelSpec


def load_potential(spec: ModelSpec, device: str = "cpu") -> Potential:
    """Load a model and evaluate it once, so that later timings hold no first-call costs."""
    if device != "cpu":
        import torch

        if device != "cuda" or not torch.cuda.is_available():
            raise InputError(f"device {device} is not available to torch here")
    *fast, last = evaluators_for(spec, device)
    notes = []
    for evaluator in fast:
        try:
            potential = evaluator.load(spec, device)
            break
        except UnsupportedError as error:
            notes.append(f"{evaluator.name} was not used: {error}")
    else:
        potential = last.load(spec, device)
    potential.note = "; ".join(filter(None, [*notes, potential.note])) or None
    return potential


def load_warm_calculator(spec: ModelSpec, device: str = "cpu") -> CalculatorPotential:
    potential = load_own_calculator(spec, device)
    potential.evaluate(probe_frames(potential.elements)[-1:])
    return potential


def load_own_calculator(spec: ModelSpec, device: str = "cpu") -> CalculatorPotential:
    """The model through its makers' ASE calculator."""
    if spec.provider == "matgl" and spec.folder is not None:
        from aiida_lupine.potentials import matgl_path

        return matgl_path.own_calculator(matgl_path.load_module(spec.folder, spec.name, device))
    if spec.name == EMT:
        from ase.calculators import emt
        from ase.data import atomic_numbers

        return CalculatorPotential(
            emt.EMT(), elements=[atomic_numbers[e] for e in ("Al", "Ni", "Cu", "Pd", "Ag", "Pt", "Au")]
        )
    if spec.provider == "file":
        return load_file(spec, device)
    if spec.name in PACKAGED_WEIGHTS and packaged_weights(spec.name) is None:
        raise InputError(install_advice(spec.name, PACKAGED_WEIGHTS[spec.name][0]))
    with warnings.catch_warnings(action="ignore"):
        return _load_chgnet(device) if spec.name == CHGNET else _load_from_matcalc(spec, device)


def _load_chgnet(device: str) -> CalculatorPotential:
    import contextlib
    import io

    from chgnet.model import CHGNet, CHGNetCalculator

    with contextlib.redirect_stdout(io.StringIO()):  # It prints, and a caller's stdout may be JSON.
        model = CHGNet.load(model_name="0.3.0", use_device=device, verbose=False).requires_grad_(False)
        calculator = CHGNetCalculator(model, use_device=device)
    known = range(1, model.atom_embedding.embedding.num_embeddings + 1)
    return CalculatorPotential(calculator, model.graph_converter.atom_graph_cutoff, known)


def _load_from_matcalc(spec: ModelSpec, device: str) -> CalculatorPotential:
    from matcalc.utils import MODEL_REGISTRY, PESCalculator

    provider = MODEL_REGISTRY[spec.name]["provider"]
    options = {} if provider in ("grace", "deepmd") else {"device": device}
    if provider == "mace_mp":
        options["default_dtype"] = "float64"  # Its makers' advice for relaxations.
    try:
        calculator = PESCalculator.load_universal(spec.name, **options)
    except ImportError as error:
        raise InputError(missing_package(spec) or f"model {spec.name} cannot be loaded. {error}") from None
    cutoff = getattr(calculator, "cutoff", None) or getattr(calculator, "r_max", None)
    return CalculatorPotential(calculator, cutoff, list(getattr(calculator, "type_map", None) or ()) or None)


def weights_sha256(spec: ModelSpec, potential: Potential) -> str | None:
    """The checksum of the weights that were loaded here: of their file if known, else of the torch tensors."""
    file = spec.weights_file or packaged_weights(spec.name)
    # Release 0.1.0 knew this model by its tensors, and the nodes that it stored must go on giving that checksum.
    if file and (spec.name, spec.sha256) != (SEVENNET_L3I5, None):
        return file_sha256(file)
    if potential.sha256:
        return potential.sha256
    if spec.name == EMT:
        from ase.calculators import emt

        return hashlib.sha256(repr(emt.parameters).encode()).hexdigest()
    modules = _torch_modules(getattr(potential, "calculator", None))
    digest = hashlib.sha256()
    for module in modules:
        for parameter in module.parameters():
            digest.update(parameter.detach().cpu().double().numpy().tobytes())
    return digest.hexdigest() if modules else None


def _torch_modules(holder: Any, depth: int = 3) -> list[Any]:
    import torch

    if isinstance(holder, torch.nn.Module):
        return [holder]
    if depth == 0:
        return []
    members = holder if isinstance(holder, list | tuple) else getattr(holder, "__dict__", {}).values()
    return [module for member in members for module in _torch_modules(member, depth - 1)]
