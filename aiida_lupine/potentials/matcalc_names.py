"""Print what matcalc's registry says of one name, as JSON. Run as a module."""

import difflib
import json
import sys

from matcalc.utils import MODEL_ALIASES, MODEL_REGISTRY

from aiida_lupine.potentials.nequix_download import PINS
from aiida_lupine.potentials.packages import PACKAGED_WEIGHTS


def main(name: str) -> None:
    canonical = ({key.lower(): key for key in MODEL_REGISTRY} | MODEL_ALIASES).get(name.lower())
    if canonical:
        print(json.dumps({**MODEL_REGISTRY[canonical], "name": canonical}))
    else:
        print(
            json.dumps({"similar": difflib.get_close_matches(name, {*MODEL_REGISTRY, *PACKAGED_WEIGHTS, *PINS}, n=2)})
        )


if __name__ == "__main__":
    main(sys.argv[1])
