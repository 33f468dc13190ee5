"""LLVM, through llvmlite. No other package imports it."""
