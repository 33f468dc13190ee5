"""The index dialect. Each operation does what one of arith's does, on a 64-bit `index`."""

from __future__ import annotations

from lanewise.ir.dialects import arith
from lanewise.ir.dialects.forms import Form, define, form_of
from lanewise.ir.ops import KINDS, OpKind

AS_ARITH: dict[OpKind, OpKind] = {}


def _like(name: str, twin: OpKind, form: Form | None = None) -> None:
    form = form or form_of(twin)
    assert form is not None
    AS_ARITH[define(f"index.{name}", form, twin.traits)] = twin


_BINARY = Form("lhs:index rhs:index -> res:index", "%lhs, %rhs {attrs}")
for _name in """add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu
    shl shrs shru and or xor""".split():
    _like(_name, KINDS[f"arith.{_name}i"], _BINARY)
_like("casts", arith.INDEX_CAST)
_like("castu", arith.INDEX_CASTUI)
_like(
    "cmp",
    arith.CMPI,
    Form("lhs:index rhs:index -> res:i1 @pred:index.cmp", "@pred(%lhs, %rhs) {attrs}"),
)
SIZEOF = define("index.sizeof", Form("-> res:index", "{attrs}"))

# The reader makes these an arith.constant.
define("index.constant", Form("-> res:index @value:index", "{attrs} @value"))
define("index.bool.constant", Form("-> res:i1 @value:bool", "{attrs} @value"))
