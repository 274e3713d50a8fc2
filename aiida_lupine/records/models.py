"""Which model, and which weights."""

from pathlib import Path
from typing import Literal

from aiida_lupine.records.base import Json, Record

MATGL_FILES = ("state.pt", "model.pt", "model.json")

_FILE_CHECKSUMS = {
    "4ea22637d66a79e7243ded93005f168048e2058fcc084a0533753cd9eb8a0c4f": (
        "a7ff190d41efe5b8317a03d20a468e4036a1a3e64e0b14fdbab64ac3f4bfc09d"
    )
}
"""From the checksum of SevenNet-l3i5's tensors, by which release 0.1.0 knew it, to that of its file."""


def are_same_weights(first: str, second: str) -> bool:
    """Whether two checksums stand for the same weights."""
    return _FILE_CHECKSUMS.get(first, first) == _FILE_CHECKSUMS.get(second, second)


def _name_files_and_package(content: Json) -> Json:
    if content["provider"] == "matgl":
        return content | {"files": MATGL_FILES, "package": "matgl"}
    return content | {"package": {"CHGNet": "chgnet", "SevenNet": "sevenn"}.get(content["architecture"])}


class ModelIdentity(Record):
    name: str
    """The model's name."""
    sha256: str | None
    """Of the weights; null where only the worker can see them."""
    revision: str | None = None
    """The makers' commit, for downloaded weights."""


class ModelSpec(ModelIdentity):
    """All that the submitting side knows of a model."""

    migrations = (_name_files_and_package,)

    provider: Literal["matgl", "file", "package"]
    """`matgl`: a checkpoint folder. `file`: one weights file. `package`: the worker's packages hold the weights."""
    architecture: str
    fingerprint: str
    """Changes whenever anything that defines the model does, as far as this machine can see."""
    package: str | None = None
    """The makers' package, as pip names it."""
    files: tuple[str, ...] = ()
    """The files that are stored in the graph and travel with the jobs, the weights first."""
    folder: Path | None = None
    """Where those files are on this machine."""
    modality: str | None = None
    """Which level of theory a multi-fidelity model gives. The `name` ends with it, after an `@`."""

    @property
    def runs_code(self) -> bool:
        """Its file is a pickled module, and so can only be loaded by running it."""
        return (self.provider, self.architecture) == ("file", "MACE")

    @property
    def weights_file(self) -> Path | None:
        return self.folder / self.files[0] if self.folder else None
