"""How far to trust a machine-learned interatomic potential, with every number traceable in AiiDA's graph."""

__version__ = "0.2.0"
