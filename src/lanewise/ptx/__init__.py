"""The PTX back end: processors, lowering, atomics and printf."""
