"""MLIR's types that the LLVM dialect lacks. Lowering removes them all."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from lanewise.ir.dialects.affine_maps import AffineMap, times
from lanewise.ir.types import (
    ArrayType,
    FloatType,
    HandleType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)

Extent = int | None
"""A size, stride or offset; None if it is known only at run time."""


class IndexType(IntType):
    def __init__(self) -> None:
        super().__init__(64)
        self.text = "index"


class SignedType(IntType):
    """`si32` or `ui32`. No arithmetic takes them."""

    def __init__(self, bits: int, signed: bool, /) -> None:
        super().__init__(bits)
        self.signed = signed
        self.text = f"{'s' if signed else 'u'}i{bits}"


class ScalableType(VectorType):
    """A vector whose marked dimensions are multiples of the machine's `vscale`."""

    def __init__(
        self, element: Type, shape: tuple[int, ...], scalable: tuple[bool, ...], /
    ) -> None:
        super().__init__(element, shape)
        self.scalable = scalable
        sizes = (f"[{n}]x" if mark else f"{n}x" for n, mark in zip(shape, scalable, strict=True))
        self.text = f"vector<{''.join(sizes)}{element}>"

    def with_scalar(self, scalar: Type) -> Type:
        return ScalableType(scalar, self.shape, self.scalable)


class Strided(NamedTuple):
    """Element (i, j) lies `offset + i * strides[0] + j * strides[1]` elements past the base."""

    strides: tuple[Extent, ...]
    offset: Extent

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {extent_text(self.offset)}"
        return f"strided<[{', '.join(map(extent_text, self.strides))}]{offset}>"


class BufferType(Type):
    """A memref or a tensor. An unranked one has an empty `shape`."""

    element: Type
    shape: tuple[Extent, ...]
    is_ranked: bool

    @property
    def static_shape(self) -> tuple[int, ...]:
        """For a type that is known to leave no size open."""
        assert None not in self.shape, self
        return tuple(size or 0 for size in self.shape)

    def _set_shape(self, element: Type, shape: tuple[Extent, ...] | None) -> str:
        self.element = element
        self.shape = shape or ()
        self.is_ranked = shape is not None
        return "*x" if shape is None else "".join(f"{extent_text(n)}x" for n in shape)


class MemRefType(BufferType):
    """`layout` is None for row-major order. `space` is None, a number or another attribute."""

    def __init__(
        self,
        element: Type,
        shape: tuple[Extent, ...] | None,
        layout: Strided | AffineMap | None,
        space: Hashable,
        /,
    ) -> None:
        self.sizes_text = self._set_shape(element, shape)
        self.layout = layout
        self.space = space
        rest = "".join(f", {part}" for part in (layout, space) if part is not None)
        self.text = f"memref<{self.sizes_text}{element}{rest}>"

    @property
    def strided(self) -> Strided | None:
        """None if the layout is a map that strides cannot express."""
        if self.layout is None:
            return Strided(row_major(self.shape), 0)
        if isinstance(self.layout, Strided):
            return self.layout
        terms = self.layout.linear_terms()
        return None if terms is None else Strided(tuple(terms[:-1]), terms[-1])


class TensorType(BufferType):
    """Tensors are read, checked and printed, but not lowered."""

    def __init__(
        self, element: Type, shape: tuple[Extent, ...] | None, encoding: Hashable, /
    ) -> None:
        self.sizes_text = self._set_shape(element, shape)
        self.encoding = encoding
        self.text = f"tensor<{self.sizes_text}{element}>"

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return TensorType(scalar, self.shape if self.is_ranked else None, self.encoding)


class OpaqueType(Type):
    """A type that is only kept, as its text: `none`, `complex<f32>`, `!foo.bar<1>`."""

    def __init__(self, text: str, /) -> None:
        self.text = text


class LLVMFunctionType(Type):
    """`!llvm.func<...>`. `result` is `VOID` if there is none."""

    def __init__(self, result: Type, params: tuple[Type, ...], variadic: bool, /) -> None:
        self.result = result
        self.params = params
        self.variadic = variadic
        self.text = f"func<{result} ({', '.join([*map(str, params), *['...'] * variadic])})>"


INDEX = IndexType()
LLVM_VOID = OpaqueType("!llvm.void")
LLVM_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128")


def extent_text(extent: Extent) -> str:
    return "?" if extent is None else str(extent)


def row_major(shape: Sequence[Extent]) -> tuple[Extent, ...]:
    strides: list[Extent] = [1]
    for size in shape[:0:-1]:
        strides.append(times(strides[-1], size))
    return tuple(strides[::-1]) if shape else ()


def shape_of(type: Type) -> tuple[int, ...]:
    """A vector's shape. Any other type has no dimensions."""
    return type.shape if isinstance(type, VectorType) else ()


def scalable_of(type: Type) -> tuple[bool, ...]:
    return type.scalable if isinstance(type, ScalableType) else (False,) * len(shape_of(type))


def vector_type(element: Type, shape: Sequence[int], scalable: Sequence[bool] = ()) -> VectorType:
    if any(scalable):
        return ScalableType(element, tuple(shape), tuple(scalable))
    return VectorType(element, tuple(shape))


def is_llvm(type: Type) -> bool:
    """Whether the LLVM dialect has this type."""
    while isinstance(type, ArrayType):
        type = type.element
    if isinstance(type, VectorType):
        return len(type.shape) == 1 and is_llvm(type.element)
    if isinstance(type, OpaqueType):
        return type.text.startswith("!llvm.")
    if isinstance(type, FloatType):
        return type.text in LLVM_FLOATS
    others = PointerType, StructType, HandleType, LLVMFunctionType
    return type.__class__ is IntType or isinstance(type, others)
