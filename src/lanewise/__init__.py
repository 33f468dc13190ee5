"""lanewise: a compiler for GPU kernels that also runs them on the CPU."""

__version__ = "0.1.0"
