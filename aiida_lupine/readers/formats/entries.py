"""What the readers of structure files share: their limits, and how one structure fails alone."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from ase import Atoms

from aiida_lupine.errors import InputError

MOST_ATOMS = 10_000
MOST_FRAMES = 50_000
NOTES = "notes of the reader"
"""The key in `Atoms.info` of sentences for the user."""

Entry: TypeAlias = Atoms | InputError
_Result = TypeVar("_Result")


def attempt(read: Callable[..., _Result], *arguments: Any) -> _Result | InputError:
    """The result, or the reason why there is none. A library's warning is one: it has guessed or skipped something."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            warnings.simplefilter("error", RuntimeWarning)
            # These are about running a calculator that some of ASE's readers attach.
            warnings.filterwarnings("ignore", module=r"ase\.calculators")
            warnings.filterwarnings("ignore", "read_cell: Warning - Was not able to validate CASTEP")
            return read(*arguments)
    except InputError as error:
        return error
    except Exception as error:  # The libraries raise whatever a broken file trips.
        cause = " ".join(str(error).split())[:300]
        return InputError(f"damaged or not in this format ({type(error).__name__}: {cause})")


def check_atom_count(count: int) -> None:
    if not 0 < count <= MOST_ATOMS:
        raise InputError(f"{count} atoms, where 1 to {MOST_ATOMS} are allowed")


def check_structure_count(count: int) -> None:
    if count > MOST_FRAMES:
        raise InputError(f"more than the limit of {MOST_FRAMES} structures")


def check_ordered(shares: Mapping[str, float]) -> None:
    """Refuse a site, given as each element's share of it, unless one element fills it."""
    if len(shares) > 1 or not all(abs(share - 1) <= 1e-3 for share in shares.values()):
        raise partial_occupancy(", ".join(f"{element} {share:g}" for element, share in shares.items()))


def partial_occupancy(detail: str) -> InputError:
    return InputError(f"partial occupancy ({detail}); give an ordered structure")
