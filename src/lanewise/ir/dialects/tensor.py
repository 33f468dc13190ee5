"""The tensor operations that stand beside scf and memref ones. They are kept, but not lowered."""

from __future__ import annotations

from lanewise.ir.core import Op
from lanewise.ir.dialects.forms import Form, Scope, define, mixed
from lanewise.ir.dialects.memref import SLICE, SLICE_SYNTAX
from lanewise.ir.ops import WRITES


def _lists(op: Op, scope: Scope) -> None:
    for name in ("offsets", "sizes", "strides", "output_shape"):
        if f"static_{name}" in op.attrs:
            mixed(op, name, f"static_{name}")


_INTO = "{attrs} : !source into !dest"
_INSERT = f"%source into %dest{SLICE_SYNTAX} {_INTO}"
_FORMS = {
    "empty": ("sizes:index* -> res:tensor", "(%sizes) {attrs} : !res"),
    "dim": ("source:tensor index:index -> res:index", "{attrs} %source, %index : !source"),
    "cast": ("source:tensor -> res:tensor", "%source {attrs} : !source to !res"),
    "bitcast": ("source:tensor -> res:tensor", "%source {attrs} : !source to !res"),
    "rank": ("source:tensor -> res:index", "%source {attrs} : !source"),
    "from_elements": ("elements:element(res)* -> res:tensor", "%elements {attrs} : !res"),
    "splat": (
        "value:element(res) sizes:index* -> res:tensor",
        "%value(?[%sizes]?) {attrs} : !res",
    ),
    "reshape": (
        "source:tensor shape:tensor -> res:tensor",
        "%source(%shape) {attrs} : {functional}",
    ),
    "extract": (
        "source:tensor indices:index* -> res:element(source)",
        "%source[%indices] {attrs} : !source",
    ),
    "insert": (
        "value:element(dest) dest:tensor indices:index* -> res:same(dest)",
        "%value into %dest[%indices] {attrs} : !dest",
    ),
    "extract_slice": (
        f"source:tensor {SLICE} -> res:tensor",
        f"%source{SLICE_SYNTAX} {{attrs}} : !source to !res",
    ),
    "insert_slice": (f"source:tensor dest:tensor {SLICE} -> res:same(dest)", _INSERT),
    "collapse_shape": (
        "source:tensor -> dest:tensor @reassociation:groups",
        f"%source @reassociation {_INTO}",
    ),
    "expand_shape": (
        "source:tensor output_shape:index* -> dest:tensor @reassociation:groups "
        "@static_output_shape:extents",
        f"%source @reassociation output_shape {{mixed output_shape static_output_shape}} {_INTO}",
    ),
}
for _name, _form in _FORMS.items():
    define(f"tensor.{_name}", Form(*_form, rule=_lists))
define(
    "tensor.parallel_insert_slice",
    Form(f"source:tensor dest:tensor {SLICE}", _INSERT, rule=_lists),
    WRITES,
)
