"""A seeded search for distinct, diverse compositions with the lowest reward."""

from collections.abc import Callable

import numpy as np

from aiida_lupine.alloys.compositions import Region, round_to_counts
from aiida_lupine.arrays import Floats

_POOL = 30_000
_ROUNDS = 4
_WIDEST_SPACING = 0.12


def propose(
    reward: Callable[[Floats], Floats], region: Region, count: int, seed: int, in_tiers: bool = False
) -> Floats:
    """Up to `count` compositions, best first, in steps of 1%, or of 0.1% where the region holds too few of those.

    With `in_tiers`, the whole part of a reward is its tier, and only the best tier that is found counts.
    """
    random = np.random.default_rng(seed)
    for steps in (100, 1000):
        pool = _on_grid(region.sample(random, _POOL), region, steps)
        if len(pool) >= 2 * count:
            break
    if not len(pool):
        return pool
    rewards = reward(pool).round(6)
    for _ in range(_ROUNDS):
        parents = _spread_out(_ranked(pool, rewards, in_tiers), count)
        children = _on_grid(_mutate(parents, random), region, steps)
        if len(children):
            pool, kept = np.unique(np.vstack([pool, children]), axis=0, return_index=True)
            rewards = np.append(rewards, reward(children).round(6))[kept]
    return _spread_out(_ranked(pool, rewards, in_tiers), count)


def _ranked(pool: Floats, rewards: Floats, in_tiers: bool) -> Floats:
    order = np.argsort(rewards, kind="stable")
    return pool[order[rewards[order] < np.floor(rewards.min()) + 1] if in_tiers else order]


def _on_grid(x: Floats, region: Region, steps: int) -> Floats:
    grid = np.unique(round_to_counts(x, steps), axis=0) / steps
    return grid[region.contains(grid)]


def _mutate(parents: Floats, random: np.random.Generator) -> Floats:
    """Move a little of one element, or all of it, to another."""
    children = np.repeat(parents, 24, axis=0)
    rows = np.arange(len(children))
    giver = ((children > 0) * random.random(children.shape)).argmax(axis=1)
    amount = np.minimum(random.exponential(0.05, len(children)), children[rows, giver])
    children[rows, giver] -= amount
    children[rows, random.integers(children.shape[1], size=len(children))] += amount
    return children


def _spread_out(ranked: Floats, count: int) -> Floats:
    """The best, then the best that differs from it in at least a given share of its atoms, and so on.

    The share is lowered until the better half of the pool fills the count, so that spacing never buys bad candidates.
    """
    ranked = ranked[: max(count, min(len(ranked) // 2, 50 * count))]
    spacing = _WIDEST_SPACING
    while True:
        chosen: list[Floats] = []
        free = ranked
        while len(free) and len(chosen) < count:
            chosen.append(free[0])
            free = free[np.abs(free - free[0]).sum(axis=1) / 2 > spacing - 1e-9]
        if len(chosen) == min(count, len(ranked)):
            return np.array(chosen)
        spacing *= 0.7
