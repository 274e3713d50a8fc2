"""Whether an alloy is a single solid solution, and at which temperatures. Energies are meV/atom."""
