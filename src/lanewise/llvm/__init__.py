"""Reads and prints LLVM IR."""
