"""AMD's processors, and the conventions of their runtime."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import prod

from lanewise.amdgpu.linker import link_code_object
from lanewise.amdgpu.printing import add_allocator, check_strings
from lanewise.diagnostics import OptionError
from lanewise.gpu.backend import Attributes, Backend, Resources
from lanewise.gpu.checks import MOST_WORK_ITEMS
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import const
from lanewise.ir.core import Value
from lanewise.ir.module import Function, Module
from lanewise.ir.types import CONSTANT, I64, LOCAL, POINTERS, PRIVATE, VOID, Type
from lanewise.targets.triples import AMDGCN

PROCESSORS = """
    gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942 gfx950
    gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036
    gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201
    gfx9-generic gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic
""".split()
_FEATURES = "xnack+", "xnack-", "sramecc+", "sramecc-"
_REPORTED = {
    "vgpr_count": "vector registers",
    "sgpr_count": "scalar registers",
    "vgpr_spill_count": "spilled vector registers",
    "sgpr_spill_count": "spilled scalar registers",
    "group_segment_fixed_size": "bytes of local memory",
    "private_segment_fixed_size": "bytes of private memory",
}


class Amdgpu(Backend):
    name = "amdgpu"
    label = "AMDGPU"
    triple = AMDGCN
    intrinsic_prefix = "llvm.amdgcn."
    offset_spaces = AMDGCN.narrow_spaces
    provided = ("printf",)

    def __init__(self, arch: str | None) -> None:
        """`arch` is a target ID, such as gfx90a or gfx90a:xnack-."""
        self.processor, *features = ("gfx90a" if arch is None else arch).split(":")
        if self.processor not in PROCESSORS:
            raise OptionError.choice("AMDGPU architecture", self.processor, PROCESSORS)
        for feature in features:
            if feature not in _FEATURES:
                raise OptionError.choice("AMDGPU feature", feature, _FEATURES)
        self.features = ",".join(feature[-1] + feature[:-1] for feature in features)
        self.local_limit = (160 if self.processor == "gfx950" else 64) * 1024
        self.space_tests = {LOCAL: "llvm.amdgcn.is.shared", PRIVATE: "llvm.amdgcn.is.private"}

    def entry_parameter(self, type: Type, attrs: Attributes) -> tuple[Type, Attributes]:
        if "llvm.byval" not in attrs:
            return type, attrs
        # A struct lies among the other arguments, which are constant memory.
        renamed = {key.replace("byval", "byref"): value for key, value in attrs.items()}
        return POINTERS[CONSTANT], renamed

    def receive(self, builder: Builder, module: Module, passed: Value, attrs: Attributes) -> Value:
        if (type := attrs.get("llvm.byref")) is None:
            return passed
        copy = builder.alloca(type, attrs.get("llvm.align", module.layout.alignment(type)))
        builder.append(ops.MEMCPY, VOID, (copy, passed, const(I64, module.layout.size(type))))
        return copy

    def entry_attributes(self, kernel: Function) -> Sequence[str]:
        shape = kernel.attrs.get("reqd_work_group_size")
        least, most = (prod(shape), prod(shape)) if shape else (1, MOST_WORK_ITEMS)
        return [f'"amdgpu-flat-work-group-size"="{least},{most}"']

    def prepare(self, module: Module) -> None:
        add_allocator(module)

    def lower(self, module: Module) -> None:
        check_strings(module)

    def trailer(self) -> str:
        # More runtimes load version 5, but only version 6 can name a family of processors.
        version = 600 if self.processor.endswith("generic") else 500
        node = f"!{2**30}"
        flag = f'!{{i32 1, !"amdhsa_code_object_version", i32 {version}}}'
        return f"!llvm.module.flags = !{{{node}}}\n{node} = {flag}\n"

    def finish(self, code: bytes, assembly: bool, module: Module) -> bytes | str:
        return code.decode() if assembly else link_code_object(code)

    def resources(self, assembly: str) -> Resources:
        metadata = assembly.rpartition("amdhsa.kernels:")[2]
        found = {}
        for entry in metadata.split("\n  - ")[1:]:
            fields = dict(re.findall(r"^ {4}\.(\w+): +'?(.+?)'?$", entry, re.MULTILINE))
            if "symbol" in fields:
                counts = {label: int(fields[key]) for key, label in _REPORTED.items()}
                found[fields["symbol"].removesuffix(".kd")] = counts
        return found
