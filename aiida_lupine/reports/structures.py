"""Relaxed structures as files."""

import re
from collections.abc import Mapping
from pathlib import Path

from ase.io.vasp import write_vasp

from aiida_lupine.geometry.frames import Frame
from aiida_lupine.records.cases import Geometry

FOLDER = "structures"


def write_structures(cells: Mapping[str, Geometry], folder: Path, sort: bool = False) -> list[Path]:
    """Write each as `structures/<name>.vasp`. Unlike CIF, that format keeps the frame which the tensor is in.

    `sort` groups the atoms by element.
    """
    paths = []
    for name, geometry in cells.items():
        # File systems limit a name's bytes, not its letters.
        stem = re.sub(r"[^\w.-]+", "_", name).encode()[:200].decode(errors="ignore")
        paths.append(folder / FOLDER / f"{stem}.vasp")
        paths[-1].parent.mkdir(exist_ok=True)
        write_vasp(paths[-1], Frame.from_geometry(geometry).to_atoms(), direct=True, sort=sort)
    return paths
