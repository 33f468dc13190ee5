"""MLIR: its text, and the lowering of its dialects to the core IR. `mlir.api` is the way in."""
