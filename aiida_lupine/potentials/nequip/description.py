"""A network of the family as plain arrays, whoever made it, and as the evaluators take it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.fused.cache import Arrays
from aiida_lupine.potentials.fused.lanes import LANES
from aiida_lupine.potentials.fused.tables import ROWS, radial_table
from aiida_lupine.records.base import Record


class Path(Record):
    degree_in: int
    degree_bond: int
    degree_out: int
    coupling: list[tuple[int, int, int, float]]
    """The coefficients that are not zero, each after its components in those three degrees."""

    @classmethod
    def from_array(cls, coupling: Floats) -> "Path":
        degree_in, degree_bond, degree_out = ((size - 1) // 2 for size in coupling.shape)
        places = np.argwhere(np.abs(coupling) > 1e-7).tolist()
        terms = [(m, y, o, float(np.float32(coupling[m, y, o]))) for m, y, o in places]
        return cls(degree_in=degree_in, degree_bond=degree_bond, degree_out=degree_out, coupling=terms)


class Convolution(Record):
    """All that a layer's loops over bonds depend on."""

    channels: list[int]
    """Of the features of each degree, in whole vectors."""
    paths: list[Path]
    n_harmonics: int
    is_first: bool
    """Its features do not depend on the positions, so their gradient is not needed."""

    def paths_from(self, degree: int) -> list[int]:
        return [index for index, path in enumerate(self.paths) if path.degree_in == degree]

    @property
    def message_channels(self) -> list[int]:
        """For each degree of the output. Its paths lie side by side, in their order."""
        degrees = range(max(path.degree_out for path in self.paths) + 1)
        return [sum(self.channels[p.degree_in] for p in self.paths if p.degree_out == degree) for degree in degrees]

    def message_start(self, index: int) -> int:
        """The first channel of a path within its degree of the output."""
        degree = self.paths[index].degree_out
        return sum(self.channels[path.degree_in] for path in self.paths[:index] if path.degree_out == degree)


class PathWeights(NamedTuple):
    path: Path
    mix: Floats
    """From the path's channels to the layer's output of its degree."""


@dataclass(frozen=True)
class Layer:
    """output = gate(norm(mix(convolve(mix_in(features))) + skip(features))). Lists are by degree."""

    mix_in: list[Floats]
    paths: list[PathWeights]
    radial: Callable[[Floats], Floats]
    """From distances (A) to the weights of each path's channels, path after path."""
    skip: list[Floats]
    """Each is one matrix, or one for each element."""
    gains: list[Floats]
    """Of the RMS norm; empty where there is none."""
    activation_gain: float
    """The factor on SiLU. The first scalars go on; the rest gate the channels of the higher degrees in turn."""
    bias_in: Floats | float = 0.0
    bias_out: Floats | float = 0.0
    """Added to the scalars after `mix_in` and after the paths' mixing."""


@dataclass(frozen=True)
class Network:
    elements: list[int]
    cutoff: float
    harmonics: Floats
    """Their coefficients of `harmonics.monomials`."""
    embedding: Floats
    """Each element's scalar features."""
    layers: list[Layer]
    readout: Floats
    scales: Floats
    shifts: Floats
    """An atom's energy (eV) is its last scalars @ readout, times its element's scale, plus its element's shift."""


def _padded(array: Floats, axis: int = -1) -> Floats:
    """With zeros up to a whole number of vectors."""
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % LANES)
    return np.pad(array, widths)


def _layer_arrays(layer: Layer, convolution: Convolution, cutoff: float) -> Arrays:
    sizes = [len(each.mix) for each in layer.paths]
    tables = [_padded(each) for each in np.split(radial_table(layer.radial, cutoff), np.cumsum(sizes)[:-1], axis=2)]
    arrays: Arrays = {
        "bias_in": _padded(np.zeros(layer.mix_in[0].shape[1]) + layer.bias_in),
        "bias_out": layer.bias_out,
        "activation_gain": layer.activation_gain,
    }
    for degree, matrix in enumerate(layer.mix_in):
        arrays[f"mix_in.{degree}"] = _padded(matrix)
        # By vector of channels, row, path and power: all that one bond needs at a time lies together.
        own = np.stack([tables[index] for index in convolution.paths_from(degree)], axis=1)
        arrays[f"table.{degree}"] = own.reshape(ROWS, own.shape[1], 4, -1, LANES).transpose(3, 0, 1, 2, 4)
    for degree in range(len(convolution.message_channels)):
        mixes = [_padded(each.mix, axis=0) for each in layer.paths if each.path.degree_out == degree]
        arrays[f"mix_out.{degree}"] = np.vstack(mixes)
    arrays |= {f"skip.{degree}": matrix for degree, matrix in enumerate(layer.skip)}
    arrays |= {f"gain.{degree}": gain for degree, gain in enumerate(layer.gains)}
    return {name: np.array(value, np.float32, order="C") for name, value in arrays.items()}


def to_arrays(network: Network) -> Arrays:
    """The network with its radial functions as tables, ready to be saved."""
    arrays = {
        name: np.array(getattr(network, name)) for name in ("elements", "cutoff", "harmonics", "scales", "shifts")
    }
    arrays |= {name: np.array(getattr(network, name), np.float32) for name in ("embedding", "readout")}
    convolutions = []
    for index, layer in enumerate(network.layers):
        convolution = Convolution(
            channels=[_padded(matrix).shape[1] for matrix in layer.mix_in],
            paths=[each.path for each in layer.paths],
            n_harmonics=network.harmonics.shape[1],
            is_first=index == 0,
        )
        convolutions.append(convolution.model_dump_json())
        arrays |= {f"{index}.{name}": each for name, each in _layer_arrays(layer, convolution, network.cutoff).items()}
    return arrays | {"convolutions": np.array(convolutions)}


class LayerArrays(NamedTuple):
    """One layer, as `to_arrays` saved it. Lists are by degree."""

    convolution: Convolution
    mix_in: list[Floats]
    table: list[Floats]
    mix_out: list[Floats]
    skip: list[Floats]
    gain: list[Floats]
    bias_in: Floats
    bias_out: Floats
    activation_gain: float


def layers_of(arrays: Arrays) -> list[LayerArrays]:
    def by_degree(name: str) -> list[Floats]:
        return [arrays[key] for degree in range(LANES) if (key := f"{name}.{degree}") in arrays]

    return [
        LayerArrays(
            Convolution.model_validate_json(str(text)),
            *(by_degree(f"{index}.{name}") for name in ("mix_in", "table", "mix_out", "skip", "gain")),  # type: ignore[arg-type]
            bias_in=arrays[f"{index}.bias_in"],
            bias_out=arrays[f"{index}.bias_out"],
            activation_gain=float(arrays[f"{index}.activation_gain"]),
        )
        for index, text in enumerate(arrays["convolutions"])
    ]
