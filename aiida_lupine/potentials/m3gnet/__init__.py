"""M3GNet in NumPy, so that a job starts without torch and matgl."""
