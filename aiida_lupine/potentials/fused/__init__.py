"""What the fused evaluators share. They run on the CPU, on numpy and numba alone."""
