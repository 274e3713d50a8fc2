"""From what the user typed to a model's weights and checksum, without importing torch."""

import functools
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from aiida_lupine.errors import InputError
from aiida_lupine.potentials import hub, nequix_download
from aiida_lupine.potentials.checksums import file_sha256 as file_sha256
from aiida_lupine.potentials.matgl_folders import PREPRINT_MODELS, describe_checkpoint
from aiida_lupine.potentials.packages import (
    CHGNET,
    EMT,
    PACKAGED_WEIGHTS,
    PROVIDER_PACKAGES,
    SEVENNET_0,
    SEVENNET_L3I5,
    SEVENNET_MF_0,
    install_advice,
    package_model,
    packaged_weights,
)
from aiida_lupine.potentials.weights_files import describe_file
from aiida_lupine.records.models import ModelSpec

LOGGER = logging.getLogger("aiida_lupine")
MODEL_PATH_VARIABLE = "AIIDA_LUPINE_MODEL_PATH"
CRYSTALS_MODEL = "nequix-oam-1"
"""The default for the elastic constants of any crystal."""
OFFLINE_MODEL = SEVENNET_L3I5
"""The most accurate that needs no download."""
OFFLINE_MODELS = (SEVENNET_0, CHGNET)
"""For a benchmark, whose ensemble needs two architectures."""

_SPELLINGS = {name.lower(): name for name in (EMT, *PACKAGED_WEIGHTS, *nequix_download.PINS)} | {
    "offline": OFFLINE_MODEL,
    "sevennet-0": SEVENNET_0,
    "7net-0": SEVENNET_0,
    "sevennet-l3i5": SEVENNET_L3I5,
    "7net-l3i5": SEVENNET_L3I5,
    "7net-mf-0": SEVENNET_MF_0,
}


def resolve_model(name: str) -> ModelSpec:
    """Find one model. `offline` is `OFFLINE_MODEL`; any other name is never replaced by another model."""
    typed = name.strip()
    if not typed:
        raise InputError("a model's name is empty")
    name = _SPELLINGS.get(typed.lower(), typed)
    if name == EMT:
        return package_model(EMT, "ase")
    if spec := _on_disk(typed) or _on_disk(name) or _with_modality(name):
        return spec
    if name in nequix_download.PINS:
        return ModelSpec.of(
            describe_file(nequix_download.checkpoint_file(name)), revision=nequix_download.PINS[name].commit
        )
    if name in PACKAGED_WEIGHTS:
        return package_model(name, PACKAGED_WEIGHTS[name][0])
    if os.sep in name:
        raise InputError(f"{name} is no weights file, and is not a model folder: there is no model.json in it")
    if re.fullmatch(r"[\w.-]+-PES[\w.-]*(@\w+)?", name):
        folder = hub.checkpoint_folder(*name.split("@"))
        return ModelSpec.of(describe_checkpoint(folder, name), revision=folder.name)
    entry = _look_up_in_matcalc(name)
    if entry["provider"] == "matgl":
        return resolve_model(entry["path"])
    return package_model(entry["name"], PROVIDER_PACKAGES.get(entry["provider"]))


def _on_disk(name: str) -> ModelSpec | None:
    search = [Path(entry).expanduser() for entry in os.environ.get(MODEL_PATH_VARIABLE, "").split(os.pathsep) if entry]
    for folder in (Path(name).expanduser(), *(entry / name for entry in search)):
        if (folder / "model.json").is_file():
            return describe_checkpoint(folder, folder.resolve().name if folder.name != name else name)
    # A file that only happens to be called like a known model, such as a log, does not stand for it.
    named = [] if name.lower() in _SPELLINGS else [Path(name).expanduser()]
    for file in (*named, *(entry / f"{name}.nqx" for entry in search)):
        if file.is_file():
            spec = describe_file(file)
            if file not in named and spec.architecture != "Nequix":
                raise InputError(f"{file} is not a Nequix model")
            return spec
    return None


def _with_modality(name: str) -> ModelSpec | None:
    """`FILE@MODALITY`, or the multi-fidelity SevenNet that is in its makers' package."""
    model, modality = name.rsplit("@", 1) if "@" in name else (name, None)
    if _SPELLINGS.get(model.lower()) == SEVENNET_MF_0:
        if (packaged := packaged_weights(SEVENNET_MF_0)) is None:
            raise InputError(install_advice(SEVENNET_MF_0, "sevenn"))
        return describe_file(packaged, modality, SEVENNET_MF_0)
    file = Path(model).expanduser()
    return describe_file(file, modality) if modality is not None and file.is_file() else None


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


def resolve_single(model: str | os.PathLike[str] | ModelSpec | None, default: str | None = None) -> ModelSpec:
    """The model for a workflow that takes one. The `default`, unless given, is the preprint's single model."""
    if isinstance(model, ModelSpec):
        return model
    default = default or PREPRINT_MODELS[0]
    if not is_auto(model):
        return resolve_model(default if model is None else os.fspath(model))
    try:
        return resolve_model(default)
    except InputError as error:
        LOGGER.warning(f"{default} cannot be had ({str(error).split('. ')[0]}), so {OFFLINE_MODEL} runs.")
        return resolve_model(OFFLINE_MODEL)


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


@functools.cache
def _look_up_in_matcalc(name: str) -> dict[str, str]:
    # In another process, since matcalc imports torch.
    command = [sys.executable, "-m", "aiida_lupine.potentials.matcalc_names", name]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()[-1])
    if "provider" not in answer:
        hint = f" Did you mean {' or '.join(answer['similar'])}?" if answer["similar"] else ""
        raise InputError(
            f"unknown model {name}: not a file or folder, not on {MODEL_PATH_VARIABLE} and not in matcalc's registry."
            + hint
        )
    return answer
