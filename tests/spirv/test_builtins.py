"""Every built-in becomes valid SPIR-V, and text that assembles to the same module."""

import pytest
from peers import run_tool, validate_spirv

from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.module import Function, Module
from lanewise.ir.types import I32, VOID, FunctionType
from lanewise.passes.expand_atomics import expand_atomics
from lanewise.passes.lower_atomics import lower_atomics
from lanewise.spirv.module import write_module
from lanewise.spirv.text import disassemble
from lanewise.targets.builtins import names, overloads


def calling(builtins, pointer_bits):
    """A module with a function around each built-in."""
    module = Module(pointer_bits)
    for builtin in builtins:
        params, result = tuple(param.ir for param in builtin.params), builtin.result.ir
        results = () if result is VOID else (result,)
        function = module.add(Function(module.fresh_name("f"), FunctionType(params, results)))
        builder = Builder(function.add_entry())
        operands = [const(I32, 0x25)] if "sampler" in builtin.function else function.params
        call = builder.append(builtin, result, operands)
        builder.ret(*call.results)
        if lower_atomics(function, module):
            expand_atomics(function, module)
    return module


@pytest.mark.parametrize(
    ("pointer_bits", "version", "every"), [(64, None, 1), (32, (1, 0), 23), (64, (1, 6), 29)]
)
def test_overloads_are_valid(pointer_bits, version, every):
    builtins = [b for name in names() for b in overloads(name, pointer_bits)[::every]]
    validate_spirv(write_module(calling(builtins, pointer_bits), version))


def test_text_assembles_to_the_same_instructions():
    binary = write_module(calling([overloads(name)[-1] for name in names()], 64))
    assembled = run_tool(
        "spirv-as", "--target-env=spv1.2", "-", "-o", "-", stdin=disassemble(binary)
    )
    assert instructions(assembled) == instructions(binary)


def instructions(binary):
    """The text of a module, with its ids numbered in the order in which they appear."""
    numbers = {}
    words = run_tool("spirv-dis", "--raw-id", "--no-header", "-", stdin=binary).decode().split()
    return [numbers.setdefault(word, len(numbers)) if word[0] == "%" else word for word in words]
