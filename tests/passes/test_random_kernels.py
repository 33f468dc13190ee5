"""A quick slice of `conformance/random_kernels.py`."""

import re

import pytest
from generator.programs import Program
from generator.tree import shrink
from peers import opencl_platforms
from random_kernels import REFERENCE, Route, cpu_routes, difference, run


@pytest.mark.parametrize("seed", range(40))
def test_widths_levels_and_check_modes_agree(seed):
    program = Program(seed)
    expected = run(program, REFERENCE)
    for route in cpu_routes(seed):
        assert not difference(expected, run(program, route), route), f"{route}\n{program.source}"


@pytest.mark.filterwarnings("ignore:Non-empty compiler output")
def test_a_driver_agrees():
    """Without barriers, around which drivers miscompile or crash now and then."""
    opencl_platforms()
    for program in map(Program, range(12)):
        if not re.search("BARRIER|pass_round", program.source.partition("kernel void")[2]):
            expected = run(program, Route(driver=0))
            assert not difference(expected, run(program, Route()), Route()), program.source


def test_shrinking_keeps_only_what_the_fault_needs():
    program = next(p for p in map(Program, range(100)) if "switch (" in p.source)
    shrink(program.tree, lambda: "switch (" in program.source)
    assert program.source.count("switch (") == 1
    assert "case" not in program.source
    assert len(program.source) < len(Program(program.seed).source) / 2
    assert difference(run(program, REFERENCE), run(program, Route()), Route()) is None
