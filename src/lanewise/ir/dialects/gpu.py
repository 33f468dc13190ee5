"""The gpu dialect's kernels, ids and barrier."""

from __future__ import annotations

from lanewise.ir import ops
from lanewise.ir.core import Op
from lanewise.ir.dialects import llvm, llvm_rules
from lanewise.ir.dialects.forms import Form, Scope, define, require
from lanewise.ir.dialects.types import MemRefType
from lanewise.ir.module import Function
from lanewise.ir.ops import ISOLATED, UNKNOWN


def _module(op: Op, scope: Scope) -> None:
    require("sym_name" in op.attrs, "requires attribute 'sym_name'")


def _function(op: Op, scope: Scope) -> None:
    llvm_rules.function(op, scope)
    assert isinstance(op, Function)
    require(not op.is_declaration, "expected body with at least one block")
    require(
        not op.is_kernel or not op.signature.results,
        "expected void return type for kernel function",
    )
    buffers = op.params[len(op.signature.params) :]
    require(
        0 <= op.attrs.get("workgroup_attributions", 0) <= len(buffers), "lacks its attributions"
    )
    for buffer in buffers:
        type = buffer.type
        static = isinstance(type, MemRefType) and type.is_ranked and None not in type.shape
        require(static, "expected a memref of static shape in attribution, not {}", type)


MODULE = define(
    "gpu.module",
    Form(
        f"{llvm.SYMBOL} @targets:any?",
        "{name} {targets} {attributes} {region}",
        rule=_module,
        regions=1,
    ),
    UNKNOWN | ISOLATED,
    "module",
)
# After the parameters, its entry block takes "workgroup_attributions" buffers in local memory,
# and then buffers in private memory.
FUNC = define(
    "gpu.func",
    Form(
        f"{llvm.FUNCTION} @gpu.kernel:unit? @workgroup_attributions:int? @known_block_size:i32s?",
        "{name}{signature} {attributions} @gpu.kernel=kernel {attributes} {body}",
        rule=_function,
        regions=1,
    ),
    UNKNOWN | ISOLATED,
    "function",
)
RETURN = define("gpu.return", llvm.RETURN, ops.TERMINATOR, "return")

_ID = Form(
    "-> res:index @dimension:gpu.dimension @upper_bound:index?",
    "@dimension(? upper_bound @upper_bound?) {attrs}",
)
WORK_ITEM_FUNCTIONS = {
    define("gpu.thread_id", _ID): "get_local_id",
    define("gpu.block_id", _ID): "get_group_id",
    define("gpu.block_dim", _ID): "get_local_size",
    define("gpu.grid_dim", _ID): "get_num_groups",
    define("gpu.global_id", _ID): "get_global_id",
}
define("gpu.module_end", Form("", "{attrs}"))  # until 2024; the reader drops it
BARRIERS = [define(name, Form("", "{attrs}"), UNKNOWN) for name in ("gpu.barrier", "nvvm.barrier0")]
