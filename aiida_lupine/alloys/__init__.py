"""The alloy screen's science. Energies are meV/atom; a composition is a row of fractions. No AiiDA, no torch."""
