"""Programs and kernels as Python objects, and launching them on the CPU."""
