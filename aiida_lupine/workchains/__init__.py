"""Orchestration only: every number comes from a job or a calcfunction."""
