"""From MLIR's other dialects to the llvm dialect, and from there to the core IR."""
