"""OpenCL C: preprocessor, parser and translation to the IR."""
