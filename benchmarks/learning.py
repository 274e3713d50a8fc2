"""Labels needed to learn a region that the design left out: `refine`'s choice beside random sampling, five seeds.

The default system, with no training cell above 15% V. A label is one relaxed cell. The error is the screen's, against
300 held-out relaxed cells that have more V than that.
"""

import numpy as np

from aiida_lupine.alloys.acquisition import choose_batch
from aiida_lupine.alloys.compositions import Region, round_to_counts
from aiida_lupine.alloys.design import draw
from aiida_lupine.alloys.expansion import Clusters
from aiida_lupine.alloys.lattices import LATTICES, edge_of, lattice_cell, quasirandom_decorations, random_decorations
from aiida_lupine.alloys.polynomials import monomials
from aiida_lupine.alloys.relaxation import RelaxationModel
from aiida_lupine.correction.leverage import root_mean_square
from aiida_lupine.geometry.frames import Frame
from aiida_lupine.potentials import load_calculator
from aiida_lupine.records.tasks import DecorationsTask
from aiida_lupine.workchains.screen_inputs import DEFAULT_ELEMENTS
from aiida_lupine.worker.batching import run_batched
from aiida_lupine.worker.cells import decorations
from benchmarks.common import TENSORNET, row

ELEMENTS, BATCH, MOST_V, TARGETS = list(DEFAULT_ELEMENTS), 4, 0.15, (10, 7)
clusters = Clusters(ELEMENTS, "bcc", LATTICES["bcc"].cutoffs)
potential, cell = load_calculator(TENSORNET).potential, Frame.from_atoms(lattice_cell("bcc", 3, 3.294))
everywhere, known = Region.of(ELEMENTS), Region.of(ELEMENTS, {"V": [0, MOST_V]})


def compute(x, random, relax=True):
    counts = round_to_counts(x, 54)
    rows = quasirandom_decorations(counts, "bcc", 3, random) if relax else random_decorations(counts, random)
    task, found = DecorationsTask(fmax=0.02 if relax else None), {}
    parts = np.array_split(clusters.numbers[rows], len(rows) // 30 + 1)
    for run in run_batched(
        potential, ((n, decorations(list(map(cell.decorated, part)), task, potential)) for n, part in enumerate(parts))
    ):
        found[run.label] = {key: value for key, value in run.value if isinstance(value, np.ndarray)}
    arrays = {key: np.concatenate([found[n][key] for n in range(len(parts))]) for key in found[0]}
    table = {
        "x": counts / 54,
        "vectors": clusters.decoration_vectors(arrays["numbers"], 3),
        "shared": arrays["energy"] * 1e3 / 54,
    }
    return table | ({"relaxed": arrays["relaxed_energy"] * 1e3 / 54, "volume": arrays["volume"] / 54} if relax else {})


def take(table, rows):
    return {key: values[rows] for key, values in table.items()}


def join(*tables):
    return {key: np.concatenate([table[key] for table in tables]) for key in tables[0] if all(key in t for t in tables)}


random = np.random.default_rng(0)
pure = compute(np.eye(8), random)
edges = np.array([edge_of("bcc", volume) for volume in pure["volume"]])
candidates = draw(everywhere, random, 4000)
held_out = compute(candidates[candidates[:, ELEMENTS.index("V")] > MOST_V][:300], random)
all_relaxed, all_pool = compute(draw(known, random, 900), random), compute(draw(everywhere, random, 1500), random)


def fit(labels, relaxed):
    """The expansion, and the screen's error in the region."""
    expansion = clusters.fit(labels["vectors"], labels["shared"] - labels["x"] @ pure["shared"], "pinned")
    gains, anchors = relaxed["shared"] - relaxed["relaxed"], pure["shared"] - pure["relaxed"]
    relaxation, x = RelaxationModel.fit(relaxed["x"], gains, anchors, edges, "triples"), held_out["x"]
    screened = x @ pure["shared"] + monomials(x) @ expansion.energy - relaxation.predict(x)
    return expansion, root_mean_square(screened - held_out["relaxed"])


def labels_needed(labels, relaxed, pool, active):
    """For each target error, the number of added labels at which it is first met."""
    needed, added = {}, 0
    while added < 600:
        expansion, error = fit(labels, relaxed)
        needed |= {target: added for target in TARGETS if error <= target and target not in needed}
        if len(needed) == len(TARGETS):
            break
        none = np.zeros(len(pool["x"]), bool)
        rows = choose_batch(pool["x"], expansion.leverage, none, BATCH) if active else list(range(BATCH))
        batch, pool = take(pool, rows), take(pool, np.setdiff1d(np.arange(len(none)), rows))
        labels, relaxed, added = join(labels, batch), join(relaxed, batch), added + BATCH
    return [needed.get(target, added) for target in TARGETS]


counts, starts = [], []
for seed in range(1, 6):
    random = np.random.default_rng(seed)
    labels = compute(draw(known, random, 1953), random, relax=False)
    relaxed, pool = take(all_relaxed, random.permutation(900)[:600]), take(all_pool, random.permutation(1500)[:1200])
    starts.append(fit(labels, relaxed)[1])
    counts.append([labels_needed(labels, relaxed, pool, active) for active in (False, True)])
for target, (at_random, chosen) in zip(TARGETS, np.transpose(counts), strict=True):
    notes = f"from {np.mean(starts):.0f} meV/atom; by seed, {at_random.tolist()} and {chosen.tolist()}"
    row(
        f"Learning a left-out region to {target} meV/atom",
        "random sampling",
        at_random.mean(),
        chosen.mean(),
        "labels",
        notes,
    )
