"""Images and samplers as kernel arguments."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.diagnostics import LaunchError
from lanewise.runtime.dtypes import dtype_of
from lanewise.targets import image_formats
from lanewise.targets.ctype import Handle
from lanewise.targets.image_formats import ADDRESSING, FILTERS, NORMALIZED_COORDS, ORDERS, TYPES

_ORDER_FOR_CHANNELS = {1: "R", 2: "RG", 4: "RGBA"}
_MOST_CHANNELS = 2**31 - 1  # kernels index with 32 bits


class Image:
    """A NumPy array as an image. Kernels read and write the array itself.

    Its axes are (depth or layers, height, width), as many as the parameter's type has, and then
    an optional one for the channels: 1, 2 or 4 of them, in the `order` "R", "RG" or "RGBA" unless
    another is given. With `normalized`, 8- or 16-bit integers stand for 0 to 1, or -1 to 1.
    """

    def __init__(
        self, array: NDArray[Any], order: str | None = None, normalized: bool = False
    ) -> None:
        if not isinstance(array, np.ndarray):
            raise LaunchError(f"an image needs a NumPy array, not {type(array).__name__}")
        self.array = array
        self.order = order and _checked("channel order", str(order).upper(), ORDERS)
        self.normalized = normalized
        self.channel_type = _channel_type(array.dtype, normalized)

    def __repr__(self) -> str:
        array = f"<{self.array.dtype} array of shape {self.array.shape}>"
        return f"Image({array}, order={self.order!r}, normalized={self.normalized})"


class Sampler:
    """How a kernel reads an image. The arguments have the order of PyOpenCL's.

    `addressing` is "none", "clamp_to_edge", "clamp", "repeat" or "mirrored_repeat", and `filter`
    is "nearest" or "linear".
    """

    def __init__(
        self,
        normalized_coords: bool = False,
        addressing: str = "clamp_to_edge",
        filter: str = "nearest",
    ) -> None:
        if normalized_coords not in (False, True):
            raise LaunchError(f"normalized_coords is True or False, not {normalized_coords!r}")
        self.normalized_coords = bool(normalized_coords)
        self.addressing = _checked("addressing mode", str(addressing).lower(), ADDRESSING)
        self.filter = _checked("filter", str(filter).lower(), FILTERS)
        if "repeat" in self.addressing and not normalized_coords:
            raise LaunchError(f"addressing mode '{addressing}' needs normalized_coords=True")

    def __repr__(self) -> str:
        return f"Sampler({self.normalized_coords}, {self.addressing!r}, {self.filter!r})"


def sampler_argument(value: object, name: str) -> int:
    """The integer that a kernel gets for a sampler."""
    if not isinstance(value, Sampler):
        raise LaunchError(f"'{name}' takes a lanewise.Sampler, not {type(value).__name__}")
    modes = ADDRESSING[value.addressing] | FILTERS[value.filter]
    return modes | NORMALIZED_COORDS * value.normalized_coords


def image_arguments(
    value: object, name: str, handle: Handle, texels: Collection[str]
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The array, and the width, height, depth and format, that a kernel gets for an image.

    `texels` holds "float" or "integer" for each kind of access that the kernel makes.
    """
    if not isinstance(value, Image):
        raise LaunchError(f"'{name}' takes a lanewise.Image, not {type(value).__name__}")
    array, subject = value.array, f"'{name}' ({handle})"
    axes = image_axes(handle)
    if array.ndim not in (axes, axes + 1):
        wanted = f"{axes} axes, and perhaps one more for channels"
        raise LaunchError(f"{subject} takes {wanted}, not the shape {array.shape}")
    order = _order(value, array.shape[axes] if array.ndim > axes else 1, subject)
    if not 0 < array.size <= _MOST_CHANNELS:
        raise LaunchError(f"{subject} takes 1 to {_MOST_CHANNELS:,} numbers, not {array.size:,}")
    if not (array.flags.c_contiguous and array.flags.aligned):
        raise LaunchError(f"{subject} takes a contiguous array; see numpy.ascontiguousarray")
    if not array.flags.writeable and not handle.name.startswith("read_only"):
        raise LaunchError(f"{subject} may be written, but the array is read-only")
    if texels and value.channel_type.texels not in texels:
        raise LaunchError(f"{subject} is used for {_mismatch(value)}")
    sizes = (*reversed(array.shape[:axes]), 1, 1)[:3]
    return array, (*sizes, ORDERS[order].code << 16 | value.channel_type.code)


def image_axes(handle: Handle) -> int:
    """How many axes an array has for this type, without that of the channels."""
    kind = handle.name.split()[-1]
    return image_formats.dimensions(kind) + ("array" in kind)


def _order(image: Image, channels: int, subject: str) -> str:
    order = image.order or _ORDER_FOR_CHANNELS.get(channels)
    if order is None:
        raise LaunchError(f"{subject} takes 1, 2 or 4 channels, but the last axis has {channels}")
    if (needed := len(ORDERS[order].stored)) != channels:
        raise LaunchError(f"{subject}: order {order} has {needed} channels, the array {channels}")
    return order


def _mismatch(image: Image) -> str:
    dtype = image.array.dtype
    if image.channel_type.texels == "float":
        return f"integers, but the image holds {'normalized ' * image.normalized}{dtype}"
    hint = (
        "; make it normalized (normalized=True, or normalized:FILE.npy)"
        if dtype.itemsize <= 2
        else ""
    )
    return f"floats, but the image holds {dtype}{hint}"


def _channel_type(dtype: np.dtype[Any], normalized: bool) -> image_formats.ChannelType:
    found = {dtype_of(t.scalar): t for t in TYPES if t.is_normalized == bool(normalized)}
    if dtype not in found:
        image = "a normalized image" if normalized else "an image"
        raise LaunchError(f"{image} holds one of {', '.join(map(str, found))}, not {dtype}")
    return found[dtype]


def _checked(what: str, name: str, names: Collection[str]) -> str:
    if name not in names:
        raise LaunchError(f"unknown {what} '{name}'; there are {', '.join(names)}")
    return name
