"""Which model, and which weights."""

from pathlib import Path
from typing import Literal

from aiida_lupine.records.base import Json, Record

MATGL_FILES = ("state.pt", "model.pt", "model.json")


def _name_files_and_package(content: Json) -> Json:
    if content["provider"] == "matgl":
        return content | {"files": MATGL_FILES, "package": "matgl"}
    return content | {"package": {"CHGNet": "chgnet", "SevenNet": "sevenn"}.get(content["architecture"])}


class ModelIdentity(Record):
    name: str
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

    @property
    def weights_file(self) -> Path | None:
        return self.folder / self.files[0] if self.folder else None
