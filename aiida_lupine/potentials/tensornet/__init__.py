"""TensorNet on the CPU, from weights and radial tables that matgl's own modules export."""
