"""What a finished unit exports, keeps and may not have: recursion."""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.module import Function
from lanewise.opencl.parsing.parser import Parser


def settle(p: Parser) -> None:
    """A unit with kernels is a whole program; any other exports what is not `static`."""
    out, module = p.out, p.out.module
    is_library = out.settings.create_library or not module.kernels
    for overloads in p.functions.values():
        for callee in overloads:
            function = callee.function
            if function and callee.defined_at and not function.is_kernel:
                words = callee.words
                is_hidden = "static" in words or ("inline" in words and "extern" not in words)
                function.linkage = "external" if is_library and not is_hidden else "internal"
    for variable in module.globals:
        if variable.initializer and not is_library:
            variable.linkage = "internal"
    reached = _reached_functions(p, [f for f in module.functions if f.is_exported])
    functions = {name for name, symbol in module.symbols.items() if isinstance(symbol, Function)}
    module.remove(functions - reached)


def _calls(function: Function) -> Iterator[Op]:
    return iter([op for block in function.body.blocks for op in block.ops if op.kind is ops.CALL])


def _reached_functions(p: Parser, roots: list[Function]) -> set[str]:
    """A depth-first walk of the call graph, which reports each call that closes a cycle."""
    module = p.out.module
    reached: set[str] = set()
    for root in roots:
        if root.symbol in reached:
            continue
        reached.add(root.symbol)
        path = {root.symbol: _calls(root)}
        while path:
            innermost = next(reversed(path.values()))
            call = next(innermost, None)
            if call is None:
                path.popitem()
            elif (symbol := call.attrs["callee"]) in path:
                message = f"recursion is not allowed in OpenCL: '{symbol}' is already running"
                p.out.error(message, call.loc)
            elif symbol not in reached:
                reached.add(symbol)
                path[symbol] = _calls(module.function(symbol))
    return reached
