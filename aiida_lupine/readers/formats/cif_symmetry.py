"""The symmetry that a CIF states: by its operators, magnetic ones too, or by a Hall symbol, a name or a number."""

import contextlib
import functools
import re
from typing import NamedTuple

import gemmi
import numpy as np
import spglib
from ase.cell import Cell

from aiida_lupine.errors import InputError
from aiida_lupine.readers.formats.cif_block import Block

_MOST_OPERATORS = 1536
_OPERATORS = ("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz")

_MAGNETIC_NAMES = ("_space_group_magn_name_bns", "_space_group_magn_number_bns")
_MODULATION = (
    "_space_group_symop_ssg_operation_algebraic",
    "_space_group_symop_magn_ssg_operation_algebraic",
    "_atom_site_fourier_wave_vector_seq_id",
)
_NAMES = ("_space_group_name_h-m_alt", "_symmetry_space_group_name_h-m", "_space_group_name_h-m_full")
_ICSD_ORIGINS = {"S": ":1", "Z": ":2"}


class Setting(NamedTuple):
    name: str
    operators: frozenset[str]
    """Triplets as gemmi spells them."""
    is_listed: bool = False

    def matrices(self) -> np.ndarray:
        """Each operator as a 4 x 4 matrix on fractional coordinates, with the identity first."""
        return _matrices(self.operators)


def possible_settings(block: Block, cell: Cell) -> list[Setting]:
    """Several if the file leaves a choice: of origin, or between a name and a part of its operators."""
    listed = _listed(block)
    if listed is None:
        settings = _named(block)
    else:
        settings = [listed] if _is_group(listed.operators) else []
        with contextlib.suppress(InputError):  # With operators, a name that no table has does no harm.
            settings += [named for named in _named(block) if listed.operators < named.operators]
        if not settings:
            raise InputError("the symmetry operators do not form a group: some are missing or mistyped")
    fitting = [setting for setting in settings if _fits(setting, cell)]
    if not fitting:
        raise InputError(f"the cell's lengths and angles do not have the symmetry of {settings[0].name}")
    return fitting


def _listed(block: Block) -> Setting | None:
    if block.texts(*_MODULATION):
        raise InputError("a modulated structure; give a commensurate supercell")
    if magnetic := block.texts("_space_group_symop_magn_operation_xyz"):
        # The fourth term reverses time, which moves no atom.
        centrings = block.texts("_space_group_symop_magn_centering_xyz") or ["x,y,z"]
        triplets, shifts = ([",".join(each.split(",")[:3]) for each in texts] for texts in (magnetic, centrings))
    elif block.texts(*_MAGNETIC_NAMES) and not block.texts(*_OPERATORS):
        raise InputError("a magnetic space group is named, but its operators are not listed")
    else:
        triplets, shifts = block.texts(*_OPERATORS), ["x,y,z"]
    if len(triplets) * len(shifts) > _MOST_OPERATORS:
        raise InputError(f"more than the limit of {_MOST_OPERATORS} symmetry operators")
    operators = frozenset(
        (_operator(shift) * _operator(each)).wrap().triplet() for shift in shifts for each in triplets
    )
    return Setting("the listed operators", operators | {"x,y,z"}, is_listed=True) if operators else None


def _operator(triplet: str) -> gemmi.Op:
    try:
        return gemmi.Op(triplet)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot use the symmetry operator {triplet[:40]!r}: {str(error)[:80]}") from None


def _named(block: Block) -> list[Setting]:
    if hall := block.text("_space_group_name_hall", "_symmetry_space_group_name_hall"):
        try:
            return [_setting(hall, gemmi.symops_from_hall(hall))]
        except (RuntimeError, ValueError):
            raise InputError(f"unknown Hall symbol {hall[:40]!r}; list the symmetry operators") from None
    number = block.text("_space_group_it_number", "_symmetry_int_tables_number")
    name = block.text(*_NAMES) or number or "P 1"
    name = re.sub(r"\s*:?\s*([SZ])$", lambda match: _ICSD_ORIGINS[match[1]], name)
    group = gemmi.find_spacegroup_by_name(name) or _by_full_name(name)
    if group is None:
        raise InputError(f"unknown space group {name[:40]!r}; list the symmetry operators")
    if number.isdecimal() and int(number) != group.number:
        raise InputError(f"the space group {name} has the number {group.number}, but the file says {number}")
    choice = block.text("_space_group_it_coordinate_system_code")[:1]
    groups = [each for each in gemmi.spacegroup_table_itb() if each.hm == group.hm] or [group]
    if ":" in name:
        groups = [group]
    groups = [each for each in groups if each.ext == choice] or groups
    return [_setting(each.xhm(), each.operations()) for each in groups]


def _by_full_name(name: str) -> gemmi.SpaceGroup | None:
    """For names such as `P 21/n 21/m 21/a`, which gemmi's table lacks."""
    symbol, colon, origin = re.sub(r"[\s_]", "", name).partition(":")
    for kind in map(spglib.get_spacegroup_type, range(1, 531)):
        if kind and re.sub(r"[\s_]", "", kind.international_full) == symbol:
            group = gemmi.find_spacegroup_by_ops(gemmi.symops_from_hall(kind.hall_symbol))
            return gemmi.find_spacegroup_by_name(group.hm + colon + origin)
    return None


def _setting(name: str, operations: gemmi.GroupOps) -> Setting:
    return Setting(name, frozenset(each.wrap().triplet() for each in operations))


@functools.lru_cache(maxsize=256)
def _matrices(operators: frozenset[str]) -> np.ndarray:
    return np.array([gemmi.Op(each).float_seitz() for each in ["x,y,z", *sorted(operators - {"x,y,z"})]])


@functools.lru_cache(maxsize=256)
def _is_group(operators: frozenset[str]) -> bool:
    members = [gemmi.Op(each) for each in operators]
    known = set(members)
    return all((first * second).wrap() in known for first in members for second in members)


def _fits(setting: Setting, cell: Cell) -> bool:
    rotations, metric = setting.matrices()[:, :3, :3], cell.array @ cell.array.T
    change = rotations.transpose(0, 2, 1) @ metric @ rotations - metric
    return bool((np.abs(change) < 0.01 * np.outer(cell.lengths(), cell.lengths())).all())
