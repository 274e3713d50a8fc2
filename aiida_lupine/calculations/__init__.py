"""The worker's aiida-shell job, its parser, and how cases become jobs."""
