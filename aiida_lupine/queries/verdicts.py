"""How the ladder's findings change a candidate's verdict."""

from aiida_lupine.records.screen import Candidate


def _instability(row: Candidate) -> str | None:
    if row.n_left_lattice:
        return "its cells left the lattice on relaxing at 0 K"
    return "it is mechanically unstable at 0 K" if row.stable is False else None


def _highest_transition(row: Candidate) -> tuple[float, str]:
    """The temperature (K) below which a rung found something other than the disordered solution, and what."""
    kind = "orders" if row.ordering_kind == "ordering" else "separates"
    return max(
        (row.overtaking_temperature or 0.0, "the model puts other phases lower"),
        (row.ordering_temperature or 0.0, f"it {kind} in Monte Carlo"),
    )


def revised(row: Candidate, temperature: float | None) -> Candidate:
    """`temperature` (K) is where it must be single-phase; None is anywhere below melting.

    The rungs rest on the model alone. So where one contradicts the DFT reference, the verdict is "cannot tell".
    """
    # The rungs' cells are on the screen's lattice, and say nothing of a solution on another.
    if not row.on_screened_lattice or not row.single_phase_interval90 or row.melting_estimate is None:
        return row
    transition, what = _highest_transition(row)
    finding, (low, high) = f"{what} below {transition:.0f} K", row.single_phase_interval90
    lost = {"survives": False, "survives_as": None}
    if reason := _instability(row) or (finding if transition >= row.melting_estimate else None):
        return row.of(row, single_phase=None, borderline=True, verdict_changed_because=reason, **lost)
    is_lost = temperature is not None and transition > temperature
    if not is_lost and transition <= high:
        return row
    interval = [low, max(high, round(transition, -1))]
    return row.of(row, single_phase_interval90=interval, verdict_changed_because=finding, **(lost if is_lost else {}))
