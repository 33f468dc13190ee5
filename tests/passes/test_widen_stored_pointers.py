"""On AMDGPU, a struct with a local pointer has the size and the null that it has everywhere."""

import llvmlite.binding as llvm
import numpy as np

import lanewise
from lanewise.driver.options import Options
from lanewise.driver.unit import Unit
from lanewise.llvm.printer import print_module
from lanewise.passes.widen_stored_pointers import widen_stored_pointers
from lanewise.targets.triples import AMDGCN

SOURCE = b"""
typedef struct { local int *where; int step; } Cursor;
Cursor advance(Cursor cursor) { cursor.where += cursor.step; return cursor; }
kernel void k(global int *out, int which) {
    local int tile[4];
    Cursor cursors[2] = {{tile, 3}};
    *advance(cursors[which]).where = 7;
    out[0] = tile[3];
    out[1] = cursors[which + 1].where == 0;
}
"""


def test_pointers_survive_memory():
    module = Unit("k.cl", SOURCE, Options()).module
    widen_stored_pointers(module, AMDGCN.narrow_spaces)
    text = print_module(module, AMDGCN)
    llvm.parse_assembly(text, llvm.create_context()).verify()
    # The reader refuses any struct that amdgcn would lay out otherwise than the CPU does.
    out = np.zeros(2, np.int32)
    lanewise.compile(text, language="llvm").k((1,), None, out, 0)
    assert out.tolist() == [7, 1]
