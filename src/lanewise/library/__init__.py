"""The built-in functions for the targets that have none of their own: the CPU, PTX and AMDGPU."""

from lanewise.library.linker import link

__all__ = ["link"]
