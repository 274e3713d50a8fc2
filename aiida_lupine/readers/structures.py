"""Crystals from CIF, POSCAR, extended XYZ and the other formats that ASE reads."""

import io
import warnings
from pathlib import Path

import numpy as np
from ase import Atoms

from aiida_lupine.errors import InputError
from aiida_lupine.readers import text

MOST_ATOMS = 10_000


def read_frames(path: Path) -> list[Atoms]:
    """Every structure in the file, unchecked."""
    from ase.io import formats

    try:
        is_vasp = any(mark in path.name.lower() for mark in ("poscar", "contcar"))
        kind = "vasp" if is_vasp and path.suffix.lower() not in (".cif", ".gz") else formats.filetype(str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except formats.UnknownFileTypeError:
        kind = ""
    if kind not in formats.ioformats:
        raise InputError(f"{path} is empty or of an unknown format; name it *.cif, *.extxyz or POSCAR*")
    if kind in ("cif", "vasp", "extxyz", "xyz") and formats.get_compression(str(path))[1] is None:
        return parse_frames(text.read_text(path), kind, path)
    return _read(str(path), kind, path)


def parse_frames(content: str, kind: str, source: object) -> list[Atoms]:
    if kind == "cif":
        # Only free text can be outside ASCII, and ASE decodes as Latin-1.
        return _read(io.BytesIO(content.encode("ascii", "replace")), kind, source)
    if kind == "vasp":
        title, *lines = content.split("\n")
        return _read(io.StringIO("\n".join([title, *filter(str.strip, lines), ""])), kind, source)
    return _read(io.StringIO(_xyz_frames(content, source)), "extxyz", source)


def _xyz_frames(content: str, source: object) -> str:
    """Without the blank lines between frames, at the first of which ASE would stop in silence."""
    lines, position = content.splitlines(), 0
    kept: list[str] = []
    while position < len(lines):
        count = lines[position].strip()
        if count and not count.isdecimal():
            raise InputError(f"{source}, line {position + 1}: expected the number of atoms, not {count[:30]!r}")
        size = int(count) + 2 if count else 1
        kept += lines[position : position + size] if count else []
        position += size
    return "\n".join([*kept, ""])


def _read(file: object, kind: str, source: object) -> list[Atoms]:
    import ase.io

    try:
        with warnings.catch_warnings(action="ignore"):
            frames = ase.io.read(file, ":", format=kind, do_not_split_by_at_sign=True)
    except Exception as error:  # ASE's readers raise whatever a broken file trips.
        raise InputError(f"{source} cannot be read as {kind}: {str(error) or type(error).__name__}") from None
    if not frames:
        raise InputError(f"{source} holds no structure")
    return frames


def as_crystal(atoms: Atoms) -> Atoms:
    """The free, ordered crystal alone: no constraints, stored results or moments."""
    for site in atoms.info.get("occupancy", {}).values():
        if len(site) > 1 or any(isinstance(share, int | float) and abs(share - 1) > 1e-3 for share in site.values()):
            raise InputError(
                f"partial occupancy ({', '.join(f'{e} {x}' for e, x in site.items())}); give an ordered structure"
            )
    if not 0 < len(atoms) <= MOST_ATOMS:
        raise InputError(f"{len(atoms)} atoms, where 1 to {MOST_ATOMS} are allowed")
    if not (np.isfinite(atoms.positions).all() and np.isfinite(atoms.cell.array).all()):
        raise InputError("a coordinate is not a number")
    if not atoms.pbc.all() or atoms.cell.rank < 3 or atoms.get_volume() < 1e-3:
        raise InputError("not periodic in three dimensions")
    if not atoms.numbers.all():
        raise InputError("a site has no element")
    return Atoms(atoms.numbers, atoms.positions, cell=atoms.cell.array, pbc=True)


def read_named(path: Path) -> dict[str, Atoms]:
    """The file's unchecked structures, named `path`, or `path@0`, `path@1` and so on where there are several."""
    frames = read_frames(path)
    return {f"{path}@{index}" if len(frames) > 1 else str(path): atoms for index, atoms in enumerate(frames)}
