"""The codecs by the names that signatures use for them."""

from __future__ import annotations

import re

from lanewise.ir import ops
from lanewise.ir.dialects.affine_maps import AffineMap, IntegerSet
from lanewise.ir.dialects.types import INDEX
from lanewise.ir.types import I32, I64, Type
from lanewise.mlir.affine_parser import read_map
from lanewise.mlir.attributes import Dictionary, Opaque
from lanewise.mlir.codecs import (
    Choice,
    Codec,
    Counts,
    Each,
    Enum,
    Flags,
    Integer,
    Integers,
    Name,
    Natural,
    NoWrapFlags,
    Scope,
    Shortened,
    Text,
    Unit,
    need,
)
from lanewise.mlir.scanner import Scanner
from lanewise.mlir.type_parser import opaque_body


def _unprefixed(name: str) -> Codec:
    """A dialect's attribute, of which only the part in angle brackets is written."""
    return Shortened(
        Codec(name, Opaque),
        lambda s: Opaque(name + opaque_body(s)),
        lambda a: a.text.removeprefix(name),
    )


def _read_vscale(s: Scanner) -> Opaque:
    bounds = s.enclosed("()", s.integer)
    need(len(bounds) == 2)
    return Opaque("#llvm.vscale_range<minRange = {} : i32, maxRange = {} : i32>".format(*bounds))


def _write_vscale(value: Opaque) -> str:
    return f"({', '.join(re.findall(r'= *([0-9]+)', value.text))})"


_FASTMATH = {
    word: getattr(ops, word.upper()) for word in "reassoc nnan ninf nsz arcp contract afn".split()
}
_OVERFLOW = {"nsw": ops.NSW, "nuw": ops.NUW}
_INT_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
_FLOAT_PREDICATES = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
_CONVENTIONS = (
    "ccc fastcc coldcc cc_10 cc_11 anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc "
    "tailcc cfguard_checkcc swifttailcc x86_stdcallcc x86_fastcallcc arm_apcscc arm_aapcscc "
    "arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc ptx_kernelcc ptx_devicecc spir_funccc "
    "spir_kernelcc intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc "
    "x86_intrcc avr_intrcc avr_builtincc amdgpu_vscc amdgpu_gscc amdgpu_cscc amdgpu_kernelcc "
    "x86_regcallcc amdgpu_hscc msp430_builtincc amdgpu_lscc amdgpu_escc aarch64_vectorcallcc "
    "aarch64_sve_vectorcallcc wasm_emscripten_invokecc amdgpu_gfxcc m68k_intrcc"
)
_MAP = Codec("AffineMap attribute", AffineMap)
_REDUCTION = Enum(
    "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu "
    "mulf muli ori xori",
    old={"minf": "minimumf", "maxf": "maximumf"},
)
_BOOL = Codec("bool attribute", bool)

CODECS: dict[str, Codec] = {
    "any": Codec(),
    "typed": Codec(),
    "llvm.blockaddress": _unprefixed("#llvm.blockaddress"),
    "llvm.blocktag": _unprefixed("#llvm.blocktag"),
    "llvm.dereferenceable": _unprefixed("#llvm.dereferenceable"),
    "unit": Unit(),
    "exact": Unit(ops.EXACT),
    "volatile": Unit(ops.VOLATILE),
    "is_volatile": Unit(ops.VOLATILE, as_bool=True),
    "false": Unit(as_bool=True),
    "bool": _BOOL,
    "bools": Each(_BOOL),
    "int": Integer(I64),
    "i32": Integer(I32),
    "index": Integer(INDEX),
    "i32s": Integers(I32),
    "i64s": Integers(I64),
    "extents": Integers(I64, has_dynamic=True),
    "counts": Counts(),
    "list": Integers(None),
    "groups": Each(Integers(None)),
    "string": Text(),
    "strings": Each(Text()),
    "dictionaries": Each(Codec("dictionary", Dictionary)),
    "natural": Natural(),
    "vscale": Shortened(Codec("vscale range", Opaque), _read_vscale, _write_vscale),
    "quoted_visibility": Enum("public private nested", "{}", '"{}"', "public"),
    "scope": Scope(),
    "name": Name(defines=True),
    "symbol": Name(defines=False),
    "type": Codec("type attribute", Type),
    "map": _MAP,
    "maps": Each(_MAP),
    "bare_map": Shortened(_MAP, read_map, lambda map: str(map)[len("affine_map<") : -1]),
    "set": Codec("IntegerSet attribute", IntegerSet),
    "visibility": Enum("public private nested", "{}", default="public"),
    "ordering": Enum(
        "not_atomic unordered monotonic - acquire release acq_rel seq_cst", default="not_atomic"
    ),
    "llvm.fastmath": Flags(_FASTMATH, "#llvm.fastmath"),
    "llvm.overflow": Flags(_OVERFLOW),
    "llvm.gep": NoWrapFlags(),
    "llvm.icmp": Enum(_INT_PREDICATES, custom='"{}"'),
    "llvm.fcmp": Enum(f"_false {_FLOAT_PREDICATES} _true", custom='"{}"'),
    "llvm.atomic": Enum(
        "xchg add sub _and nand _or _xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap "
        "usub_cond usub_sat fmaximum fminimum fmaximumnum fminimumnum"
    ),
    "llvm.cconv": Enum(_CONVENTIONS, "#llvm.cconv<{}>", default="ccc"),
    "llvm.tail": Enum("none notail musttail tail", "#llvm.tailcallkind<{}>", default="none"),
    "llvm.linkage": Enum(
        "external available_externally linkonce linkonce_odr weak weak_odr appending internal "
        "private extern_weak common",
        "#llvm.linkage<{}>",
    ),
    "llvm.visibility": Enum("default hidden protected", default="default"),
    "llvm.unnamed": Enum("named local_unnamed_addr unnamed_addr", default="named"),
    "llvm.comdat": Enum("any exactmatch largest nodeduplicate samesize"),
    "llvm.rounding": Enum("towardzero tonearest upward downward tonearestaway - - dynamic"),
    "llvm.exceptions": Enum("ignore maytrap strict"),
    "arith.fastmath": Flags(_FASTMATH, "#arith.fastmath", ","),
    "arith.overflow": Flags(_OVERFLOW, "#arith.overflow"),
    "arith.cmpi": Enum(_INT_PREDICATES),
    "arith.cmpf": Enum(f"false {_FLOAT_PREDICATES} true"),
    "arith.rounding": Enum("to_nearest_even downward upward toward_zero to_nearest_away", I32),
    "arith.atomic": _REDUCTION,
    "reductions": Each(_REDUCTION),
    "index.cmp": Enum(_INT_PREDICATES, "#index<cmp_predicate {}>"),
    "memref.write": Choice("read", "write"),
    "memref.cache": Choice("instr", "data"),
    "gpu.dimension": Enum("x y z", "#gpu<dim {}>"),
    "iterators": Each(Enum("parallel reduction", "#vector.iterator_type<{}>")),
    "vector.kind": Enum(
        "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf",
        "#vector.kind<{}>",
        "<{}>",
        old={"minf": "minnumf", "maxf": "maxnumf"},
    ),
    "vector.punctuation": Enum(
        "no_punctuation newline comma open close", "#vector.punctuation<{}>", "<{}>", "newline"
    ),
}
