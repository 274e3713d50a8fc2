"""Tell from a weights file's content which model it is. Nothing in the file is run, and torch is not imported."""

import contextlib
import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aiida_lupine.errors import InputError
from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.checksums import file_sha256
from aiida_lupine.potentials.torch_outline import Placeholder, read_outline
from aiida_lupine.records.models import ModelSpec

_KINDS = "a Nequix .nqx, a SevenNet .pth, a MACE .model or a MatterSim .pth"
# PBE as the Materials Project computes it, in SevenNet's words, and then the head that MACE's fine-tuning trains.
_USUAL_MODALITIES = ("mpa", "pbe", "default")


class _Kind(NamedTuple):
    architecture: str
    package: str
    modalities: Sequence[str] = ()
    """Where the model gives several levels of theory."""
    default_modality: str | None = None


def check_nequix(path: Path) -> None:
    """Raises `InputError` unless the file holds a whole model."""
    from aiida_lupine.potentials.nequip.nequix import read_nequix

    try:
        with contextlib.suppress(UnsupportedError):  # Sound, and for its makers' package to evaluate.
            read_nequix(path)
    except (InputError, ValueError, IndexError):
        raise InputError(f"{path.name} is damaged or cut short, or is not {_KINDS}") from None


def _kind_of(path: Path) -> _Kind:
    if not zipfile.is_zipfile(path):
        check_nequix(path)
        return _Kind("Nequix", "nequix")
    match read_outline(path):
        case {"model_state_dict": _, "config": {"_modal_map": dict(modalities), "use_modality": True} as config}:
            return _Kind("SevenNet", "sevenn", list(map(str, modalities)), config.get("default_modal"))
        case {"model_state_dict": _, "config": {"cutoff": _}}:
            return _Kind("SevenNet", "sevenn")
        case {"model": _, "model_args": _, "model_name": "m3gnet"}:
            return _Kind("MatterSim", "mattersim")
        case Placeholder(package="mace", state={"heads": [_, _, *_] as heads}):
            return _Kind("MACE", "mace-torch", list(map(str, heads)))
        case Placeholder(package="mace"):
            return _Kind("MACE", "mace-torch")
    raise InputError(f"{path.name} was saved by torch, but is not {_KINDS}")


def _choose_modality(path: Path, kind: _Kind, asked: str | None) -> str | None:
    if not kind.modalities:
        if asked is not None:
            raise InputError(f"{path.name} gives one level of theory only, so `@{asked}` cannot be chosen")
        return None
    known = {modality.lower(): modality for modality in kind.modalities}
    wanted = [asked] if asked is not None else [*_USUAL_MODALITIES, str(kind.default_modality)]
    for modality in wanted:
        if modality.lower() in known:
            return known[modality.lower()]
    raise InputError(f"{path.name} gives {', '.join(kind.modalities)}: choose one, as in {path}@{kind.modalities[0]}")


def describe_file(path: Path, modality: str | None = None, name: str | None = None) -> ModelSpec:
    """The model in one file, by default named after it. `modality` chooses among its levels of theory."""
    try:
        sha256 = file_sha256(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    kind = _kind_of(path)
    spec = ModelSpec(
        name=name or path.stem,
        provider="file",
        architecture=kind.architecture,
        sha256=sha256,
        fingerprint=sha256,
        package=kind.package,
        files=(path.name,),
        folder=path.parent.absolute(),
    )
    if (chosen := _choose_modality(path, kind, modality)) is None:
        return spec
    fingerprint = hashlib.sha256(f"{sha256}@{chosen}".encode()).hexdigest()
    return ModelSpec.of(spec, name=f"{spec.name}@{chosen}", modality=chosen, fingerprint=fingerprint)
