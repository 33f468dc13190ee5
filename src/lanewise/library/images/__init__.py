"""Images on the CPU: dense arrays of texels, read and written by generated code.

`lower_images` gives a kernel ordinary parameters in place of its images and samplers. Once the
formats that it is launched with are constants, `expand_images` writes the code for just those.
"""

from __future__ import annotations

from typing import Any

from lanewise.diagnostics import CompileError
from lanewise.ir import ops
from lanewise.ir.builder import Builder
from lanewise.ir.constants import Const, zero
from lanewise.ir.core import Argument, Op, Value
from lanewise.ir.module import Function
from lanewise.ir.rewrite import Replacements, replace_uses, rewrite, uses
from lanewise.ir.types import GLOBAL, I32, POINTERS, FunctionType, HandleType, Type
from lanewise.library.images.accesses import expand_access
from lanewise.targets.builtins import Builtin
from lanewise.targets.ctype import SAMPLER

IMAGE = ops.OpKind("cl.image", "builtin")
"""(data, width, height, depth, format) -> image. An array's layers are its last axis."""


def lower_images(kernel: Function) -> None:
    """Replace each image parameter by the operands of `IMAGE`, and each sampler by an `i32`.

    The data pointer keeps the parameter's attributes, and gains "texels": whether the kernel
    uses the image for "float" texels, "integer" ones, or both.
    """
    texels = _texel_kinds(kernel)
    if not texels and not any(isinstance(p.type, HandleType) for p in kernel.params):
        return
    params: list[Value] = []
    arg_attrs: list[dict[str, Any]] = []
    images: Replacements = {}
    for param, attrs in zip(kernel.params, kernel.arg_attrs, strict=True):
        if _is_image(param.type):
            parts = [Argument(type) for type in (POINTERS[GLOBAL], I32, I32, I32, I32)]
            images[param] = image = Op(IMAGE, param.type, parts)
            kernel.entry.ops.insert(0, image)
            params += parts
            kinds = tuple(sorted(texels.get(param, ())))
            arg_attrs += [{**attrs, "texels": kinds}, {}, {}, {}, {"specialize": True}]
        else:
            params.append(param)
            arg_attrs.append({**attrs, "specialize": True} if param.type is SAMPLER.ir else attrs)
    kernel.entry.args, kernel.arg_attrs = params, arg_attrs
    replace_uses(kernel.body, images)
    _samplers_to_integers(kernel)
    kernel.signature = FunctionType(tuple(p.type for p in params), kernel.signature.results)


def expand_images(kernel: Function) -> None:
    """Replace every call of an image built-in by the code that does its work."""

    def visit(builder: Builder, op: Op) -> Value | None:
        if not _takes_image(op):
            return None
        assert isinstance(op.kind, Builtin)
        if op.operands[0].kind is not IMAGE:
            message = "on the CPU, an image must be one of the kernel's parameters, not a choice"
            raise CompileError.at(op.loc, message)
        return expand_access(builder, kernel.body, op.kind, op.operands)

    if any(op.kind is IMAGE or _takes_image(op) for op in kernel.walk()):
        rewrite(kernel.body, visit)
        for block in kernel.body.blocks:
            block.ops = [op for op in block.ops if op.kind is not IMAGE]


def _is_image(type: Type) -> bool:
    return isinstance(type, HandleType) and type.name.startswith("image")


def _takes_image(op: Op) -> bool:
    return isinstance(op.kind, Builtin) and bool(op.operands) and _is_image(op.operands[0].type)


def _texel_kinds(kernel: Function) -> dict[Value, set[str]]:
    kinds: dict[Value, set[str]] = {}
    for op in kernel.walk():
        if _takes_image(op) and op.kind.name.startswith(("cl.read", "cl.write")):
            kind = "integer" if op.kind.name.endswith("i") else "float"
            kinds.setdefault(op.operands[0], set()).add(kind)
    return kinds


def _samplers_to_integers(kernel: Function) -> None:
    replacements: Replacements = {}
    for block in kernel.body.blocks:
        for value in (*block.args, *block.ops):
            if value.type is SAMPLER.ir:
                value.type = I32
        for op in block.ops:
            if op.kind.name == "cl.__translate_sampler_initializer":
                replacements[op] = op.operands[0]
            for used in uses(op):
                if isinstance(used, Const) and used.type is SAMPLER.ir:
                    replacements[used] = zero(I32)
        block.ops = [op for op in block.ops if op not in replacements]
    replace_uses(kernel.body, replacements)
