"""See how a file of `torch.save` is laid out, without torch and without running anything that it names."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path, PurePosixPath
from typing import Any

from aiida_lupine.errors import InputError


class Placeholder:
    """Stands for every class and function that a pickle names, and for whatever they would give."""

    package = ""
    """The top-level package of the real one."""
    state: Any = None
    """An object's attributes."""

    def __init__(self, *_: Any, **__: Any) -> None:
        """Takes any arguments, and keeps none."""

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def _discard(self, *_: Any) -> "Placeholder":
        return Placeholder()

    __call__ = __setitem__ = append = extend = add = _discard


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        return type("Placeholder", (Placeholder,), {"package": module.partition(".")[0]})

    def persistent_load(self, _: Any) -> None:
        """A tensor's numbers, which are not needed."""


def read_outline(path: Path) -> Any:
    """The saved object, with its dicts, lists, text and numbers, and a `Placeholder` for all else."""
    try:
        with zipfile.ZipFile(path) as archive:
            if member := archive.testzip():
                raise zipfile.BadZipFile(f"{member} fails its checksum")
            (member,) = (name for name in archive.namelist() if PurePosixPath(name).parts[1:] == ("data.pkl",))
            with archive.open(member) as file:
                return _InertUnpickler(file).load()
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{path.name} is damaged, or is not a file of weights ({error})") from None
