"""What OpenCL C's constructs mean: checks on operands, and the IR for them. Nothing here parses."""
