"""The extras by which a running workflow tells how far it has come."""

STAGE_EXTRA = "lupine_stage"
"""On a workflow, its `Stage`."""
DONE_EXTRA = "lupine_cases_done"
"""On a lane, how many of its cases have ended."""
REASONS_EXTRA = "lupine_reasons"
"""On a lane, why it gave up each case that it did, by key."""
