"""NumPy's types for OpenCL C's, with the same size and padding."""

from __future__ import annotations

from typing import Any

import numpy as np

from lanewise.targets import ctype
from lanewise.targets.ctype import CType


def dtype_of(type: CType) -> np.dtype[Any]:
    """A vector is a short array, in which a 3-vector has its fourth, unused element."""
    if isinstance(type, ctype.Scalar):
        if type is ctype.BOOL:
            return np.dtype(bool)
        letter = "f" if type.is_float else "i" if type.signed else "u"
        return np.dtype(f"{letter}{type.bits // 8}")
    if isinstance(type, ctype.Vector):
        return np.dtype((dtype_of(type.element), (4 if type.count == 3 else type.count,)))
    if isinstance(type, ctype.Array):
        element = dtype_of(type.element)
        return np.dtype((element.base, (type.count or 0, *element.shape)))
    if isinstance(type, ctype.Atomic):
        return dtype_of(type.base)
    if isinstance(type, ctype.Record):
        fields = _named_fields(type, 0)
        return np.dtype(
            {
                "names": [field.name for field in fields],
                "formats": [dtype_of(field.type) for field in fields],
                "offsets": [field.offset for field in fields],
                "itemsize": type.size,
            }
        )
    return np.dtype(np.uintp)


def _named_fields(record: ctype.Record, start: int) -> list[ctype.Field]:
    """The members of an anonymous struct or union count as the record's own."""
    fields = []
    for field in record.fields:
        if field.name:
            fields.append(field._replace(offset=start + field.offset))
        elif isinstance(field.type, ctype.Record):
            fields += _named_fields(field.type, start + field.offset)
    return fields
