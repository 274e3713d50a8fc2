"""From what the user typed to a model's weights and checksum, without importing torch."""

import functools
import hashlib
import importlib.util
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from aiida_lupine.errors import InputError
from aiida_lupine.potentials import hub
from aiida_lupine.records.models import MATGL_FILES, ModelSpec

LOGGER = logging.getLogger("aiida_lupine")
MODEL_PATH_VARIABLE = "AIIDA_LUPINE_MODEL_PATH"
PREPRINT_MODELS = (
    "TensorNet-PES-MatPES-PBE-2025.2",
    "M3GNet-PES-MatPES-PBE-2025.2",
    "CHGNet-PES-MatPES-PBE-2025.2.10",
)
CHGNET = "CHGNet-MPtrj-0.3.0"
EMT = "EMT"
OFFLINE_MODELS = ("SevenNet-MPtrj-0", CHGNET)

# Weights inside their makers' packages, as (package, file).
PACKAGED_WEIGHTS = {
    CHGNET: ("chgnet", "pretrained/0.3.0/chgnet_0.3.0_e29f68s314m37.pth.tar"),
    "SevenNet-MPtrj-0": ("sevenn", "pretrained_potentials/SevenNet_0__11Jul2024/checkpoint_sevennet_0.pth"),
}
# Lets an old checkpoint be refused before a job starts. matgl itself has the last word, in the worker.
LEAST_VERSIONS = {"Potential": 3, "TensorNet": 2, "M3GNet": 2}

WITHOUT_CHECKSUM = ("tensorpotential", "deepmd-kit")
"""Packages whose loaded weights are not torch's, so that not even the worker can identify them."""

# The package behind each of matcalc's providers, as pip names it.
_PACKAGES = {
    "mace_mp": "mace-torch",
    "sevennet": "sevenn",
    "grace": "tensorpotential",
    "orb": "orb-models",
    "mattersim": "mattersim",
    "fairchem": "fairchem-core",
    "upet": "upet",
    "deepmd": "deepmd-kit",
}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def incompatible_checkpoint(name: str) -> InputError:
    return InputError(
        f"model {name} was saved by an incompatible matgl version: it would load, and be wrong for every compound. "
        "Use a checkpoint saved for matgl 4.1 or later."
    )


def has_retrained_weights(name: str) -> bool:
    """The makers retrained the default models for today's matgl, but have published them with old version marks too.

    So these are judged by how they behave, in the worker.
    """
    return name.partition("@")[0] in PREPRINT_MODELS


def resolve_model(name: str) -> ModelSpec:
    """Find one model. `offline` is the first offline model; any other name is never replaced by another model."""
    name = name.strip()
    if name.lower() == "offline":
        name = OFFLINE_MODELS[0]
    if name.upper() == EMT:
        return _package_model(EMT, "ase")
    if not name:
        raise InputError("a model's name is empty")
    search = [Path(entry) for entry in os.environ.get(MODEL_PATH_VARIABLE, "").split(os.pathsep) if entry]
    for folder in (Path(name).expanduser(), *(entry.expanduser() / name for entry in search)):
        if (folder / "model.json").is_file():
            return describe_checkpoint(folder, folder.resolve().name if folder.name != name else name)
    for file in (Path(name).expanduser(), *(entry.expanduser() / f"{name}.nqx" for entry in search)):
        if file.suffix == ".nqx" and file.is_file():
            sha256 = file_sha256(file)
            return ModelSpec(
                name=file.stem,
                provider="file",
                architecture="Nequix",
                sha256=sha256,
                fingerprint=sha256,
                package="nequix",
                files=(file.name,),
                folder=file.parent.absolute(),
            )
    for known in PACKAGED_WEIGHTS:
        if known.lower() == name.lower():
            return _package_model(known, PACKAGED_WEIGHTS[known][0])
    if os.sep in name:
        raise InputError(f"{name} is not a model folder: there is no model.json in it")
    if re.fullmatch(r"[\w.-]+-PES[\w.-]*(@\w+)?", name):
        folder = hub.checkpoint_folder(*name.split("@"))
        return ModelSpec.of(describe_checkpoint(folder, name), revision=folder.name)
    entry = _look_up_in_matcalc(name)
    if entry["provider"] == "matgl":
        return resolve_model(entry["path"])
    return _package_model(entry["name"], _PACKAGES.get(entry["provider"]))


def resolve_models(models: str | Sequence[str | ModelSpec] | None) -> list[ModelSpec]:
    """Find the models in a list or in comma-separated text.

    None means the preprint's models, `offline` those that need no download, and `auto` the former if they can be had.
    """
    if models is None:
        models = PREPRINT_MODELS
    if isinstance(models, str):
        models = [name for name in models.split(",") if name.strip()]
    if not models:
        raise InputError("no model is named")
    specs = [spec for model in models for spec in ([model] if isinstance(model, ModelSpec) else _expand(str(model)))]
    return list(dict.fromkeys(specs))


def resolve_single(model: str | ModelSpec | None) -> ModelSpec:
    """The model for a workflow that takes one: by default the preprint's single model."""
    return resolve_models([PREPRINT_MODELS[0] if model is None else model])[0]


def is_auto(models: object) -> bool:
    return isinstance(models, str) and models.strip().lower() == "auto"


def fallback_notice(cause: str) -> str:
    return f"The preprint's models cannot be had ({cause}), so the offline ones run: {', '.join(OFFLINE_MODELS)}."


def _expand(name: str) -> list[ModelSpec]:
    if name.strip().lower() == "offline":
        return resolve_models(OFFLINE_MODELS)
    if not is_auto(name):
        return [resolve_model(name)]
    try:
        return resolve_models(PREPRINT_MODELS)
    except InputError as error:
        LOGGER.warning(fallback_notice(str(error).split(". ")[0]))
        return resolve_models(OFFLINE_MODELS)


def describe_checkpoint(folder: Path, name: str) -> ModelSpec:
    missing = [file for file in MATGL_FILES if not (folder / file).is_file()]
    if missing:
        raise InputError(f"model {name} lacks {' and '.join(missing)}")
    try:
        outer = json.loads((folder / "model.json").read_bytes())
        inner = outer["kwargs"]["model"]
        versions = {part["@class"]: int(part.get("@model_version", 0)) for part in (outer, inner)}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"the model.json of {name} does not describe a matgl potential ({error!r})") from None
    if not has_retrained_weights(name) and any(
        version < LEAST_VERSIONS.get(kind, 0) for kind, version in versions.items()
    ):
        raise incompatible_checkpoint(name)
    sha256 = file_sha256(folder / "state.pt")
    fingerprint = hashlib.sha256((sha256 + file_sha256(folder / "model.pt")).encode()).hexdigest()
    return ModelSpec(
        name=name,
        provider="matgl",
        architecture=inner["@class"],
        sha256=sha256,
        fingerprint=fingerprint,
        package="matgl",
        files=MATGL_FILES,
        folder=folder.absolute(),
    )


def packaged_weights(name: str) -> Path | None:
    """The weights file of an offline model, if its package is installed here."""
    if name not in PACKAGED_WEIGHTS:
        return None
    package, file = PACKAGED_WEIGHTS[name]
    found = importlib.util.find_spec(package)
    return Path(found.origin).parent / file if found and found.origin else None


def _package_model(name: str, package: str | None) -> ModelSpec:
    weights = packaged_weights(name)
    sha256 = file_sha256(weights) if weights else None
    return ModelSpec(
        name=name,
        provider="package",
        architecture=name.split("-")[0],
        sha256=sha256,
        fingerprint=sha256 or name,
        package=package,
    )


@functools.cache
def _look_up_in_matcalc(name: str) -> dict[str, str]:
    # In another process, since matcalc imports torch.
    command = [sys.executable, "-m", "aiida_lupine.potentials.matcalc_names", name]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()[-1])
    if "provider" not in answer:
        hint = f" Did you mean {' or '.join(answer['similar'])}?" if answer["similar"] else ""
        raise InputError(
            f"unknown model {name}: not a folder, not on {MODEL_PATH_VARIABLE} and not in matcalc's registry.{hint}"
        )
    return answer
