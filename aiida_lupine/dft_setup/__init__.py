"""Register Quantum ESPRESSO and its pseudopotentials, and test them with a calculation."""
