"""Takes every pointer apart into its object's start, an offset and the object's extent.

Accesses then know what to check against, and offsets are plain integers whose strides can be
analysed. A pointer that comes from memory or from a number is looked up among the objects that
the launch can reach. Where a pointer is needed whole, it is the sum of the first two parts.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.analysis.origins import SPACE_TESTS, Origins, derives
from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.cfg import reverse_postorder
from lanewise.ir.constants import Address, Const, const
from lanewise.ir.core import Argument, Attrs, Block, Op, Value
from lanewise.ir.module import Module
from lanewise.ir.rewrite import Replacements
from lanewise.ir.types import I1, I8, I64, VOID, PointerType, Space, Type, struct
from lanewise.simd import abi
from lanewise.simd.machine_ops import READ, SERIAL, WRITE, Access, Input, Inputs
from lanewise.simd.objects import Objects

_ZERO = const(I64, 0)


class Pointer(NamedTuple):
    base: Value
    offset: Value
    extent: Value


_NULL = Pointer(_ZERO, _ZERO, const(I64, abi.NO_OBJECT << abi.OBJECT_SHIFT))
_SIGNED = {"ult": "slt", "ule": "sle", "ugt": "sgt", "uge": "sge"}


class PointerLowering:
    """Rewrites one function. A called function takes each pointer as three parameters."""

    def __init__(
        self, inputs: Inputs, origins: Origins, objects: Objects, module: Module, checked: bool
    ) -> None:
        self.inputs = inputs
        self.function = inputs.function
        self.origins = origins
        self.objects = objects
        self.module = module
        self.checked = checked
        self.parts: dict[Value, Pointer] = {}
        self.replaced: Replacements = {}
        self.exchanges: dict[Value, list[Value]] = {}  # the two results of each cmpxchg
        self.at = Builder(self.function.entry)

    def run(self) -> None:
        body = self.function.body
        body.blocks = reverse_postorder(body)
        pending = {block: block.ops for block in body.blocks}
        for block in body.blocks:
            block.ops = []
        self._bind_parameters()
        old_args = {block: self._split_arguments(block) for block in body.blocks[1:]}
        for block in body.blocks:
            self.at.block = block
            for op in pending[block]:
                self.at.loc = op.loc
                op.operands = [self.replaced.get(value, value) for value in op.operands]
                for edge in op.edges:
                    pairs = zip(old_args[edge.block], edge.args, strict=True)
                    edge.args = [part for pair in pairs for part in self._passed(*pair)]
                self._lower(op)

    def _bind_parameters(self) -> None:
        position = 0
        for param, meaning in list(self.inputs.meaning.items()):
            if meaning.kind != "argument":
                continue
            self.inputs.meaning[param] = Input("unused")
            if self.function.is_kernel:
                if param in self.objects.homes:
                    self.parts[param] = self._start_of(param)
                else:
                    offset = self.objects.offsets[meaning.key]
                    self.replaced[param] = self.inputs.get("launch", offset, param.type)
            elif isinstance(param.type, PointerType):
                parts = [self.inputs.get("argument", position + i) for i in range(3)]
                self.parts[param] = Pointer(*parts)
                position += 3
            else:
                self.inputs.meaning[param] = Input("argument", position)
                position += 1
        for variable in self.module.globals:
            self.parts[variable] = self._start_of(variable)

    def _start_of(self, origin: Value) -> Pointer:
        base, extent = self.objects.start_and_extent(origin, self.inputs, self.at)
        return Pointer(base, _ZERO, extent)

    def _split_arguments(self, block: Block) -> list[Value]:
        old, block.args = block.args, []
        for arg in old:
            if not isinstance(arg.type, PointerType):
                block.args.append(arg)
                continue
            parts = Pointer(Argument(I64), Argument(I64), Argument(I64))
            self.parts[arg] = parts
            block.args += parts
        return old

    def _passed(self, arg: Value, value: Value) -> tuple[Value, ...]:
        if not isinstance(arg.type, PointerType):
            return (self.replaced.get(value, value),)
        return self._pointer(value)

    def _pointer(self, value: Value) -> Pointer:
        if not isinstance(value, Const):
            return self.parts[value]
        if not isinstance(value.value, Address):
            return _NULL
        variable = self.module.symbols[value.value.symbol]
        if variable not in self.parts:
            raise CompileError.at(self.at.loc, "a kernel cannot take a function's address")
        return self.parts[variable]._replace(offset=const(I64, value.value.offset))

    def _add(self, left: Value, right: Value) -> Value:
        if left is _ZERO or right is _ZERO:
            return right if left is _ZERO else left
        return self.at.binary(ops.ADD, left, right)

    def _whole(self, value: Value) -> Value:
        """A value as it is kept in memory: for a pointer, its address."""
        if not isinstance(value.type, PointerType):
            return self.at.cast(ops.ZEXT, value, I8) if value.type is I1 else value
        pointer = self._pointer(value)
        return self._add(pointer.base, pointer.offset)

    def _lower(self, op: Op) -> None:
        kind, at = op.kind, self.at
        gives_pointer = isinstance(op.type, PointerType)
        if kind in (ops.LOAD, ops.STORE, ops.ATOMICRMW, ops.CMPXCHG):
            self._access(op)
        elif kind is ops.EXTRACTVALUE and op.operands[0] in self.exchanges:
            self._define(op, self.exchanges[op.operands[0]][op.attrs["position"][0]])
        elif not gives_pointer and not any(isinstance(v.type, PointerType) for v in op.operands):
            at.block.ops.append(op)
        elif kind is ops.ALLOCA:
            self.parts[op] = self._start_of(op)
        elif derives(op):
            self.parts[op] = self._derive(op)
        elif kind is ops.ICMP:
            self.replaced[op] = self._compare(op)
        elif kind is ops.PTRTOINT:
            self.replaced[op] = at.resize(self._whole(op.operands[0]), op.type, False)
        elif kind is ops.INTTOPTR:
            self._define(op, at.resize(op.operands[0], I64, False))
        else:
            operands = [part for value in op.operands for part in self._spread(op, value)]
            result = at.append(kind, op.type, operands, op.attrs, op.flags)
            self._define(op, at.cast(ops.PTRTOINT, result, I64) if gives_pointer else result)

    def _spread(self, op: Op, value: Value) -> tuple[Value, ...]:
        if not isinstance(value.type, PointerType):
            return (value,)
        if op.kind is ops.CALL:
            return self._pointer(value)
        return (self.at.append(ops.INTTOPTR, value.type, [self._whole(value)]),)

    def _define(self, op: Op, value: Value) -> None:
        if not isinstance(op.type, PointerType):
            self.replaced[op] = self.at.cast(ops.TRUNC, value, op.type)  # a bool is a byte
        elif self.module.layout.pointer_bits == 64:
            self.parts[op] = self._find(value)
        else:
            message = "a 32-bit pointer cannot come from memory or from a number on this CPU"
            raise CompileError.at(op.loc, message)

    def _find(self, address: Value) -> Pointer:
        """The object that holds an address, or failing that, one that ends there."""
        at = self.at
        base, extent = _NULL.base, _NULL.extent
        room: Value = const(I64, -1)
        for candidate in self.objects.findable:
            start, _, own = self._start_of(candidate)
            size = at.binary(ops.AND, own, abi.SIZE_MASK)
            offset = at.binary(ops.SUB, address, start)
            left = at.binary(ops.SUB, size, offset)
            better = at.binary(ops.AND, at.icmp("ule", offset, size), at.icmp("sgt", left, room))
            base, extent = at.select(better, start, base), at.select(better, own, extent)
            room = at.select(better, left, room)
        if not self.checked:
            return Pointer(address, _ZERO, extent)
        return Pointer(base, at.binary(ops.SUB, address, base), extent)

    def _derive(self, op: Op) -> Pointer:
        at = self.at
        if op.kind is ops.SELECT:
            return self._choose(op.operands[0], *map(self._pointer, op.operands[1:]))
        pointer = self._pointer(op.operands[0])
        if op.kind.name in SPACE_TESTS:
            space = at.binary(ops.AND, at.binary(ops.LSHR, pointer.extent, abi.SPACE_SHIFT), 3)
            wanted = abi.SPACES.index(Space(op.kind.name.removeprefix("cl.to_")))
            return self._choose(at.icmp("eq", space, wanted), pointer, _NULL)
        if op.kind is not ops.GEP:
            return pointer
        offset = pointer.offset
        fixed, scaled = self.module.layout.gep_offset(op.attrs["elem_type"], op.operands[1:])
        for index, scale in scaled:
            index = at.resize(index, I64, signed=True)
            offset = self._add(offset, index if scale == 1 else at.binary(ops.MUL, index, scale))
        return pointer._replace(offset=self._add(offset, const(I64, fixed)))

    def _choose(self, condition: Value, first: Pointer, second: Pointer) -> Pointer:
        pairs = zip(first, second, strict=True)
        return Pointer(*[a if a is b else self.at.select(condition, a, b) for a, b in pairs])

    def _compare(self, op: Op) -> Value:
        predicate: str = op.attrs["predicate"]
        left, right = map(self._pointer, op.operands)
        if left.base is right.base:
            return self.at.icmp(_SIGNED.get(predicate, predicate), left.offset, right.offset)
        return self.at.icmp(predicate, *map(self._whole, op.operands))

    def _access(self, op: Op) -> None:
        operands = list(op.operands)
        source = operands.pop(1 if op.kind is ops.STORE else 0)
        pointer, values = self._pointer(source), [self._whole(value) for value in operands]
        type = values[0].type if values else _in_memory(op.type)
        action = {ops.LOAD: "read", ops.STORE: "write"}.get(op.kind, "update")
        size = self.module.layout.store_size(type)
        checked = self.checked and not op.flags & ops.TRUSTED
        shared = not all(map(self._stays_in_thread, self.origins.of(source)))
        alignment = op.attrs.get("alignment", size)
        attrs: Attrs = {"access": Access(action, size, ((0, op.loc),), checked, shared, alignment)}
        kind = READ if op.kind is ops.LOAD else WRITE
        if action == "update" or op.flags & ops.ATOMIC:
            kind, attrs = SERIAL, {**op.attrs, **attrs, "inner": op.kind}
        result = {ops.STORE: VOID, ops.CMPXCHG: struct(type, I1)}.get(op.kind, type)
        done = self.at.append(kind, result, [*pointer, *values], attrs, op.flags)
        if op.kind is ops.CMPXCHG:
            self.exchanges[op] = [self.at.extract_value(done, index) for index in (0, 1)]
        elif op.kind is not ops.STORE:
            self._define(op, done)

    def _stays_in_thread(self, origin: Value) -> bool:
        home = self.objects.homes.get(origin)
        return home is not None and (home.in_arena or home.start.kind in ("arena", "own"))


def _in_memory(type: Type) -> Type:
    return I64 if isinstance(type, PointerType) else I8 if type is I1 else type
