"""A network of the family as plain arrays, whoever made it, and as the evaluators take it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aiida_lupine.arrays import Floats
from aiida_lupine.potentials.fused.cache import Arrays
from aiida_lupine.potentials.fused.lanes import LANES
from aiida_lupine.potentials.fused.tables import ROWS, radial_table
from aiida_lupine.records.base import Record

ByKind = dict[int, Floats]
"""A feature's kind is twice its degree, plus one for the second parity where a network has both."""
SCALAR, PSEUDOSCALAR = 0, 1


def components(kind: int) -> int:
    return 2 * (kind // 2) + 1


class Path(Record):
    kind_in: int
    degree_bond: int
    kind_out: int
    coupling: list[tuple[int, int, int, float]]
    """The coefficients that are not zero, each after its components in those three."""

    @classmethod
    def from_array(cls, kind_in: int, kind_out: int, coupling: Floats) -> "Path":
        places = np.argwhere(np.abs(coupling) > 1e-7).tolist()
        terms = [(m, y, o, float(np.float32(coupling[m, y, o]))) for m, y, o in places]
        return cls(kind_in=kind_in, degree_bond=coupling.shape[1] // 2, kind_out=kind_out, coupling=terms)


class Convolution(Record):
    """All that a layer's loops over bonds depend on."""

    channels: dict[int, int]
    """Of the features of each kind that is sent along the bonds, in whole vectors."""
    paths: list[Path]
    kinds_out: list[int]
    """In the order in which they take their gates."""
    n_harmonics: int
    is_first: bool
    """Its features do not depend on the positions, so their gradient is not needed."""

    def paths_from(self, kind: int) -> list[int]:
        return [index for index, path in enumerate(self.paths) if path.kind_in == kind]

    @property
    def message_channels(self) -> dict[int, int]:
        """For each kind of the output. Its paths lie side by side, in their order."""
        return {
            kind: sum(self.channels[p.kind_in] for p in self.paths if p.kind_out == kind) for kind in self.kinds_out
        }

    def message_start(self, index: int) -> int:
        """The first channel of a path within its kind of the output."""
        kind = self.paths[index].kind_out
        return sum(self.channels[path.kind_in] for path in self.paths[:index] if path.kind_out == kind)


class PathWeights(NamedTuple):
    path: Path
    mix: Floats
    """From the path's channels to the layer's output of its kind."""


@dataclass(frozen=True)
class Layer:
    """output = gate(norm(mix(convolve(mix_in(features))) + skip(features)))."""

    mix_in: ByKind
    paths: list[PathWeights]
    kinds_out: list[int]
    radial: Callable[[Floats], Floats]
    """From distances (A) to the weights of each path's channels, path after path."""
    skip: ByKind
    """Each is one matrix, or one for each element."""
    gains: ByKind
    """Of the RMS norm; empty where there is none."""
    activation_gains: tuple[float, float]
    """The factors on SiLU, for scalars, and on tanh, for pseudoscalars.

    The first scalars go on; the rest gate the channels of the higher degrees in turn.
    """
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
        "bias_in": _padded(np.zeros(layer.mix_in[SCALAR].shape[1]) + layer.bias_in),
        "bias_out": layer.bias_out,
        "activation_gains": np.array(layer.activation_gains),
    }
    for kind in convolution.channels:
        arrays[f"mix_in.{kind}"] = _padded(layer.mix_in[kind])
        # By vector of channels, row, path and power: all that one bond needs at a time lies together.
        own = np.stack([tables[index] for index in convolution.paths_from(kind)], axis=1)
        arrays[f"table.{kind}"] = own.reshape(ROWS, own.shape[1], 4, -1, LANES).transpose(3, 0, 1, 2, 4)
    for kind in convolution.kinds_out:
        mixes = [_padded(each.mix, axis=0) for each in layer.paths if each.path.kind_out == kind]
        arrays[f"mix_out.{kind}"] = np.vstack(mixes)
    arrays |= {f"skip.{kind}": matrix for kind, matrix in layer.skip.items()}
    arrays |= {f"gain.{kind}": gain for kind, gain in layer.gains.items()}
    return {name: np.array(value, np.float32, order="C") for name, value in arrays.items()}


def to_arrays(network: Network) -> Arrays:
    """The network with its radial functions as tables, ready to be saved."""
    arrays = {
        name: np.array(getattr(network, name)) for name in ("elements", "cutoff", "harmonics", "scales", "shifts")
    }
    arrays |= {name: np.array(getattr(network, name), np.float32) for name in ("embedding", "readout")}
    convolutions = []
    for index, layer in enumerate(network.layers):
        sent = sorted({each.path.kind_in for each in layer.paths})
        convolution = Convolution(
            channels={kind: _padded(layer.mix_in[kind]).shape[1] for kind in sent},
            kinds_out=layer.kinds_out,
            paths=[each.path for each in layer.paths],
            n_harmonics=network.harmonics.shape[1],
            is_first=index == 0,
        )
        convolutions.append(convolution.model_dump_json())
        arrays |= {f"{index}.{name}": each for name, each in _layer_arrays(layer, convolution, network.cutoff).items()}
    return arrays | {"convolutions": np.array(convolutions)}


class LayerArrays(NamedTuple):
    """One layer, as `to_arrays` saved it."""

    convolution: Convolution
    mix_in: ByKind
    table: ByKind
    mix_out: ByKind
    skip: ByKind
    gain: ByKind
    bias_in: Floats
    bias_out: Floats
    activation_gains: Floats


def _saved_layer(arrays: Arrays, index: int) -> LayerArrays:
    convolution = Convolution.model_validate_json(str(arrays["convolutions"][index]))

    def by_kind(name: str, kinds: Iterable[int]) -> ByKind:
        return {kind: arrays[key] for kind in kinds if (key := f"{index}.{name}.{kind}") in arrays}

    return LayerArrays(
        convolution,
        mix_in=by_kind("mix_in", convolution.channels),
        table=by_kind("table", convolution.channels),
        mix_out=by_kind("mix_out", convolution.kinds_out),
        skip=by_kind("skip", convolution.kinds_out),
        gain=by_kind("gain", convolution.kinds_out),
        bias_in=arrays[f"{index}.bias_in"],
        bias_out=arrays[f"{index}.bias_out"],
        activation_gains=arrays[f"{index}.activation_gains"],
    )


def layers_of(arrays: Arrays) -> list[LayerArrays]:
    return [_saved_layer(arrays, index) for index in range(len(arrays["convolutions"]))]
