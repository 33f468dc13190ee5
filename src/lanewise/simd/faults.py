"""The way out of generated code when a check fails or the launch is stopped."""

from __future__ import annotations

from collections.abc import Mapping

from lanewise.ir import ops
from lanewise.ir.constants import const, zero
from lanewise.ir.core import Value
from lanewise.ir.types import I8, I32, I64, VOID
from lanewise.simd.abi import FAULT, Site
from lanewise.simd.code import Code

_DETAILS = "site", "offset", "extent", "lanes"


class Faults:
    """The exits of one stretch of code. `finish` writes them, once all of it is generated."""

    def __init__(self, code: Code, sites: list[Site], arena: Value, stop: Value) -> None:
        self.code = code
        self.sites = sites
        self.arena = arena
        self.stop = stop
        self.report = code.new_block(*[I64] * len(_DETAILS))
        self.abandon = code.new_block()

    def details(self, site: Site, offset: Value, extent: Value, lanes: Value) -> list[Value]:
        """The arguments of `report`."""
        self.sites.append(site)
        return [const(I64, len(self.sites)), offset, extent, lanes]

    def poll(self) -> None:
        """Leave if another thread has faulted, or the user has interrupted."""
        code = self.code
        stopped = code.load(I32, self.stop, 4, ops.VOLATILE)
        code.leave_if(code.icmp("ne", stopped, 0), self.abandon)

    def finish(self, position: Mapping[int, Value]) -> None:
        """`position` has the ids to record, by their offsets in the fault record."""
        code = self.code
        code.enter(self.report)
        self._record({FAULT[name]: self.report.args[i] for i, name in enumerate(_DETAILS)})
        code.store(const(I32, 1), self.stop, 4, ops.VOLATILE)
        code.br(self.abandon)
        code.enter(self.abandon)
        self._record(position)
        result = code.function.signature.result
        code.ret(*[] if result is VOID else [const(I32, 1) if position else zero(result)])

    def _record(self, fields: Mapping[int, Value]) -> None:
        for offset, value in fields.items():
            self.code.store(value, self.code.gep(I8, self.arena, [offset]), 8)
