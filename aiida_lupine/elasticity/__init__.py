"""Strains, symmetry and elastic tensors: arrays in, arrays out."""
