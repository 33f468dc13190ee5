"""Between modules, functions and globals, and the plain operations that they are in MLIR."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lanewise.ir import ops
from lanewise.ir.constants import Const
from lanewise.ir.core import Block, Op, Region
from lanewise.ir.dialects import gpu, memref
from lanewise.ir.dialects.forms import Invalid, require
from lanewise.ir.dialects.types import LLVMFunctionType
from lanewise.ir.module import Function, Global, Module, Symbol
from lanewise.ir.types import VOID, FunctionType, HandleType
from lanewise.mlir import parameters
from lanewise.mlir.attributes import UNIT, Dictionary
from lanewise.mlir.data_layout import check_data_layout
from lanewise.mlir.materialize import to_attribute, to_constant
from lanewise.targets.spaces import SpaceMap

# MLIR wants a dialect's prefix on the attributes of modules and parameters.
_PREFIX = "lanewise."
_KERNEL_CONVENTIONS = "spir_kernelcc", "amdgpu_kernelcc", "ptx_kernelcc"
_KERNEL_MARKS = "gpu.kernel", "nvvm.kernel", "rocdl.kernel"


def _prefixed(attrs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    own = ("sym_", "$")
    return {name if "." in name or name.startswith(own) else _PREFIX + name: v for name, v in attrs}


def _unprefixed(attrs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {name.removeprefix(_PREFIX): value for name, value in attrs}


def _take(attrs: dict[str, Any], name: str) -> Any:
    require(name in attrs, "requires attribute '{}'", name)
    return attrs.pop(name)


def build(op: Op, spaces: SpaceMap) -> Op:
    """The module or symbol that a plain operation describes."""
    attrs = dict(op.attrs)
    if op.kind is not memref.GLOBAL:
        require(len(op.regions) == 1, "requires one region")
    built: Op
    if op.kind.form == "module":
        built = _build_module(op)
        attrs = _unprefixed(attrs.items())
    elif op.kind.form == "function":
        built = _build_function(op, attrs)
    elif op.kind is ops.GLOBAL:
        built = _build_global(op, attrs, spaces)
    else:
        built = Symbol(op.kind, _take(attrs, "sym_name"), _linkage(op, attrs), None)
        require("type" in attrs, "requires attribute 'type'")
    built.kind, built.attrs, built.loc = op.kind, attrs, op.loc
    return built


def _build_module(op: Op) -> Module:
    module = Module()
    check_data_layout(str(op.attrs.get("dlti.dl_spec", "")))
    require(len(op.regions[0].blocks) <= 1, "expects a region with one block")
    for block in op.regions[0].blocks:
        require(not block.args, "region should have no arguments")
        module.body.ops = [inner for inner in block.ops if inner.kind.name != "gpu.module_end"]
    for inner in reversed(module.body.ops):  # of two with one name, the verifier refuses the second
        if isinstance(inner, Symbol):
            module.symbols[inner.symbol] = inner
    module.symbols = dict(reversed(module.symbols.items()))
    return module


def _linkage(op: Op, attrs: dict[str, Any]) -> str:
    if op.kind in (ops.FUNC, ops.GLOBAL):
        return str(attrs.pop("linkage", "external"))
    return "private" if "sym_visibility" in attrs else "external"


def _build_function(op: Op, attrs: dict[str, Any]) -> Function:
    name, type = _take(attrs, "sym_name"), _take(attrs, "function_type")
    message = "attribute 'function_type' failed to satisfy constraint: type attribute of "
    if op.kind is ops.FUNC:
        require(isinstance(type, LLVMFunctionType), message + "LLVM function type")
        attrs |= {"variadic": True} if type.variadic else {}
        type = FunctionType(type.params, () if type.result is VOID else (type.result,))
    require(isinstance(type, FunctionType), message + "function type")
    function = Function(name, type, _linkage(op, attrs))
    function.regions = op.regions
    function.is_kernel = attrs.get("CConv") in _KERNEL_CONVENTIONS or any(
        m in attrs for m in _KERNEL_MARKS
    )
    if "arg_attrs" in attrs:
        function.arg_attrs = [_unprefixed(given.entries) for given in attrs.pop("arg_attrs")]
    for given in function.arg_attrs:
        if "parameter" in given:
            given["parameter"] = parameters.decode(given["parameter"])
    return function


def _build_global(op: Op, attrs: dict[str, Any], spaces: SpaceMap) -> Global:
    name, type = _take(attrs, "sym_name"), _take(attrs, "global_type")
    space = spaces.space(attrs.pop("addr_space", 0))
    variable = Global(name, type, space, attrs.pop("alignment", 0), None, _linkage(op, attrs))
    variable.is_constant = attrs.pop("constant", False)
    if op.regions[0].blocks:
        require("value" not in attrs, "cannot have both initializer value and region")
        variable.regions = op.regions
    elif "value" in attrs:
        variable.initializer = to_constant(attrs["value"], type)
        if variable.initializer is not None:
            del attrs["value"]
        elif isinstance(attrs["value"], str):
            raise Invalid(
                "requires an i8 array type of the length equal to that of the string attribute"
            )
        elif isinstance(type, HandleType) or type.text.startswith("!llvm.target"):
            raise Invalid(
                "global with target extension type can only be initialized with zero-initializer"
            )
    return variable


def flatten(op: Module | Symbol, spaces: SpaceMap) -> Op:
    """The plain operation that describes a module or symbol."""
    plain = Op(op.kind, VOID)
    plain.regions = op.regions
    attrs = dict(op.attrs)
    if isinstance(op, Module):
        attrs.pop("untargeted", None)
        plain.attrs = _prefixed(attrs.items())
        return plain
    attrs["sym_name"] = op.symbol
    if op.kind in (ops.FUNC, ops.GLOBAL):
        attrs["linkage"] = op.linkage
    elif not op.is_exported:
        attrs.setdefault("sym_visibility", "private")
    if isinstance(op, Function):
        _flatten_function(op, attrs)
    elif isinstance(op, Global):
        attrs |= {"global_type": op.value_type, "constant": op.is_constant}
        attrs["addr_space"] = spaces.number(op.space)
        attrs |= {"alignment": op.alignment} if op.alignment else {}
        plain.regions = op.regions or [_initializer(op.initializer, attrs)]
    plain.attrs = attrs
    return plain


def _flatten_function(function: Function, attrs: dict[str, Any]) -> None:
    signature = attrs["function_type"] = function.signature
    if function.kind is ops.FUNC:
        variadic = bool(attrs.pop("variadic", False))
        attrs["function_type"] = LLVMFunctionType(signature.result, signature.params, variadic)
        if function.linkage == "external":
            del attrs["linkage"]
    if function.is_kernel and not any(mark in attrs for mark in _KERNEL_MARKS):
        name, value = (
            ("gpu.kernel", True) if function.kind is gpu.FUNC else ("CConv", "spir_kernelcc")
        )
        attrs.setdefault(name, value)
    if any(function.arg_attrs):
        attrs["arg_attrs"] = tuple(map(_flatten_parameter, function.arg_attrs))


def _flatten_parameter(attrs: dict[str, Any]) -> Dictionary:
    plain: dict[str, Any] = {name: UNIT if v is True else v for name, v in attrs.items()}
    if "parameter" in plain:
        plain["parameter"] = parameters.encode(attrs["parameter"])
    return Dictionary(tuple(_prefixed(plain.items()).items()))


def _initializer(value: Const | None, attrs: dict[str, Any]) -> Region:
    """A region that returns the value, unless an attribute can give it."""
    if value is None:
        return Region()
    if (attribute := to_attribute(value)) is not None:
        attrs["value"] = attribute
        return Region()
    block = Block()
    block.ops.append(Op(ops.RETURN, VOID, [value]))
    return Region([block])
