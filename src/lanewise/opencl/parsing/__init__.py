"""The grammar of OpenCL C. Each rule hands what it reads to `semantics` at once."""
