"""Thin provenance wrappers over the science. Elastic values are GPa."""
