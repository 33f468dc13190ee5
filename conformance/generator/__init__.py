"""Random OpenCL C kernels whose every result the specification fixes."""
