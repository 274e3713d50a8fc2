"""The expansion of a user's energies (meV/atom), whose cells nobody designed for it.

Short clusters alone must explain both how energy varies with order and how it varies with composition. Where they
cannot, the misfit moves the pure elements' energies, and with them every mixing energy. So smooth terms in composition
are fitted beside them. Those have a prior, whose width stays in sigma wherever the cells do not narrow it.
"""

from itertools import combinations

import numpy as np
from scipy.linalg import block_diag, null_space

from aiida_lupine.alloys.compositions import as_mapping, formula
from aiida_lupine.alloys.expansion import LEAST_SPREAD, Clusters, Expansion, corners_for
from aiida_lupine.alloys.polynomials import HIGHER_POWERS, edge_shapes, mixing_terms, monomials, smooth_terms
from aiida_lupine.arrays import Floats
from aiida_lupine.correction.leverage import LinearFit, root_mean_square
from aiida_lupine.errors import InputError
from aiida_lupine.records.alloys import CheckedLabel, LabelChecks, LabelTable

_LEAST_PRIOR = 40.0  # A mixing energy of 10 meV/atom at 50:50.
_PRIOR_WITHOUT_CORNERS = 400.0  # One of 100, which is usual among the transition metals.
_PURE_WEIGHT = 100.0
_CELLS_PER_PARAMETER = 2
_POOLED_CELLS = 10


def fit_labels(clusters: Clusters, labels: LabelTable, pin_corners: bool, relaxed: bool) -> Expansion:
    """Fit the clusters that the cells can tell apart, and the smooth terms. Raises if cells are missing."""
    x, size = labels.compositions, len(clusters.elements)
    corners = corners_for(pin_corners, labels.is_mixing)
    kept = _supported_columns(clusters, labels)
    _check_corners_in_reach(clusters.elements, x)
    basis = np.eye(len(clusters))[:, kept]
    if corners == "pinned":
        basis = basis @ null_space(clusters.corners @ basis)
    is_alloy = x.max(axis=1) < 1
    by_clusters = labels.vectors @ basis
    alloy = clusters.random_mixing(corners) @ basis

    plain = LinearFit.of(by_clusters, labels.energies)
    pairs = list(combinations(range(size), 2))
    halves = monomials(np.array([np.eye(size)[list(pair)].mean(axis=0) for pair in pairs]))
    # Without pure cells the plain fit may understate mixing many times over, so it cannot narrow the prior.
    least = _LEAST_PRIOR if labels.is_mixing else _PRIOR_WITHOUT_CORNERS
    scale = max(4 * root_mean_square(halves @ alloy @ plain.coefficients), least)
    cubic, regular = mixing_terms(size, "triples"), mixing_terms(size, "pairs")
    # In units of that scale: x_i x_j, the asymmetry, x_i x_j x_k, and the terms past the cubic.
    counts = [len(pairs), len(pairs), cubic.shape[1] - 2 * len(pairs), len(HIGHER_POWERS) * len(pairs)]
    widths = scale * np.repeat([1, 0.5, 1, 0.25], counts)

    terms = np.hstack([by_clusters, smooth_terms(x)])
    errors = labels.energies - by_clusters @ plain.coefficients
    for _ in range(4):
        noise = max(root_mean_square(errors[is_alloy]), LEAST_SPREAD)
        weights = _weights(x, errors, noise)
        design = weights[:, None] * terms
        # The prior is one more row for each smooth term.
        prior = block_diag(np.empty((0, basis.shape[1])), np.diag(noise / widths))
        fit = LinearFit.of(np.vstack([design, prior]), np.pad(weights * labels.energies, (0, len(prior))))
        errors = fit.held_out_errors[: len(x)] / weights

    # The screen is a cubic. The higher terms keep the corners true, and what they would add counts as error.
    reduced = np.hstack([alloy, cubic, np.zeros((len(cubic), counts[-1]))])
    higher = fit.coefficients[-counts[-1] :].reshape(-1, len(pairs))
    left_out = regular * np.sqrt(np.square(higher.T @ edge_shapes(np.linspace(-0.9, 0.9, 19))).mean(axis=1))
    influence = reduced @ fit.covariance
    by_cells, by_prior = influence @ design.T, noise * influence @ prior.T
    parameters = basis @ fit.coefficients[: basis.shape[1]]
    return Expansion(
        parameters=parameters,
        smooth=fit.coefficients[basis.shape[1] :],
        energy=reduced @ fit.coefficients,
        leverage=by_cells @ by_cells.T,
        unsupported=by_prior @ by_prior.T + left_out @ left_out.T,
        corner_errors=clusters.corners @ parameters * (corners != "extrapolated"),
        rank=len(kept),
        held_out_rmse=root_mean_square(errors[is_alloy]),
        corners=corners,
        relaxed_labels=relaxed,
        n_labels=len(x),
        n_parameters=len(clusters),
        orbits_fitted=_orbit_counts(clusters, kept),
        orbits_asked=_orbit_counts(clusters, list(range(len(clusters)))),
        unlabelled_ternaries=_never_together(clusters.elements, x, 3),
    )


def _weights(x: Floats, errors: Floats, noise: float) -> Floats:
    """Subsystems that fit well count for more in the corners that they share, and a pure cell fixes its own."""
    subsystem = np.unique(x > 0, axis=0, return_inverse=True)[1].ravel()
    squares = np.bincount(subsystem, errors**2) + _POOLED_CELLS * noise**2
    variances = squares / (np.bincount(subsystem) + _POOLED_CELLS)
    return np.where(x.max(axis=1) < 1, noise / np.sqrt(variances[subsystem]), _PURE_WEIGHT)


def _orbits(clusters: Clusters, order: int) -> list[list[int]]:
    """The columns of each orbit of this order, the smallest first."""
    columns: dict[int, list[int]] = {}
    for row in clusters.space.as_list:
        if row["order"] == order:
            columns.setdefault(row["orbit_index"], []).append(row["index"])
    return list(columns.values())


def _orbit_counts(clusters: Clusters, columns: list[int]) -> list[int]:
    return [sum(orbit[0] in columns for orbit in _orbits(clusters, order)) for order in (2, 3)]


def _never_together(elements: list[str], x: Floats, count: int) -> list[str]:
    groups = map(list, combinations(range(len(elements)), count))
    return ["-".join(elements[i] for i in group) for group in groups if not (x[:, group] > 0).all(axis=1).any()]


def _supported_columns(clusters: Clusters, labels: LabelTable) -> list[int]:
    """Pairs and then triplets, from the smallest up to the first orbit that the cells do not fix."""
    distinct = np.unique(labels.vectors.round(10), axis=0)

    def are_fixed(columns: list[int]) -> bool:
        has_spare_cells = len(columns) < len(distinct)
        return has_spare_cells and LinearFit.of(distinct[:, columns], np.zeros(len(distinct))).rank == len(columns)

    pairs, triplets = _orbits(clusters, 2), _orbits(clusters, 3)
    kept = [column for orbit in [*_orbits(clusters, 0), *_orbits(clusters, 1), *pairs[:1]] for column in orbit]
    if not are_fixed(kept):
        raise InputError(
            f"the labels are rank-deficient even for nearest neighbours: {len(distinct)} distinct training cells do "
            f"not fix {len(kept)} parameters. Add {_missing_cells(clusters.elements, labels.compositions)}."
        )
    for orbits in (pairs[1:], triplets):
        for orbit in orbits:
            if _CELLS_PER_PARAMETER * len(kept + orbit) > len(distinct) or not are_fixed(kept + orbit):
                break
            kept += orbit
    return kept


def _check_corners_in_reach(elements: list[str], x: Floats) -> None:
    """Mixing is measured from the pure elements, whose energies cannot be told from the middle of the system alone."""
    richest = x.max(axis=0)
    far = np.array(elements)[(richest < 0.5) | (richest.max() <= 0.5)]
    if len(far):
        raise InputError(
            f"no training cell is more than half {' or '.join(far)}, so the labels cannot say what mixing is "
            f"measured from. Add a pure cell of each of {', '.join(far)}."
        )


def _missing_cells(elements: list[str], x: Floats) -> str:
    wanted = []
    if apart := _never_together(elements, x, 2):
        wanted.append(f"cells of {', '.join(apart)}, which no cell mixes")
    if impure := [element for element, column in zip(elements, x.T, strict=True) if column.max() < 1]:
        wanted.append(f"a pure cell of each of {', '.join(impure)}")
    if not apart:
        binaries = x[(x > 0).sum(axis=1) == 2] > 0
        counts = {
            f"{elements[i]}-{elements[j]}": (binaries[:, i] & binaries[:, j]).sum()
            for i, j in combinations(range(len(elements)), 2)
        }
        scarcest = [name for name, count in counts.items() if count == min(counts.values())]
        wanted.append(f"more cells of {', '.join(scarcest)}, at other compositions")
    return "; and ".join(wanted)


def compare_labels(expansion: Expansion, held_out: LabelTable, clusters: Clusters) -> LabelChecks:
    """The expansion against cells that it has not seen, each with its own cluster vector."""
    x, elements = held_out.compositions, clusters.elements
    fitted = expansion.cell_energies(x, held_out.vectors)
    errors = fitted - held_out.energies
    mixing = fitted if held_out.is_mixing else fitted - x @ clusters.corners @ expansion.parameters
    return LabelChecks(
        n_held_out=len(x),
        rmse=root_mean_square(errors),
        bias=errors.mean(),
        largest_error=np.abs(errors).max(),
        cells_left_out=held_out.cells_left_out or [],
        rows=[
            CheckedLabel(formula=formula(as_mapping(row, elements)), label=energy - error, fitted=energy)
            for row, energy, error in zip(x, mixing, errors, strict=True)
        ],
    )
