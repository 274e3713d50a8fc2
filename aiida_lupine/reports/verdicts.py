"""A verdict in the words of the terminal and the reports."""

from aiida_lupine.records.stability import PhasesFile, Verdict
from aiida_lupine.reports.words import Row, alloy_name, counted, estimate, without_empty_columns

OTHERWISE = '"Otherwise forms" is the equilibrium 50 K below the single-phase range, or at melting if there is none.'


def single_phase_word(verdict: Verdict) -> str:
    if verdict.unjudged:
        return f"failed: {verdict.unjudged}"
    yes, no = ("probably", "probably not") if verdict.borderline else ("yes", "no")
    return {True: yes, False: no, None: "cannot tell"}[verdict.single_phase]


def other_phases(verdict: Verdict) -> str:
    """The largest share first."""
    shares = sorted((verdict.decomposes_to or {}).items(), key=lambda each: -each[1])
    return ", ".join(f"{share:.0%} {name}" if share > 0.005 else f"<1% {name}" for name, share in shares)


def phases_table(result: PhasesFile) -> list[Row]:
    return without_empty_columns(
        [
            {
                "alloy": alloy_name(each),
                "single-phase": single_phase_word(each),
                "lattice": each.lattice,
                "from (K), with 90% interval": estimate(each.single_phase_from, each.single_phase_interval90),
                "melts near (K)": estimate(each.melting_estimate),
                "density (g/cm3)": estimate(each.density, digits=2),
                "otherwise forms": other_phases(each),
            }
            for each in result.alloys
        ]
    )


def phases_headline(result: PhasesFile) -> str:
    if len(result.alloys) > 1:
        count = sum(bool(each.single_phase) for each in result.alloys)
        untold = sum(each.single_phase is None for each in result.alloys)
        return (
            f"{count} of {counted(len(result.alloys), 'alloy')} should be a single solid solution somewhere below "
            f"melting{f'; for {untold}, that cannot be told' if untold else ''}."
        )
    (alloy,) = result.alloys
    name, is_ = alloy_name(alloy), "is probably" if alloy.borderline else "is"
    if alloy.single_phase is None:
        return f"Whether {name} is a single solid solution cannot be told."
    if not alloy.single_phase:
        return f"{name} {is_} not a single solid solution at any temperature."
    return (
        f"{name} {is_} a single {alloy.lattice} solid solution from {alloy.single_phase_from:.0f} K, "
        f"and melts near {alloy.melting_estimate:.0f} K."
    )
