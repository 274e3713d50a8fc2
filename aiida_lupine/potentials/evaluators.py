"""The ways to evaluate a model, the fastest first. To add one, add it to `EVALUATORS`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

from aiida_lupine.potentials.base import Potential
from aiida_lupine.records.models import ModelSpec


@dataclass(frozen=True)
class Evaluator:
    name: str
    serves: Callable[[ModelSpec, str], bool]
    """Whether it is worth trying for this model on this device."""
    loader: str
    """`module:function`, imported only on use. It takes the model and the device, and may raise `UnsupportedError`."""
    uses_makers_package: bool
    """The makers' package does the arithmetic, so that results depend on its version."""
    startup_seconds: float
    seconds_per_atom: float
    """Rough, on one core. Only the balance of jobs depends on these two."""

    def load(self, spec: ModelSpec, device: str) -> Potential:
        return pkgutil.resolve_name(self.loader)(spec, device)


EVALUATORS = (
    Evaluator(
        name="tensornet-fused",
        serves=lambda spec, device: (spec.provider, spec.architecture, device) == ("matgl", "TensorNet", "cpu"),
        loader="aiida_lupine.potentials.tensornet.loading:load_fused",
        uses_makers_package=False,
        startup_seconds=1.0,
        seconds_per_atom=1e-4,
    ),
    Evaluator(
        name="m3gnet-fused",
        serves=lambda spec, device: (spec.provider, spec.architecture, device) == ("matgl", "M3GNet", "cpu"),
        loader="aiida_lupine.potentials.m3gnet.loading:load_fused",
        uses_makers_package=False,
        startup_seconds=1.0,
        seconds_per_atom=1e-3,
    ),
    Evaluator(
        name="nequip-fused",
        serves=lambda spec, device: spec.architecture in ("Nequix", "SevenNet") and device == "cpu",
        loader="aiida_lupine.potentials.nequip.loading:load_fused",
        uses_makers_package=False,
        startup_seconds=1.0,
        seconds_per_atom=2.5e-4,
    ),
    Evaluator(
        name="nequip-batched",
        serves=lambda spec, device: spec.architecture in ("Nequix", "SevenNet") and device != "cpu",
        loader="aiida_lupine.potentials.nequip.loading:load_fused",
        uses_makers_package=False,
        startup_seconds=4.0,
        seconds_per_atom=5e-5,
    ),
    Evaluator(
        name="matgl-batched",
        serves=lambda spec, _: spec.provider == "matgl",
        loader="aiida_lupine.potentials.matgl_path:load_batched",
        uses_makers_package=True,
        startup_seconds=6.0,
        seconds_per_atom=2e-3,
    ),
    Evaluator(
        name="makers-batched",
        serves=lambda spec, _: spec.architecture in ("MACE", "SevenNet"),
        loader="aiida_lupine.potentials.makers_batches:load_batched",
        uses_makers_package=True,
        startup_seconds=6.0,
        seconds_per_atom=8e-3,
    ),
    Evaluator(
        name="ase",
        serves=lambda *_: True,
        loader="aiida_lupine.potentials.loading:load_warm_calculator",
        uses_makers_package=True,
        startup_seconds=6.0,
        seconds_per_atom=8e-3,
    ),
)


def evaluators_for(spec: ModelSpec, device: str) -> list[Evaluator]:
    return [evaluator for evaluator in EVALUATORS if evaluator.serves(spec, device)]


def uses_makers_package(name: str) -> bool:
    """Of the evaluator that a result names."""
    return all(evaluator.uses_makers_package for evaluator in EVALUATORS if evaluator.name == name)
