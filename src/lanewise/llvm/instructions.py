"""Prints each operation that is not a branch as one LLVM instruction, by its kind's form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.core import Op, Value
from lanewise.ir.module import Module
from lanewise.ir.ops import OpKind
from lanewise.ir.types import FloatType, Type, space_of
from lanewise.llvm.spelling import TypeNames, ValueNames, flag_words, identifier
from lanewise.targets.triples import Triple

Print = Callable[[Op], str]

_WRAP = ops.NSW | ops.NUW
_ACCESS = ops.ATOMIC | ops.VOLATILE
_INT_FLAGS = dict.fromkeys((ops.ADD, ops.SUB, ops.MUL, ops.SHL), _WRAP) | dict.fromkeys(
    (ops.SDIV, ops.UDIV, ops.LSHR, ops.ASHR), ops.EXACT
)
# These take a further operand, which says whether some input gives poison.
_MAY_POISON = ops.ABS, ops.CTLZ, ops.CTTZ
_TYPED_ATTRIBUTES = "llvm.byval", "llvm.byref", "llvm.sret"
_BARE_ATTRIBUTES = "llvm.noalias", "llvm.signext", "llvm.zeroext"


class Instructions(dict[OpKind, Print]):
    """Maps each kind to the function that prints it, without the name of its result.

    `declarations` gathers the intrinsics and built-ins that those instructions call.
    """

    def __init__(self, module: Module, triple: Triple) -> None:
        self.module = module
        self.triple = triple
        self.types = TypeNames(triple)
        self.names = ValueNames(module, self.types)
        self.declarations: dict[str, str] = {}
        self.convention = f"{triple.function_convention} ".lstrip()

    def __missing__(self, kind: OpKind) -> Print:
        printer = self[kind] = self._choose(kind)
        return printer

    def _choose(self, kind: OpKind) -> Print:
        if kind.form == "builtin":
            return self._builtin
        if ops.KINDS.get(kind.name) is not kind or not kind.name.startswith("llvm."):
            return _refuse
        opcode = kind.name.removeprefix("llvm.")
        special: Print | None = getattr(self, f"_{kind.form}", None)
        if special:
            return special
        if opcode.startswith("intr."):
            return self._arithmetic_intrinsic(kind, opcode.removeprefix("intr."))
        if kind.form == "cast":
            return self._conversion(opcode)
        if kind.form.endswith("compare"):
            return self._comparison(opcode)
        allowed = ops.FAST if kind.form.startswith("float") else _INT_FLAGS.get(kind, 0)
        if kind.form.endswith("binary"):
            return self._binary(opcode, allowed)
        return lambda op: f"{opcode} {flag_words(op.flags & allowed)}{self._list(op.operands)}"

    def _list(self, values: Sequence[Value]) -> str:
        types, names = self.types, self.names
        return ", ".join([f"{types[value.type]} {names[value]}" for value in values])

    # Arithmetic

    def _binary(self, opcode: str, allowed: int) -> Print:
        types, names = self.types, self.names

        def binary(op: Op) -> str:
            left, right = op.operands
            flags = flag_words(op.flags & allowed)
            return f"{opcode} {flags}{types[op.type]} {names[left]}, {names[right]}"

        return binary

    def _comparison(self, opcode: str) -> Print:
        types, names = self.types, self.names
        allowed = ops.FAST if opcode == "fcmp" else 0

        def comparison(op: Op) -> str:
            left, right = op.operands
            head = f"{opcode} {flag_words(op.flags & allowed)}{op.attrs['predicate']}"
            return f"{head} {types[left.type]} {names[left]}, {names[right]}"

        return comparison

    def _conversion(self, opcode: str) -> Print:
        types, names = self.types, self.names

        def conversion(op: Op) -> str:
            source = op.operands[0]
            return f"{opcode} {types[source.type]} {names[source]} to {types[op.type]}"

        return conversion

    def _arithmetic_intrinsic(self, kind: OpKind, stem: str) -> Print:
        extra = ["i1"] if kind in _MAY_POISON else []
        tail = ", i1 false)" if extra else ")"
        callees: dict[Type, str] = {}

        def call(op: Op) -> str:
            overload = op.operands[-1].type
            if overload not in callees:
                params = [self.types[value.type] for value in op.operands] + extra
                callees[overload] = self._declare_intrinsic(stem, [overload], op.type, params)
            return f"call {_math_flags(op)}{callees[overload]}({self._list(op.operands)}{tail}"

        return call

    def _select(self, op: Op) -> str:
        return f"select {_math_flags(op)}{self._list(op.operands)}"

    # Vectors and aggregates

    def _insertelement(self, op: Op) -> str:
        return f"insertelement {self.names.filler(op.operands[0])}, {self._list(op.operands[1:])}"

    def _shufflevector(self, op: Op) -> str:
        mask = op.attrs["mask"]
        lanes = "zeroinitializer"
        if any(mask):
            lanes = "<i32 " + ", i32 ".join([str(i) if i >= 0 else "poison" for i in mask]) + ">"
        first, second = map(self.names.filler, op.operands)
        return f"shufflevector {first}, {second}, <{len(mask)} x i32> {lanes}"

    def _extractvalue(self, op: Op) -> str:
        position = ", ".join(map(str, op.attrs["position"]))
        return f"{op.kind.form} {self._list(op.operands)}, {position}"

    _insertvalue = _extractvalue

    # Memory

    def _alloca(self, op: Op) -> str:
        text = f"alloca {self.types[op.attrs['elem_type']]}"
        if self.names[op.operands[0]] != "1":
            text += f", {self._list(op.operands)}"
        space = self.types.space(space_of(op.type))
        return f"{text}, align {op.attrs['alignment']}{space and ','}{space}"

    def _gep(self, op: Op) -> str:
        flags = "inbounds " if op.flags & ops.INBOUNDS else ""
        element = self.types[op.attrs["elem_type"]]
        return f"getelementptr {flags}{element}, {self._list(op.operands)}"

    def _load(self, op: Op) -> str:
        pointer, types = op.operands[0], self.types
        text = f"{types[op.type]}, {types[pointer.type]} {self.names[pointer]}"
        return f"load {self._access(op, text)}"

    def _store(self, op: Op) -> str:
        return f"store {self._access(op, self._list(op.operands))}"

    def _access(self, op: Op, operands: str) -> str:
        order = self._order(op, "ordering") if op.flags & ops.ATOMIC else ""
        return f"{flag_words(op.flags & _ACCESS)}{operands}{order}, align {op.attrs['alignment']}"

    def _order(self, op: Op, *keys: str) -> str:
        scope = self.triple.scopes[ops.SCOPES.index(op.attrs.get("syncscope", "system"))]
        text = f' syncscope("{scope}")' if scope else ""
        text += "".join([f" {op.attrs[key]}" for key in keys])
        return text

    def _atomic(self, op: Op, operation: str, *orderings: str) -> str:
        head = f"{op.kind.form} {flag_words(op.flags & ops.VOLATILE)}{operation}"
        alignment = op.attrs.get("alignment") or self.module.layout.size(op.operands[1].type)
        return f"{head}{self._list(op.operands)}{self._order(op, *orderings)}, align {alignment}"

    def _atomicrmw(self, op: Op) -> str:
        return self._atomic(op, op.attrs["bin_op"].lstrip("_") + " ", "ordering")

    def _cmpxchg(self, op: Op) -> str:
        return self._atomic(op, "", "success_ordering", "failure_ordering")

    def _fence(self, op: Op) -> str:
        return "fence" + self._order(op, "ordering")

    def _trap(self, op: Op) -> str:
        return self._intrinsic(Op(ops.INTRINSIC, op.type, (), {"intrin": "llvm.trap"}))

    def _memcpy(self, op: Op) -> str:
        overloads = [value.type for value in op.operands]
        if op.kind is ops.MEMSET:
            del overloads[1]
        return self._memory_intrinsic(op, overloads, "true" if op.flags & ops.VOLATILE else "false")

    _memset = _memcpy

    def _masked_load(self, op: Op) -> str:
        return self._memory_intrinsic(op, [op.type, op.operands[0].type])

    def _masked_store(self, op: Op) -> str:
        return self._memory_intrinsic(op, [value.type for value in op.operands[:2]])

    _gather, _scatter = _masked_load, _masked_store

    def _memory_intrinsic(self, op: Op, overloads: Sequence[Type], volatile: str = "") -> str:
        params = [self.types[value.type] for value in op.operands]
        args = [self.names[value] for value in op.operands]
        addresses = {"memcpy": (0, 1), "masked_store": (1,), "scatter": (1,)}.get(
            op.kind.form, (0,)
        )
        for index in addresses:
            args[index] = f"align {op.attrs.get('alignment', 1)} {args[index]}"
        if volatile:
            params.append("i1")
            args.append(volatile)
        stem = op.kind.name.removeprefix("llvm.intr.")
        callee = self._declare_intrinsic(stem, overloads, op.type, params)
        return f"call {callee}({', '.join(map('{} {}'.format, params, args))})"

    # Calls

    def _call(self, op: Op) -> str:
        callee = self.module.function(op.attrs["callee"])
        params = list(map(self.parameter, callee.signature.params, callee.arg_attrs))
        result = self.types[op.type]
        if callee.attrs.get("variadic"):
            fixed = [self.types[type] for type in callee.signature.params]
            result += f" ({', '.join([*fixed, '...'])})"
            params += [self.types[value.type] for value in op.operands[len(params) :]]
        args = ", ".join([f"{p} {self.names[v]}" for p, v in zip(params, op.operands, strict=True)])
        head = f"call {_math_flags(op)}{self.convention_of(callee.is_kernel)}{result}"
        return f"{head} {identifier('@', callee.symbol)}({args})"

    def convention_of(self, is_kernel: bool) -> str:
        return f"{self.triple.kernel_convention} ".lstrip() if is_kernel else self.convention

    def parameter(self, type: Type, attrs: Mapping[str, Any]) -> str:
        text = self.types[type]
        for key, value in attrs.items():
            if key in _TYPED_ATTRIBUTES:
                text += f" {key.removeprefix('llvm.')}({self.types[value]})"
            elif key in _BARE_ATTRIBUTES and value:
                text += f" {key.removeprefix('llvm.')}"
            elif key == "llvm.align":
                text += f" align {value}"
        return text

    def _builtin(self, op: Op) -> str:
        # The table of built-ins is not needed once the library is linked.
        from lanewise.targets.builtins import Builtin
        from lanewise.targets.mangling import symbol

        kind = op.kind
        assert isinstance(kind, Builtin)
        name = identifier("@", symbol(kind, self.triple.spaces))
        params = [self.types[param.ir] for param in kind.params]
        result = signature = self.types[op.type]
        if kind.function == "printf":
            params.append("...")
            signature += f" ({', '.join(params)})"
        effects = " convergent" if kind.traits & ops.CONVERGENT else ""
        if not kind.traits & ops.IMPURE:
            effects = " willreturn memory(none)"
        self.declarations[name] = (
            f"declare {self.convention}{result} {name}({', '.join(params)}) nounwind{effects}"
        )
        head = f"call {_math_flags(op)}{self.convention}{signature}"
        return f"{head} {name}({self._list(op.operands)})"

    def _intrinsic(self, op: Op) -> str:
        params = [self.types[value.type] for value in op.operands]
        stem = op.attrs["intrin"].removeprefix("llvm.")
        callee = self._declare_intrinsic(stem, (), op.type, params)
        return f"call {_math_flags(op)}{callee}({self._list(op.operands)})"

    def _declare_intrinsic(
        self, stem: str, overloads: Sequence[Type], result: Type, params: Sequence[str]
    ) -> str:
        name = identifier("@", ".".join(["llvm", stem, *map(self.types.suffix, overloads)]))
        callee = f"{self.types[result]} {name}"
        self.declarations[name] = f"declare {callee}({', '.join(params)})"
        return callee

    def _return(self, op: Op) -> str:
        return f"ret {self._list(op.operands) or 'void'}"

    def _unreachable(self, op: Op) -> str:
        return "unreachable"


def _math_flags(op: Op) -> str:
    """LLVM takes them on a call or a select only if it gives floats."""
    if not op.flags:
        return ""
    return flag_words(op.flags & ops.FAST) if isinstance(op.type.scalar, FloatType) else ""


def _refuse(op: Op) -> str:
    raise CompileError.at(op.loc, f"'{op.kind}' has no form in LLVM IR")
