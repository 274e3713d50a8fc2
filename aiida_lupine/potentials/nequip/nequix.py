"""Read a Nequix file: a line of JSON, and then the model's arrays in the order of its makers' classes."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path as FilePath
from typing import BinaryIO

import numpy as np
from pydantic import PositiveFloat, PositiveInt, ValidationError

from aiida_lupine.arrays import Floats
from aiida_lupine.errors import InputError
from aiida_lupine.potentials.base import UnsupportedError
from aiida_lupine.potentials.nequip.description import ByKind, Layer, Network, Path, PathWeights
from aiida_lupine.potentials.nequip.harmonics import gaunt_coupling, standard_harmonics
from aiida_lupine.records.base import Record, first_fault

_SILU_GAIN = 1.6765648126602173  # As e3nn-jax estimates it, by sampling.
_HIGHEST_DEGREE = 3  # Up to here, our couplings are known to have the signs of e3nn-jax's.


class NequixSettings(Record):
    atomic_numbers: list[int]
    hidden_irreps: str
    lmax: int
    cutoff: PositiveFloat
    n_layers: PositiveInt
    radial_basis_size: PositiveInt
    radial_mlp_layers: int
    radial_polynomial_p: float
    index_weights: bool
    layer_norm: bool
    shift: float
    scale: float
    avg_n_neighbors: PositiveFloat


def read_settings(file: BinaryIO, name: str) -> NequixSettings:
    try:
        return NequixSettings.model_validate_json(file.readline(10**7))
    except ValidationError as error:
        raise InputError(f"{name} is not a Nequix model: {first_fault(error)}") from None


def _hidden_channels(settings: NequixSettings) -> list[int]:
    """By degree."""
    irreps = re.findall(r"(\d+)x(\d+[eo])", settings.hidden_irreps)
    natural = [f"{degree}{'eo'[degree % 2]}" for degree in range(len(irreps))]
    if [kind for _, kind in irreps] != natural or not len(irreps) - 1 <= settings.lmax <= _HIGHEST_DEGREE:
        raise UnsupportedError(f"its features are {settings.hidden_irreps}, with harmonics up to {settings.lmax}")
    return [int(count) for count, _ in irreps]


def _radial(distances: Floats, settings: NequixSettings, weights: list[Floats]) -> Floats:
    x, p = distances[:, None] / settings.cutoff, settings.radial_polynomial_p
    envelope = 1 - (p + 1) * (p + 2) / 2 * x**p + p * (p + 2) * x ** (p + 1) - p * (p + 1) / 2 * x ** (p + 2)
    frequencies = np.pi * np.arange(1, settings.radial_basis_size + 1)
    values = 2 / settings.cutoff * np.sin(frequencies * x) / distances[:, None] * envelope
    for matrix in weights[:-1]:
        values = values @ matrix
        values *= 0.5 + 0.5 * np.tanh(0.5 * values)
    return values @ weights[-1]


def _linear(arrays: Iterator[Floats], count: int) -> list[Floats]:
    """e3nn scales a linear map by its number of inputs."""
    matrices = [next(arrays) for _ in range(count)]
    return [matrix / np.sqrt(matrix.shape[-2]) for matrix in matrices]


def _by_kind(by_degree: list[Floats]) -> ByKind:
    return {2 * degree: each for degree, each in enumerate(by_degree)}


def _layer(
    arrays: Iterator[Floats], settings: NequixSettings, harmonics: Floats, degrees_in: int, degrees_out: int
) -> Layer:
    radial_weights = [next(arrays) for _ in range(settings.radial_mlp_layers + 1)]
    mix_in, mix_out = _linear(arrays, degrees_in), _linear(arrays, degrees_out)
    skip = _linear(arrays, min(degrees_in, degrees_out))
    gains = [next(arrays) for _ in range(degrees_out if settings.layer_norm else 0)]
    paths = []
    for out, mix in enumerate(mix_out):
        rows = mix / np.sqrt(settings.avg_n_neighbors)
        for degree, channels in enumerate(map(len, mix_in)):
            for bond in range(abs(degree - out), min(degree + out, settings.lmax) + 1, 2):
                coupling = gaunt_coupling(harmonics, degree, bond, out) * np.sqrt(2 * out + 1)
                paths.append(PathWeights(Path.from_array(2 * degree, 2 * out, coupling), rows[:channels]))
                rows = rows[channels:]
    return Layer(
        mix_in=_by_kind(mix_in),
        paths=paths,
        kinds_out=list(_by_kind(mix_out)),
        radial=lambda distances: _radial(distances, settings, radial_weights),
        skip=_by_kind(skip),
        gains=_by_kind(gains),
        activation_gains=(_SILU_GAIN, 1.0),
    )


def _arrays(file: BinaryIO, name: str) -> Iterator[Floats]:
    while True:
        try:
            yield np.load(file, allow_pickle=False).astype(float)
        except (ValueError, EOFError):
            raise InputError(f"{name} is damaged or cut short") from None


def read_nequix(path: FilePath) -> Network:
    """Raises `UnsupportedError` for a network that the fused evaluator does not cover."""
    with path.open("rb") as file:
        settings = read_settings(file, path.name)
        degrees, harmonics = len(_hidden_channels(settings)), standard_harmonics(settings.lmax)
        arrays, count = _arrays(file, path.name), len(settings.atomic_numbers)
        atom_energies = next(arrays)
        sizes = [1, *[degrees] * (settings.n_layers - 1), 1]
        layers = [_layer(arrays, settings, harmonics, *pair) for pair in pairwise(sizes)]
        (readout,) = _linear(arrays, 1)
    return Network(
        elements=sorted(settings.atomic_numbers),
        cutoff=settings.cutoff,
        harmonics=harmonics,
        embedding=np.eye(count),
        layers=layers,
        readout=readout[:, 0],
        scales=np.full(count, settings.scale),
        shifts=atom_energies + settings.shift,
    )
