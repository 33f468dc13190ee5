"""Replaces calls by copies of their callees, and drops the symbols that nothing needs any more.

Callees come first, so a function is finished once before it is copied many times. A function
with one call is not finished on its own: its body is expanded where it lands, which keeps deep
chains of calls linear.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import const
from lanewise.ir.core import Block, Edge, Op, Value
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
    budget: int = DEFAULT_BUDGET,
    finish: Callable[[Function], object] | None = None,
) -> bool:
    """Inline each function whose extra copies add at most `budget` operations.

    Functions for which `required` holds are inlined at any price, and so are their callers.
    `finish` gets every function that remains or is copied often, once its own calls are inlined.
    """
    changed = drop_unused_symbols(module)
    graph = _CallGraph(module)
    sizes: dict[Function, int] = {}  # of the functions to inline
    forced: set[Function] = set()
    for function in graph.order:
        callees = [callee for _, callee in graph.calls[function]]
        count = graph.counts[function]
        if count and required and (not forced.isdisjoint(callees) or required(function)):
            forced.add(function)
        size = _size(function) + sum(sizes.get(callee, 0) for callee in callees)
        if size > _SIZE_LIMIT and not sizes.keys().isdisjoint(callees):
            message = f"'{function.symbol}' has over {_SIZE_LIMIT:,} operations once inlined"
            raise CompileError.at(function.loc, message)
        can_inline = count > 0 and function not in graph.kept
        is_wanted = function in forced or "always_inline" in function.attrs
        can_inline &= is_wanted or not function.attrs.get("no_inline")
        is_needed = function.is_exported or function.is_kernel or function in graph.nested
        vanishes = can_inline and not is_needed
        if not (vanishes and (count == 1 or size <= _SMALL)):
            if not sizes.keys().isdisjoint(callees):
                _expand(function, module, sizes)
            if finish:
                finish(function)
            size = _size(function)
        copies = count - 1 if vanishes else count
        if can_inline and (is_wanted or size <= _SMALL or size * copies <= budget):
            sizes[function] = size
    if graph.counts:
        drop_unused_symbols(module)
    return changed or bool(sizes)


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


def _size(function: Function) -> int:
    return sum(len(block.ops) for block in function.body.blocks)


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
            is_fixed = op.kind is ops.ALLOCA and block is body[0] and _has_fixed_size(op)
            (allocas if is_fixed else kept).append(op)
        block.ops = kept
    return body


def _has_fixed_size(alloca: Op) -> bool:
    count: Value = alloca.operands[0]
    return count.kind is ops.CONST
