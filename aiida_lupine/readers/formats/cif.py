"""CIF and magnetic CIF. gemmi parses the text and knows the space groups."""

import re

import gemmi
import numpy as np
from ase import Atoms
from ase.cell import Cell
from ase.data import covalent_radii

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.cif_block import Block, as_number
from aiida_lupine.readers.formats.cif_cell import Filled, fill_cell, nearest
from aiida_lupine.readers.formats.cif_sites import listed_sites
from aiida_lupine.readers.formats.cif_symmetry import possible_settings
from aiida_lupine.readers.formats.entries import NOTES, Entry, attempt, check_structure_count


def read_cif(content: str) -> list[Entry]:
    blocks = _blocks(content)
    if any(isinstance(block, InputError) for block in blocks):
        # gemmi stops at the first fault, so the other blocks are parsed apart.
        parts = re.split(r"(?im)^(?=data_)", content)
        check_structure_count(len(parts) - 1)
        blocks, line = [], 0
        for part in parts:
            blocks += _blocks(part, line)
            line += part.count("\n")
    check_structure_count(len(blocks))
    return [attempt(_crystal, block) if isinstance(block, Block) else block for block in blocks]


def _blocks(content: str, lines_before: int = 0) -> list[Block | InputError]:
    """Those that describe a crystal, and not just the paper."""
    try:
        # Only free text can be outside ASCII. The checks that are off would refuse two blocks of one name.
        document = gemmi.cif.read_string(content.encode("ascii", "replace"), check_level=0)
    except (ValueError, RuntimeError) as error:
        cause = re.sub(r"^\w+:(\d+)\S*", lambda match: f"line {int(match[1]) + lines_before}:", str(error))
        return [InputError(f"not valid CIF: {cause[:200]}")]
    return [block for block in map(Block, document) if block.has("_atom_site_fract_x", "_atom_site_cartn_x")]


def _cell(block: Block) -> Cell:
    lengths = [block.number(f"_cell_length_{axis}") for axis in "abc"]
    if None in lengths:
        raise InputError("not periodic in three dimensions: a length of the cell is missing")
    tags = [f"_cell_angle_{name}" for name in ("alpha", "beta", "gamma")]
    angles = [as_number(block.raw(tag)[0], tag) if block.has(tag) else 90 for tag in tags]
    parameters = np.array([*lengths, *angles], dtype=float)
    cosines = np.cos(np.radians(angles))
    if parameters.min() <= 0 or max(angles) >= 180 or 1 - cosines @ cosines + 2 * cosines.prod() < 1e-8:
        raise InputError(f"no cell has the lengths and angles {' '.join(f'{each:g}' for each in parameters)}")
    return Cell.fromcellpar(parameters)


def _crystal(block: Block) -> Atoms:
    cell = _cell(block)
    sites = listed_sites(block, cell)
    outcomes = [attempt(fill_cell, block, cell, sites, setting) for setting in possible_settings(block, cell)]
    filled = [outcome for outcome in outcomes if isinstance(outcome, Filled)]
    if not filled:
        raise InputError(str(outcomes[0]))
    atoms, notes = _choose(filled)
    volume = block.number("_cell_volume")
    if volume and abs(volume / cell.volume - 1) > 0.02:
        notes.append(f"Its lengths and angles were used. They give {cell.volume:.1f} A^3, where it states {volume:g}.")
    atoms.info[NOTES] = notes
    return atoms


def _choose(filled: list[Filled]) -> tuple[Atoms, list[str]]:
    """The crystal, and a note if the file left a choice that the distances between atoms settle."""
    if all(_are_alike(filled[0].atoms, other.atoms) for other in filled[1:]):
        return filled[0].atoms, []
    *_, second, best = sorted(filled, key=lambda each: _room(each.atoms))
    is_origin = not any(each.setting.is_listed for each in filled)
    if is_origin and _room(second.atoms) < 0.9 * min(1, _room(best.atoms)):
        return best.atoms, [f"It states no origin. {best.setting.name} was used, since the other crowds the atoms."]
    choices = " and ".join(f"{each.atoms.get_chemical_formula('metal')} by {each.setting.name}" for each in filled)
    raise InputError(
        f"its symmetry is ambiguous, and gives {choices}; list all the operators, or add the formula and Z"
    )


def _are_alike(first: Atoms, second: Atoms) -> bool:
    if sorted(first.numbers) != sorted(second.numbers):
        return False
    own, other = (np.sort(nearest(atoms)[0], axis=0) for atoms in (first, second))
    return bool(np.allclose(own, other, atol=0.01))


def _room(atoms: Atoms) -> float:
    """The least ratio of a distance to the sum of the two covalent radii."""
    distances, others = nearest(atoms)
    radii = covalent_radii[atoms.numbers]
    return float((distances / (radii[:, None] + radii[others])).min())
