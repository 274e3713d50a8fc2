"""The benchmark's ensemble arm."""

from collections.abc import Sequence

import numpy as np

from aiida_lupine.records.benchmark import Alias, Ensemble, Member, Prediction


def _mean(predictions: Sequence[Prediction]) -> Prediction:
    seconds = sum(each.runtime_seconds for each in predictions)
    mean = Prediction.with_constants(
        np.mean([each.constants for each in predictions], axis=0),
        runtime_seconds=seconds,
        cores=sum(each.runtime_seconds * each.cores for each in predictions) / seconds,
        n_atoms=predictions[0].n_atoms,
    )
    small = [each.c44_small_strain for each in predictions if each.c44_small_strain is not None]
    return Prediction.of(mean, c44_small_strain=np.mean(small)) if len(small) == len(predictions) else mean


def mean_of_models(members: Sequence[Member]) -> Ensemble:
    """Two names for the same weights count once, in the mean and in the cost."""
    distinct: dict[str, Member] = {}
    aliases = []
    for member in members:
        kept = distinct.setdefault(member.sha256 or member.name, member)
        if kept is not member:
            aliases.append(Alias(name=member.name, same_as=kept.name))
    rows = {element: _mean([member.rows[element] for member in distinct.values()]) for element in members[0].rows}
    return Ensemble(models=[member.name for member in distinct.values()], aliases=aliases, rows=rows)
