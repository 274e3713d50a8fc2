"""A verdict in the words of the terminal and the reports."""

from aiida_lupine.records.stability import Verdict


def verdict_cells(verdict: Verdict) -> dict[str, str]:
    """By heading. Temperatures are K."""
    if verdict.unjudged:
        return {"single-phase": f"failed: {verdict.unjudged}"}
    yes, no = ("probably", "probably not") if verdict.borderline else ("yes", "no")
    words = {True: yes, False: no, None: "cannot tell"}
    interval = verdict.single_phase_interval90
    return {
        "single-phase": words[verdict.single_phase],
        "lattice": str(verdict.lattice),
        "from (90% interval)": f"{verdict.single_phase_from:.0f} ({interval[0]:.0f} to {interval[1]:.0f})"
        if interval
        else "",
        "melts near": f"{verdict.melting_estimate:.0f}",
        "g/cm3": f"{verdict.density:.2f}",
        "otherwise forms": ", ".join(
            f"{share:.0%} {name}"
            for name, share in sorted((verdict.decomposes_to or {}).items(), key=lambda each: -each[1])
        ),
    }
