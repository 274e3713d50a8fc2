"""The cubic compounds from which the benchmark's deployable arm learns."""

import json
from pathlib import Path

from aiida_lupine.records.benchmark import ReferenceCompound

SHIPPED_COMPOUNDS = Path(__file__).parents[1] / "data" / "cubic_compounds.json"


def read_compounds() -> dict[str, ReferenceCompound]:
    """By formula."""
    compounds = json.loads(SHIPPED_COMPOUNDS.read_bytes())["compounds"]
    return {formula: ReferenceCompound.from_dict(each) for formula, each in compounds.items()}
