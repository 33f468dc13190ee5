"""Writes the IR as SPIR-V for OpenCL. `module.write_module` is the way in."""
