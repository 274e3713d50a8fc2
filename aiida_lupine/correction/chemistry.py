"""Classes of compounds, within each of which the intervals must hold."""

from collections.abc import Collection

INTERMETALLICS = "metals and intermetallics"
_CLASSES = {
    "oxides": {"O"},
    "halides": {"F", "Cl", "Br", "I"},
    "chalcogenides": {"S", "Se", "Te"},
    "carbides and nitrides": {"C", "N"},
    "hydrides": {"H"},
    "phosphides and arsenides": {"P", "As"},
    "borides and silicides": {"B", "Si"},
}


def chemistry_of(elements: Collection[str]) -> str:
    """The first class that has one of the elements."""
    return next((name for name, anions in _CLASSES.items() if not anions.isdisjoint(elements)), INTERMETALLICS)


def system_of(elements: Collection[str]) -> str:
    return " ".join(sorted(elements))
