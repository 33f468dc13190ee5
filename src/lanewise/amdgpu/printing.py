"""printf through the buffer of AMD's runtime.

LLVM turns each call into a record, lists the formats in the code object's metadata, and asks
`__printf_alloc` for room. The runtime formats the records once the kernel has ended.
"""

from __future__ import annotations

from lanewise.diagnostics import CompileError, Source
from lanewise.ir.core import Op
from lanewise.ir.module import Module
from lanewise.library.printing import string_at
from lanewise.opencl.settings import Settings
from lanewise.targets.printf_formats import CONVERSION

# The buffer starts with two counts of the bytes after them: those in use, and all. The runtime
# reads as many as are in use, so a record that does not fit must not be counted.
_ALLOCATOR = """
constant char *__llvm_amdgcn_implicitarg_ptr(void);

global char *__printf_alloc(uint wanted) {
    global uint *counts = *(global uint *constant *)(__llvm_amdgcn_implicitarg_ptr() + 72);
    uint used = 0;
    while (wanted <= counts[1] - used) {
        uint found = atomic_cmpxchg(counts, used, used + wanted);
        if (found == used)
            return (global char *)(counts + 2) + used;
        used = found;
    }
    return 0;
}
"""


def add_allocator(module: Module) -> None:
    if not _calls(module):
        return
    from lanewise.opencl.translate import translate

    library = translate(Source("<printf>", _ALLOCATOR), Settings(target="amdgpu")).module
    for name, symbol in library.symbols.items():
        if name not in module.symbols:
            module.add(symbol)


def check_strings(module: Module) -> None:
    """LLVM reads the strings while it compiles, and prints any other as an empty one."""
    for call in _calls(module):
        first, *operands = call.operands
        format = string_at(first, module)
        letters = [spec["letter"] for spec in CONVERSION.finditer(format or "")]
        pairs = zip([letter for letter in letters if letter != "%"], operands, strict=False)
        strings = [string_at(operand, module) for letter, operand in pairs if letter == "s"]
        if None in (format, *strings):
            message = "on AMDGPU, printf's format and each string that it prints must be literals"
            raise CompileError.at(call.loc, message)


def _calls(module: Module) -> list[Op]:
    return [op for op in module.walk() if op.kind.name == "cl.printf"]
