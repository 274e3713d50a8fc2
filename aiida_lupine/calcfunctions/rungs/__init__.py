"""Each rung's cells, and what it makes of their results. Its output has an outcome for each scored row."""
