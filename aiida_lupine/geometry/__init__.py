"""Atoms in periodic cells, and their neighbours."""
