"""Turns a kernel into a function that runs work-groups on a CPU, several work-items at a time.

`lower.lower_kernel` lists the steps.
"""
