"""Replaces calls by copies of their callees, and drops the symbols that nothing needs any more.

Callees come first, so a function is finished once before it is copied many times. A function
with one call is not finished on its own: its body is expanded where it lands, which keeps deep
chains of calls linear.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import const
from lanewise.ir.core import Block, Edge, Op
from lanewise.ir.module import Function, Module
from lanewise.ir.rewrite import Replacements, clone_blocks, reachable_symbols, replace_uses
from lanewise.ir.types import VOID

DEFAULT_BUDGET = 20_000
_SMALL = 16  # operations; a call costs about as much
_SIZE_LIMIT = 2_000_000

Predicate = Callable[[Function], bool]


def inline(
    module: Module,
    required: Predicate | None = None,
    budget: int | None = None,
    finish: Callable[[Function], object] | None = None,
) -> bool:
    """Inline each function whose extra copies add at most `budget` operations.

    Functions for which `required` holds are inlined at any price, and so are their callers.
    `finish` gets every function that remains or is copied often, once its own calls are inlined.
    """
    budget = DEFAULT_BUDGET if budget is None else budget
    changed = drop_unused_symbols(module)
    graph = _CallGraph(module)
    compulsory = _compulsory(graph, required)
    sizes: dict[Function, int] = {}  # of the functions to inline
    for function in graph.order:
        callees = [callee for _, callee in graph.calls[function]]
        count, size = graph.counts[function], _size(function, callees, sizes)
        is_allowed = function in compulsory or not function.attrs.get("no_inline")
        can_inline = count > 0 and is_allowed and function not in graph.kept
        is_needed = function.is_exported or function.is_kernel or function in graph.nested
        vanishes = can_inline and not is_needed
        if not (vanishes and (count == 1 or size <= _SMALL)):
            if not sizes.keys().isdisjoint(callees):
                _expand(function, module, sizes)
            if finish:
                finish(function)
            size = _size(function, (), sizes)
        copies = count - 1 if vanishes else count
        if can_inline and (function in compulsory or size <= _SMALL or size * copies <= budget):
            sizes[function] = size
    if graph.counts:
        drop_unused_symbols(module)
    return changed or bool(sizes)


def _compulsory(graph: _CallGraph, required: Predicate | None) -> dict[Function, int]:
    """The functions to inline at any price, with their sizes. Refuses too much before any work."""
    needed: set[Function] = set()
    sizes: dict[Function, int] = {}
    for function in graph.order:
        callees = [callee for _, callee in graph.calls[function]]
        size = _size(function, callees, sizes)
        if size > _SIZE_LIMIT and not sizes.keys().isdisjoint(callees):
            message = f"'{function.symbol}' has over {_SIZE_LIMIT:,} operations once inlined"
            raise CompileError.at(function.loc, message)
        is_called = graph.counts[function] > 0
        if is_called and required and (not needed.isdisjoint(callees) or required(function)):
            needed.add(function)
        if function in needed or function.attrs.get("always_inline"):
            sizes[function] = size
    return sizes


def drop_unused_symbols(module: Module) -> bool:
    """Remove the internal functions and variables that no exported symbol or kernel needs."""
    roots = [
        name
        for name, symbol in module.symbols.items()
        if symbol.is_exported or (isinstance(symbol, Function) and symbol.is_kernel)
    ]
    if len(roots) == len(module.symbols):
        return False
    unused = module.symbols.keys() - reachable_symbols(module, roots)
    module.remove(unused)
    return bool(unused)


def _size(function: Function, callees: Iterable[Function], inlined: dict[Function, int]) -> int:
    own = sum(len(block.ops) for block in function.body.blocks)
    return own + sum(inlined.get(callee, 0) for callee in callees)


class _CallGraph:
    """`order` has callees first. `kept` holds the functions that cannot be inlined."""

    def __init__(self, module: Module) -> None:
        self.calls: dict[Function, list[tuple[Op, Function]]] = {}
        self.kept: set[Function] = set()
        self.nested: set[Function] = set()  # called inside a region, where the call stays
        self.order: list[Function] = []
        for function in module.functions:
            self._scan(function, module)
        self.counts = Counter(callee for calls in self.calls.values() for _, callee in calls)
        done: dict[Function, bool] = {}
        for root in sorted(self.calls, key=lambda function: not function.is_kernel):
            if root not in done:
                self._visit(root, done)

    def _scan(self, function: Function, module: Module) -> None:
        calls = self.calls[function] = []
        if function.attrs.get("variadic"):
            self.kept.add(function)
        for block in function.body.blocks:
            for op in block.ops:
                if op.kind is ops.CALL and (callee := _callee(op, module)):
                    calls.append((op, callee))
                elif op.regions:
                    self.nested.update(filter(None, (_callee(x, module) for x in op.walk())))

    def _visit(self, root: Function, done: dict[Function, bool]) -> None:
        stack = [(root, iter(self.calls[root]))]
        done[root] = False
        while stack:
            for call, callee in stack[-1][1]:
                if callee not in done:
                    done[callee] = False
                    stack.append((callee, iter(self.calls[callee])))
                    break
                if not done[callee]:
                    if root.is_kernel:
                        message = f"recursive call of '{callee.symbol}' in kernel '{root.symbol}'"
                        raise CompileError.at(call.loc, message)
                    self.kept.add(callee)
            else:
                function = stack.pop()[0]
                done[function] = True
                self.order.append(function)


def _callee(op: Op, module: Module) -> Function | None:
    callee = module.symbols.get(op.attrs.get("callee", ""))
    return callee if isinstance(callee, Function) and not callee.is_declaration else None


def _expand(function: Function, module: Module, inlined: dict[Function, int]) -> None:
    """Inline the calls of `inlined` functions, and those that come in with their bodies."""
    replacements: Replacements = {}
    allocas: list[Op] = []
    blocks = function.body.blocks = reverse_postorder(function.body)
    for block in blocks:  # grows as it goes
        builder, pending = Builder(block), block.ops[::-1]
        block.ops = []
        while pending:
            op = pending.pop()
            callee = _callee(op, module) if op.kind is ops.CALL else None
            if callee is None or callee not in inlined:
                builder.block.ops.append(op)
                continue
            builder.loc = op.loc
            body = _copy_body(builder, op, callee, module, allocas)
            if len(body) == 1 and body[0].terminator.kind is ops.RETURN:
                replacements.update(zip(op.results, body[0].ops.pop().operands, strict=True))
                pending += reversed(body[0].ops)
                continue
            rest = Block([result.type for result in op.results])
            replacements.update(zip(op.results, rest.args, strict=True))
            for copy in body:
                last = copy.terminator
                if last.kind is ops.RETURN:
                    last.kind, last.edges, last.operands = ops.BR, [Edge(rest, last.operands)], ()
            builder.br(body[0])
            blocks += body
            builder.block = rest
    function.entry.ops[:0] = allocas
    function.body.blocks = reverse_postorder(function.body)
    replace_uses(function.body, replacements)


def _copy_body(
    builder: Builder, call: Op, callee: Function, module: Module, allocas: list[Op]
) -> list[Block]:
    """The callee's blocks for one call. Its fixed allocas go to `allocas` instead."""
    values: Replacements = {}
    for param, attrs, value in zip(callee.params, callee.arg_attrs, call.operands, strict=True):
        if (type := attrs.get("llvm.byval")) is not None:
            alignment = attrs.get("llvm.align", module.layout.alignment(type))
            copy = builder.alloca(type, alignment)
            allocas.append(builder.block.ops.pop())
            size = const(module.layout.index_type, module.layout.size(type))
            builder.append(ops.MEMCPY, VOID, (copy, value, size))
            value = builder.cast(ops.ADDRSPACECAST, copy, param.type)
        values[param] = value
    entry = Block()
    entry.ops = callee.entry.ops
    body = list(clone_blocks([entry, *reverse_postorder(callee.body)[1:]], values).values())
    for block in body:
        kept: list[Op] = []
        for op in block.ops:
            op.loc = op.loc or call.loc
            is_fixed = op.kind is ops.ALLOCA and op.operands[0].kind is ops.CONST
            (allocas if is_fixed and block is body[0] else kept).append(op)
        block.ops = kept
    return body
