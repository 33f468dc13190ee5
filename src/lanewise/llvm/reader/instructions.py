"""Reads the instructions within a block, each from the text after its opcode."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, const, int_value, undef
from lanewise.ir.core import NO_ATTRS, Block, Op, Value
from lanewise.ir.ops import OpKind
from lanewise.ir.types import I1, I32, VOID, PointerType, Type, VectorType, struct
from lanewise.llvm.reader import constants
from lanewise.llvm.reader.calls import Calls
from lanewise.llvm.reader.constants import ConstantReader
from lanewise.llvm.reader.operations import CASTS, convert, element_pointer
from lanewise.llvm.reader.syntax import Unsupported, inside, name_of, result_type, split, take
from lanewise.llvm.reader.types import MAX_ALIGNMENT, object_alignment
from lanewise.llvm.spelling import FLAG_WORDS

Read = Callable[[str], Value]

_FLAGS = FLAG_WORDS | dict.fromkeys(("nusw", "samesign", "weak", "nneg", "disjoint"), 0)
_ATOMIC = re.compile(rf'(?: syncscope\("(.*)"\))?((?: (?:{"|".join(ops.ORDERINGS)}))+)$')
_SCOPES = {
    name: scope
    for scope, names in {
        "work_item": "singlethread work_item",
        "sub_group": "subgroup sub_group wavefront",
        "work_group": "workgroup work_group block",
        "device": "device agent cluster",
    }.items()
    for name in names.split()
}
_CALLEE = re.compile(r" (@[^ ()]+)\(")


class InstructionReader(dict[str, Read]):
    """Maps an opcode to its reader. `defined` has the function's values so far, by name."""

    def __init__(self, constant_reader: ConstantReader, calls: Calls) -> None:
        self.constants = constant_reader
        self.types = constant_reader.types
        self.calls = calls
        self.builder = Builder(Block())
        self.defined: dict[str, Value] = {}
        self.result_name = ""
        self._fixed: dict[str, Const] = {}
        self._results: dict[str, tuple[int, Type]] = {}

    def __missing__(self, opcode: str) -> Read:
        kind = ops.CORE.get(f"llvm.{opcode}")
        reader: Read | None = getattr(self, f"_{opcode}", None)
        if opcode in CASTS:
            reader = partial(self._conversion, opcode)
        elif kind and kind.form.endswith("binary"):
            reader = partial(self._binary, kind)
        elif kind and kind.form.endswith("compare"):
            reader = partial(self._comparison, kind)
        elif kind and reader is None:
            reader = partial(self._listed, kind)
        if reader is None:
            raise Unsupported(f"the instruction '{opcode}' is not supported")
        self[opcode] = reader
        return reader

    # Operands

    def flags(self, text: str) -> tuple[int, str]:
        """The flags with which the text starts, and the rest of it."""
        flags = 0
        while True:
            word, _, rest = text.partition(" ")
            if word not in _FLAGS:
                return flags, text
            flags, text = flags | _FLAGS[word], rest

    def operand(self, text: str) -> Value:
        """A type, perhaps attributes, and a value."""
        value = self.defined.get(text[text.rfind(" ") + 1 :]) or self._fixed.get(text)
        if value is None:
            type, rest = take(text)
            value = self.value(self.types[type], _without_attributes(rest))
            if isinstance(value, Const):
                self._fixed[text] = value
        return value

    def value(self, type: Type, text: str) -> Value:
        if text[0] == "%":
            return self.defined[text]
        self.constants.prelude.loc = self.builder.loc
        return self.constants.read(type, text)

    def constant(self, text: str) -> Const:
        value = self.operand(text)
        assert isinstance(value, Const)
        return value

    def _operands(self, items: list[str]) -> list[Value]:
        return [self.operand(item) for item in items]

    def _pair(self, text: str) -> tuple[Value, Value]:
        first, second = split(text)
        left = self.operand(first)
        return left, self.value(left.type, second)

    # Arithmetic

    def _binary(self, kind: OpKind, text: str) -> Value:
        flags, rest = self.flags(text)
        if text.startswith("disjoint"):
            kind, flags = ops.ADD, ops.NSW | ops.NUW  # as it was written, and as strides need it
        pair = self._pair(rest)
        return self.builder.append(kind, pair[0].type, pair, NO_ATTRS, flags)

    def _comparison(self, kind: OpKind, text: str) -> Value:
        flags, rest = self.flags(text)
        predicate, _, rest = rest.partition(" ")
        pair = self._pair(rest)
        type = pair[0].type.with_scalar(I1)
        return self.builder.append(kind, type, pair, {"predicate": predicate}, flags)

    def _conversion(self, opcode: str, text: str) -> Value:
        source, _, target = self.flags(text)[1].rpartition(" to ")
        if opcode == "zext" and text.startswith("nneg"):
            opcode = "sext"  # strides survive it where the operand cannot overflow
        value, type = self.operand(source), self.types[target]
        if opcode == "inttoptr" and not isinstance(value, Const):
            self.types.require_same_size(type.scalar)
        return convert(self.builder, opcode, value, type)

    def _listed(self, kind: OpKind, text: str) -> Value:
        flags, rest = self.flags(text)
        operands = self._operands(split(rest))
        type = operands[1 if kind is ops.SELECT else 0].type
        if kind is ops.EXTRACTELEMENT:
            type = type.scalar
        return self.builder.append(kind, type, operands, NO_ATTRS, flags)

    # Vectors and aggregates

    def _shufflevector(self, text: str) -> Value:
        first, second, lanes = split(text)
        mask = self.constant(lanes)
        assert isinstance(mask.type, VectorType)
        chosen = [int_value(mask.element(index)) for index in range(mask.type.count)]
        numbers = [-1 if lane is None else lane for lane in chosen]
        return self.builder.shuffle(self.operand(first), self.operand(second), numbers)

    def _extractvalue(self, text: str) -> Value:
        source, *position = split(text)
        return self.builder.extract_value(self.operand(source), *map(int, position))

    def _insertvalue(self, text: str) -> Value:
        items = split(text)
        operands, attrs = self._operands(items[:2]), {"position": tuple(map(int, items[2:]))}
        return self.builder.append(ops.INSERTVALUE, operands[0].type, operands, attrs)

    # Memory

    def _alloca(self, text: str) -> Value:
        element, *rest = split(text.removeprefix("inalloca ").removeprefix("swifterror "))
        space = self.types.space(rest.pop() if rest[-1].startswith("addrspace") else "")
        alignment = object_alignment(int(rest.pop().removeprefix("align ")))
        name = name_of(self.result_name).removesuffix(".addr")
        slot = self.builder.alloca(self.types[element], alignment, "" if name.isdigit() else name)
        slot.operands = self._operands(rest) or [const(I32, 1)]
        return self.builder.cast(ops.ADDRSPACECAST, slot, PointerType(space))

    def _getelementptr(self, text: str) -> Value:
        flags, rest = self.flags(text)
        element, *items = split(rest)
        type, operands = self.types[element], self._operands(items)
        if element.startswith(("ptr ", "i")) and element not in ("i8", "i32"):
            self.types.require_same_size(type)
        return element_pointer(self.builder, type, operands, flags & ops.INBOUNDS)

    def _access(self, text: str, *orderings: str) -> tuple[list[str], dict[str, int | str]]:
        """The operands and attributes of an access, which is atomic if it has any `orderings`."""
        text, _, alignment = text.rpartition(", ")
        attrs: dict[str, int | str] = {"alignment": _alignment(alignment)}
        if orderings:
            text, order = _ordering(text, *orderings)
            attrs |= order
        return split(text), attrs

    def _load(self, text: str) -> Value:
        flags, rest = self.flags(text)
        orderings = ("ordering",) if flags & ops.ATOMIC else ()
        (type, pointer), attrs = self._access(rest, *orderings)
        return self.builder.append(
            ops.LOAD, self.types[type], [self.operand(pointer)], attrs, flags
        )

    def _store(self, text: str) -> Value:
        flags, rest = self.flags(text)
        orderings = ("ordering",) if flags & ops.ATOMIC else ()
        items, attrs = self._access(rest, *orderings)
        return self.builder.append(ops.STORE, VOID, self._operands(items), attrs, flags)

    def _atomicrmw(self, text: str) -> Value:
        flags, rest = self.flags(text)
        operation, _, rest = rest.partition(" ")
        items, attrs = self._access(rest, "ordering")
        operands = self._operands(items)
        attrs["bin_op"] = f"_{operation}" if operation in ("and", "or", "xor") else operation
        return self.builder.append(ops.ATOMICRMW, operands[1].type, operands, attrs, flags)

    def _cmpxchg(self, text: str) -> Value:
        flags, rest = self.flags(text)
        items, attrs = self._access(rest, "success_ordering", "failure_ordering")
        operands = self._operands(items)
        return self.builder.append(
            ops.CMPXCHG, struct(operands[1].type, I1), operands, attrs, flags
        )

    def _fence(self, text: str) -> Value:
        return self.builder.append(ops.FENCE, VOID, (), _ordering(f" {text}", "ordering")[1])

    # Calls

    def _call(self, text: str) -> Value:
        callee = _CALLEE.search(text)
        if " asm " in text:
            raise Unsupported("inline assembly is not supported")
        if callee is None:
            raise Unsupported("a call through a pointer is not supported")
        flags, type = self._result(text[: callee.start()])
        if self.calls.is_hint(callee[1]):
            return undef(type)
        items = split(inside(take(text[callee.end() - 1 :])[0]))
        attrs: dict[str, object] = {}
        if name_of(callee[1]).startswith("llvm."):
            hints = [name_of(item[9:]) for item in items if item.startswith('metadata !"')]
            values = [item for item in items if not item.startswith("metadata ")]
            attrs = {"words": tuple(hints), "has_metadata": len(values) < len(items)}
            attrs["alignment"], items = _least_alignment(values), values
        call = Op(ops.CALL, type, self._operands(items), attrs, flags, self.builder.loc)
        block = self.builder.block
        start = len(block.ops)
        result = self.calls.resolve(self.builder, callee[1], call)
        if len(block.ops) > start + 1:  # temporaries must not pile up in a loop
            added = block.ops[start:]
            self.constants.prelude.block.ops += [op for op in added if op.kind is ops.ALLOCA]
            block.ops[start:] = [op for op in added if op.kind is not ops.ALLOCA]
        return result

    def _tail(self, text: str) -> Value:
        return self._call(text.removeprefix("call "))

    _notail = _musttail = _tail

    def _result(self, text: str) -> tuple[int, Type]:
        """The flags and the type in what stands before a callee."""
        if text not in self._results:
            flags, rest = self.flags(text)
            self._results[text] = flags, self.types[result_type(rest)]
        return self._results[text]


def _without_attributes(text: str) -> str:
    while text[0].isalpha() or text[0] == '"':
        word, rest = take(text)
        if not rest or word in constants.WORDS:
            break
        text = take(rest)[1] if word == "align" else rest
    return text


def _alignment(text: str) -> int:
    """What an access may assume, where less is always safe."""
    return min(int(text.removeprefix("align ")), MAX_ALIGNMENT)


def _least_alignment(items: list[str]) -> int:
    """The alignment that all the pointers among the arguments are known to have."""
    pointers = [item for item in items if re.match(r"(<\d+ x )?ptr", item)]
    found = [re.search(r"align \d+", item) for item in pointers]
    return min([_alignment(match[0]) if match else 1 for match in found], default=1)


def _ordering(text: str, *keys: str) -> tuple[str, dict[str, str]]:
    """A scope that is not known here is taken for the widest."""
    found = _ATOMIC.search(text)
    assert found, text
    scope = _SCOPES.get((found[1] or "").removesuffix("-one-as"), "system")
    attrs = dict(zip(keys, found[2].split(), strict=True), syncscope=scope)
    return text[: found.start()], attrs
