"""The AMDGPU back end: processors, lowering, and the linker for HSA code objects."""
