"""NVIDIA's processors, and how the CUDA driver launches a kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lanewise.diagnostics import CompileError, OptionError
from lanewise.gpu.backend import Attributes, Backend, Resources
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.core import Value
from lanewise.ir.layout import align_up
from lanewise.ir.module import Function, Global, Module
from lanewise.ir.types import CONSTANT, I8, I32, I64, LOCAL, POINTERS, PRIVATE, ArrayType, Type
from lanewise.ptx.atomics import order_atomics, widen_scopes
from lanewise.ptx.nulls import move_local_null
from lanewise.ptx.printing import VPRINTF, lower_printf
from lanewise.targets.triples import CUDA

PROCESSORS = """
    sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_88 sm_89 sm_90 sm_90a sm_100 sm_100a sm_100f
    sm_103 sm_103a sm_103f sm_110 sm_110a sm_110f sm_120 sm_120a sm_120f sm_121 sm_121a sm_121f
""".split()
_DYNAMIC_LOCAL = "__lanewise_dynamic_local"
_OFFSET = "local_offset"  # marks a parameter that stands for a local pointer
_PARAMETER_BYTES = 4096
_IDENTIFIER = re.compile(r"[a-zA-Z][\w$]*|[_$][\w$]+", re.ASCII)


class Ptx(Backend):
    name = "ptx"
    label = "PTX"
    triple = CUDA
    intrinsic_prefix = "llvm.nvvm."
    offset_spaces = (LOCAL,)
    provided = (VPRINTF,)
    local_limit = 48 * 1024

    def __init__(self, arch: str | None) -> None:
        self.processor = "sm_75" if arch is None else arch
        if self.processor not in PROCESSORS:
            raise OptionError.choice("PTX architecture", self.processor, PROCESSORS)
        self.space_tests = {LOCAL: "llvm.nvvm.isspacep.shared", PRIVATE: "llvm.nvvm.isspacep.local"}

    def entry_parameter(self, type: Type, attrs: Attributes) -> tuple[Type, Attributes]:
        if type is POINTERS[LOCAL]:
            # A launch has one block of dynamic shared memory, and the caller divides it up.
            return I32, {_OFFSET: True}
        if type is POINTERS[CONSTANT]:
            return type, attrs | {"llvm.noalias": True}  # lets LLVM use the read-only cache
        return type, attrs

    def receive(self, builder: Builder, module: Module, passed: Value, attrs: Attributes) -> Value:
        if _OFFSET not in attrs:
            return passed
        block = Global(_DYNAMIC_LOCAL, ArrayType(I8, 0), LOCAL, 128, linkage="external")
        if _DYNAMIC_LOCAL not in module.symbols:
            module.add(block)
        return builder.offset(block.address, builder.cast(ops.ZEXT, passed, I64))

    def entry_attributes(self, kernel: Function) -> Sequence[str]:
        shape = kernel.attrs.get("reqd_work_group_size")
        return [f'"nvvm.reqntid"="{",".join(map(str, shape))}"'] if shape else []

    def lower(self, module: Module) -> None:
        for name, symbol in module.symbols.items():
            if symbol.is_exported and not _IDENTIFIER.fullmatch(name):
                raise CompileError.at(symbol.loc, f"'{name}' is not a valid name in PTX")
        for kernel in module.kernels:
            _check_parameters(kernel, module)
        for function in module.functions:
            lower_printf(function, module)
            order_atomics(function)
            move_local_null(function)

    def finish(self, code: bytes, assembly: bool, module: Module) -> bytes | str:
        return widen_scopes(code.decode(), module)

    def resources(self, assembly: str) -> Resources:
        """Registers are left to the driver, which compiles PTX further."""
        array = r"\.align \d+ \.b8\s+[\w$]+\[(\d+)\]"
        bodies = re.findall(r"\.entry ([\w$]+)\((.*?)^}", assembly, re.MULTILINE | re.DOTALL)
        shared = re.findall(r"\.shared \.align \d+ \.[a-z](\d+) ([\w$]+)(?:\[(\d+)\])?;", assembly)
        sizes = {name: int(bits) // 8 * int(count or 1) for bits, name, count in shared}
        return {
            name: {
                "bytes of local memory": sum(
                    sizes.get(word, 0) for word in set(re.findall(r"[\w$]+", body))
                ),
                "bytes of private memory": sum(map(int, re.findall(rf"\.local {array}", body))),
            }
            for name, body in bodies
        }


def _check_parameters(kernel: Function, module: Module) -> None:
    end = 0
    for type, attrs in zip(kernel.signature.params, kernel.arg_attrs, strict=True):
        type = attrs.get("llvm.byval", type)
        end = align_up(end, module.layout.alignment(type)) + module.layout.size(type)
    if end > _PARAMETER_BYTES:
        message = f"the parameters of kernel '{kernel.symbol}' take {end} bytes"
        raise CompileError.at(kernel.loc, f"{message}; the limit on PTX is {_PARAMETER_BYTES}")
