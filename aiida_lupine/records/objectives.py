"""What a user asks of a screen's candidates, beyond being single-phase."""

from typing import Literal

from aiida_lupine.records.base import Settings

Comparison = Literal["<", "<=", ">", ">="]


class Constraint(Settings):
    key: str
    """A numeric key of a candidate."""
    comparison: Comparison
    """Between the key and the limit."""
    limit: float
    """In the key's unit."""

    def __str__(self) -> str:
        return f"{self.key} {self.comparison} {self.limit:g}"


class Objectives(Settings):
    where: list[Constraint] = []
    """The limits."""
    maximise: list[str] = []
    """Keys that should be high."""
    minimise: list[str] = []
    """Keys that should be low."""

    @property
    def goals(self) -> dict[str, int]:
        """For each key to optimise, the sign that makes lower better."""
        return dict.fromkeys(self.maximise, -1) | dict.fromkeys(self.minimise, 1)

    @property
    def named_keys(self) -> list[str]:
        return list(dict.fromkeys([*self.goals, *(constraint.key for constraint in self.where)]))

    def __str__(self) -> str:
        parts = [*map(str, self.where)]
        parts += [f"{'lowest' if sign > 0 else 'highest'} {key}" for key, sign in self.goals.items()]
        return ", ".join(parts)
