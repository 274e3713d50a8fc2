"""`python tests/models/nequix_makers.py FILE.nqx...`, in an environment that has the `nequix` package.

It records what the makers' calculator gives on the test compounds: for the files named, into the package, and for two
small networks with random weights, which it saves here, for the tests.
"""

import json
import sys
from pathlib import Path

import jax
import numpy as np
from nequix.model import Nequix, save_model

from aiida_lupine.potentials.fused.cache import with_probe_results
from aiida_lupine.potentials.loading import load_own_calculator
from aiida_lupine.potentials.names import resolve_model
from aiida_lupine.potentials.nequip.loading import MAKERS_RESULTS

HERE = Path(__file__).parent
COMMON = {"radial_mlp_size": 6, "mlp_init_scale": 4.0, "shift": -1.5, "scale": 0.7, "avg_n_neighbors": 9.0}
RANDOM = {
    "by-element": {
        "hidden_irreps": "6x0e + 3x1o",
        "lmax": 2,
        "cutoff": 4.5,
        "n_layers": 3,
        "index_weights": True,
        "layer_norm": False,
        "radial_basis_size": 5,
        "radial_mlp_layers": 3,
        "radial_polynomial_p": 2.0,
    },
    "normed": {
        "hidden_irreps": "18x0e + 4x1o + 2x2e",
        "lmax": 3,
        "cutoff": 5.5,
        "n_layers": 3,
        "index_weights": False,
        "layer_norm": True,
        "radial_basis_size": 6,
        "radial_mlp_layers": 1,
        "radial_polynomial_p": 5.0,
    },
}


def results(file):
    spec = resolve_model(str(file))
    return {
        spec.sha256: {name: each.tolist() for name, each in with_probe_results({}, load_own_calculator(spec)).items()}
    }


small = {}
for name, settings in RANDOM.items():
    model = Nequix(jax.random.key(0), n_species=4, atom_energies=[-1.0, -2.0, -0.5, -3.0], **settings, **COMMON)
    random = np.random.default_rng(0)  # The norm's gains start at one, where a slip in their use would not show.
    model = jax.tree.map(
        lambda each, random=random: (
            each * random.uniform(0.7, 1.3, np.shape(each)).astype("f") if np.ndim(each) else each
        ),
        model,
    )
    save_model(HERE / f"{name}.nqx", model, {"atomic_numbers": [8, 12, 26, 42], **settings, **COMMON})
    small |= results(HERE / f"{name}.nqx")
(HERE / "nequix_probes.json").write_text(json.dumps(small) + "\n")

shipped = json.loads(MAKERS_RESULTS.read_bytes())
for file in sys.argv[1:]:
    shipped |= results(file)
MAKERS_RESULTS.write_text(json.dumps(shipped) + "\n")
