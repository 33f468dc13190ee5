"""Reads the text that LLVM 22 prints for a verified module; see `module.read_module`.

That text has one statement a line and fixed spacing, so it is taken apart by splitting strings.
Types and constants are cached by their spelling, and most operands cost one look-up.
"""
