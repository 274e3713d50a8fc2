"""Correction operators and their statistics. No AiiDA, no torch."""
