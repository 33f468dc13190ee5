"""The formats of images and the bits of samplers, by OpenCL's numbers.

A kernel for the CPU gets an image's format as one integer: the order, then 16 bits of type.
"""

from __future__ import annotations

from typing import NamedTuple

from lanewise.targets import ctype
from lanewise.targets.ctype import Scalar

NORMALIZED_COORDS = 1
ADDRESSING = {"none": 0, "clamp_to_edge": 2, "clamp": 4, "repeat": 6, "mirrored_repeat": 8}
ADDRESSING_MASK = 0xE
FILTERS = {"nearest": 0x10, "linear": 0x20}


class ChannelOrder(NamedTuple):
    code: int
    stored: str  # the component that each channel in memory holds
    read: str = "rgba"  # where each component of a colour comes from, if that is stored


class ChannelType(NamedTuple):
    code: int
    scalar: Scalar
    is_normalized: bool = False

    @property
    def texels(self) -> str:
        """Which of a kernel's functions fit it."""
        return "float" if self.is_normalized or self.scalar.is_float else "integer"


ORDERS = {
    "R": ChannelOrder(0x10B0, "r"),
    "A": ChannelOrder(0x10B1, "a"),
    "RG": ChannelOrder(0x10B2, "rg"),
    "RA": ChannelOrder(0x10B3, "ra"),
    "RGBA": ChannelOrder(0x10B5, "rgba"),
    "BGRA": ChannelOrder(0x10B6, "bgra"),
    "ARGB": ChannelOrder(0x10B7, "argb"),
    "INTENSITY": ChannelOrder(0x10B8, "r", "rrrr"),
    "LUMINANCE": ChannelOrder(0x10B9, "r", "rrra"),
    "DEPTH": ChannelOrder(0x10BD, "r"),
    "ABGR": ChannelOrder(0x10C3, "abgr"),
}

TYPES = (
    ChannelType(0x10D0, ctype.CHAR, True),
    ChannelType(0x10D1, ctype.SHORT, True),
    ChannelType(0x10D2, ctype.UCHAR, True),
    ChannelType(0x10D3, ctype.USHORT, True),
    ChannelType(0x10D7, ctype.CHAR),
    ChannelType(0x10D8, ctype.SHORT),
    ChannelType(0x10D9, ctype.INT),
    ChannelType(0x10DA, ctype.UCHAR),
    ChannelType(0x10DB, ctype.USHORT),
    ChannelType(0x10DC, ctype.UINT),
    ChannelType(0x10DD, ctype.HALF),
    ChannelType(0x10DE, ctype.FLOAT),
)


def dimensions(image: str) -> int:
    """The number of axes of an image type, such as `image2d_t`, without that of an array."""
    return int(image[len("image")])
