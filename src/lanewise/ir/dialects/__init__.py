"""What each operation takes, gives and looks like in MLIR: one table for each dialect.

Importing a table defines its operations. The way from OpenCL C to a target imports none of them.
"""
