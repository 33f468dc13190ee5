"""The signatures of OpenCL C's built-in functions, as templates. `builtins` expands them.

A row gives names, a signature, and the scalars and widths that its `T` ranges over. Beside the
types of OpenCL C, a signature may use these words:

| Word                 | Type                                               |
|----------------------|----------------------------------------------------|
| `T`, `scalar`        | the row's type, and its element                    |
| `intn` and the like  | that element, at the width of `T`                  |
| `signed`, `unsigned` | the integer with the size and width of `T`         |
| `wider`              | `T` with elements of twice the size                |
| `relation`           | `int` for a scalar `T`, and `signed` for a vector  |
| `atomic_T`           | the atomic type of `T`                             |
| `a|b`                | either: each choice gives an overload              |
"""

from __future__ import annotations

from collections.abc import Iterator

from lanewise.ir.ops import CONVERGENT, ELEMENTWISE, READS, UNKNOWN, WRITES

Types = tuple[str, tuple[int, ...]]
"""The names of scalars, and widths."""


class Row:
    """`version` and `requires` are those of `Builtin`."""

    __slots__ = ("names", "requires", "signature", "traits", "types", "version")

    def __init__(
        self,
        names: str,
        signature: str,
        types: Types = ("int", (1,)),
        traits: int = 0,
        version: int = 100,
        requires: str = "",
    ) -> None:
        self.names = names
        self.signature = signature
        self.types = types
        self.traits = traits
        self.version = version
        self.requires = requires


SCALAR, VECTORS = (1,), (2, 3, 4, 8, 16)
WIDTHS = SCALAR + VECTORS
FLOATS = "half float double"
INTEGERS = "char uchar short ushort int uint long ulong"
NUMBERS = f"{INTEGERS} {FLOATS}"
FLOATN, INTEGERN, NUMBERN = (FLOATS, WIDTHS), (INTEGERS, WIDTHS), (NUMBERS, WIDTHS)
WRITABLE = "private|global|local|generic"
READABLE = f"{WRITABLE}|constant const"
ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


def _affixed(prefix: str, stems: str, suffix: str = "") -> str:
    return " ".join(f"{prefix}{stem}{suffix}" for stem in stems.split())


def _rounded(name: str) -> str:
    return " ".join(name + rounding for rounding in ROUNDINGS)


def _work_items() -> Iterator[Row]:
    yield Row("get_work_dim", "uint()")
    yield Row("get_global_size get_global_id get_global_offset get_num_groups", "size_t(uint)")
    yield Row("get_local_size get_local_id get_group_id", "size_t(uint)")
    yield Row("get_enqueued_local_size", "size_t(uint)", version=200)
    yield Row("get_global_linear_id get_local_linear_id", "size_t()", version=200)


def _math() -> Iterator[Row]:
    unary = """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf
        erfc exp exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin
        sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign"""
    binary = """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr
        remainder step"""
    yield Row(unary, "T(T)", FLOATN, ELEMENTWISE)
    yield Row(binary, "T(T, T)", FLOATN, ELEMENTWISE)
    yield Row("fma mad mix smoothstep", "T(T, T, T)", FLOATN, ELEMENTWISE)
    yield Row("ldexp pown rootn", "T(T, intn)", FLOATN, ELEMENTWISE)
    yield Row("ilogb", "intn(T)", FLOATN, ELEMENTWISE)
    yield Row("nan", "T(unsigned)", FLOATN, ELEMENTWISE)
    yield Row("fract modf sincos", f"T(T, {WRITABLE} T*)", FLOATN, WRITES)
    yield Row("frexp lgamma_r", f"T(T, {WRITABLE} intn*)", FLOATN, WRITES)
    yield Row("remquo", f"T(T, T, {WRITABLE} intn*)", FLOATN, WRITES)
    quick = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan"
    for prefix in ("half_", "native_"):
        yield Row(_affixed(prefix, quick), "T(T)", ("float", WIDTHS), ELEMENTWISE)
        yield Row(_affixed(prefix, "divide powr"), "T(T, T)", ("float", WIDTHS), ELEMENTWISE)
    vectors = FLOATS, VECTORS
    yield Row("fmax fmin", "T(T, scalar)", vectors)
    yield Row("ldexp", "T(T, int)", vectors)
    yield Row("mix", "T(T, T, scalar)", vectors)
    yield Row("step", "T(scalar, T)", vectors)
    yield Row("smoothstep", "T(scalar, scalar, T)", vectors)


def _integers() -> Iterator[Row]:
    yield Row("abs", "unsigned(T)", INTEGERN, ELEMENTWISE)
    yield Row("abs_diff", "unsigned(T, T)", INTEGERN, ELEMENTWISE)
    yield Row("clz popcount", "T(T)", INTEGERN, ELEMENTWISE)
    yield Row("ctz", "T(T)", INTEGERN, ELEMENTWISE, version=200)
    yield Row("add_sat sub_sat hadd rhadd mul_hi rotate", "T(T, T)", INTEGERN, ELEMENTWISE)
    yield Row("mad_hi mad_sat", "T(T, T, T)", INTEGERN, ELEMENTWISE)
    yield Row("mul24", "T(T, T)", ("int uint", WIDTHS), ELEMENTWISE)
    yield Row("mad24", "T(T, T, T)", ("int uint", WIDTHS), ELEMENTWISE)
    halves = "char uchar short ushort int uint", WIDTHS
    yield Row("upsample", "wider(T, unsigned)", halves, ELEMENTWISE)
    yield Row("max min", "T(T, T)", NUMBERN, ELEMENTWISE)
    yield Row("max min", "T(T, scalar)", (NUMBERS, VECTORS))
    yield Row("clamp", "T(T, T, T)", NUMBERN, ELEMENTWISE)
    yield Row("clamp", "T(T, scalar, scalar)", (NUMBERS, VECTORS))


def _geometry() -> Iterator[Row]:
    for prefix, scalars in (("", FLOATS), ("fast_", "float")):
        points = scalars, (1, 2, 3, 4)
        yield Row(f"{prefix}length", "scalar(T)", points)
        yield Row(f"{prefix}distance", "scalar(T, T)", points)
        yield Row(f"{prefix}normalize", "T(T)", points)
    yield Row("dot", "scalar(T, T)", (FLOATS, (1, 2, 3, 4)))
    yield Row("cross", "T(T, T)", (FLOATS, (3, 4)))


def _relations() -> Iterator[Row]:
    comparisons = "equal notequal greater greaterequal less lessequal lessgreater ordered unordered"
    yield Row(_affixed("is", comparisons), "relation(T, T)", FLOATN)
    yield Row("isfinite isinf isnan isnormal signbit", "relation(T)", FLOATN)
    yield Row("any all", "int(T)", ("char short int long", WIDTHS))
    yield Row("bitselect", "T(T, T, T)", NUMBERN, ELEMENTWISE)
    yield Row("select", "T(T, T, signed|unsigned)", NUMBERN)


def _conversions() -> Iterator[Row]:
    for scalar in NUMBERS.split():
        for width in WIDTHS:
            type = f"{scalar}{width}" if width > 1 else scalar
            names = _rounded(f"convert_{type}")
            if scalar not in FLOATS:
                names += " " + _rounded(f"convert_{type}_sat")
            yield Row(names, f"{type}(T)", (NUMBERS, (width,)), ELEMENTWISE)


def _vectors() -> Iterator[Row]:
    for width in VECTORS:
        types = NUMBERS, (width,)
        yield Row(f"vload{width}", f"T(size_t, {READABLE} scalar*)", types, READS)
        yield Row(f"vstore{width}", f"void(T, size_t, {WRITABLE} scalar*)", types, WRITES)
    for width in WIDTHS:
        loaded, stored = ("float", (width,)), ("float double", (width,))
        for form in [f"_half{width}", f"a_half{width}"] if width > 1 else ["_half"]:
            yield Row(f"vload{form}", f"T(size_t, {READABLE} half*)", loaded, READS)
            signature = f"void(T, size_t, {WRITABLE} half*)"
            yield Row(_rounded(f"vstore{form}"), signature, stored, WRITES)
    sources, results = "scalar2|scalar4|scalar8|scalar16", (NUMBERS, (2, 4, 8, 16))
    yield Row("shuffle", f"T({sources}, unsigned)", results)
    for source in sources.split("|"):
        yield Row("shuffle2", f"T({source}, {source}, unsigned)", results)


def _memory() -> Iterator[Row]:
    yield Row("barrier", "void(uint)", traits=UNKNOWN)
    for params in ("uint", "uint, memory_scope"):
        yield Row("work_group_barrier", f"void({params})", traits=UNKNOWN, version=200)
    yield Row("mem_fence read_mem_fence write_mem_fence", "void(uint)", traits=READS | WRITES)
    for to, source in (("local", "global"), ("global", "local")):
        start = f"event_t({to} T*, {source} const T*, size_t"
        yield Row("async_work_group_copy", f"{start}, event_t)", NUMBERN, UNKNOWN)
        yield Row("async_work_group_strided_copy", f"{start}, size_t, event_t)", NUMBERN, UNKNOWN)
    yield Row("wait_group_events", "void(int, private|generic event_t*)", traits=UNKNOWN)
    yield Row("prefetch", "void(global const T*, size_t)", NUMBERN, READS)
    for space in ("global", "local", "private"):
        yield Row(f"to_{space}", f"{space} void*(generic void*)", version=200)
    for pointer in ("generic void*", "generic const void*"):
        yield Row("get_fence", f"uint({pointer})", version=200)
    yield Row("printf", "int(constant const char*)", traits=READS | WRITES)


def _first_atomics() -> Iterator[Row]:
    shapes = (
        ("inc dec", ""),
        ("add sub xchg min max and or xor", ", T"),
        ("cmpxchg", ", T, T"),
    )
    for spaces, requires in (("global|local", ""), ("generic", "__OPENCL_CPP_VERSION__")):
        pointer = f"{spaces} volatile T*"
        for prefix, scalars in (("atomic_", "int uint"), ("atom_", "int uint long ulong")):
            for stems, rest in shapes:
                names, types = _affixed(prefix, stems), (scalars, SCALAR)
                yield Row(names, f"T({pointer}{rest})", types, READS | WRITES, requires=requires)
        signature = f"T({pointer}, T)"
        yield Row("atomic_xchg", signature, ("float", SCALAR), READS | WRITES, requires=requires)


def _c11_atomics() -> Iterator[Row]:
    pointer = "global|local|generic volatile atomic_T*"
    integers = "int uint long ulong"
    numbers = f"{integers} float double"
    named = "bool(global|local volatile atomic_T*, private|global|local T*, T"
    generic = "bool(generic volatile atomic_T*, generic T*, T"
    shapes = (
        ("load", f"T({pointer}", numbers, ""),
        ("store", f"void({pointer}, T", numbers, ""),
        ("exchange", f"T({pointer}, T", numbers, ""),
        ("compare_exchange_strong compare_exchange_weak", named, numbers, ""),
        ("compare_exchange_strong compare_exchange_weak", generic, numbers, ""),
        (_affixed("fetch_", "add sub min max and or xor"), f"T({pointer}, T", integers, ""),
        ("fetch_add fetch_sub", f"size_t({pointer}, ptrdiff_t", "size_t", ""),
        ("fetch_add fetch_sub", f"T({pointer}, T", "float double", "cl_ext_float_atomics"),
        ("fetch_min fetch_max", f"T({pointer}, T", "float double", "cl_ext_float_atomics"),
        ("flag_test_and_set", f"bool({pointer}", "int", ""),
        ("flag_clear", f"void({pointer}", "int", ""),
    )
    for stems, start, scalars, requires in shapes:
        orders = ", memory_order" * (2 if "compare" in stems else 1)
        tails = ("", ""), ("_explicit", orders), ("_explicit", f"{orders}, memory_scope")
        for suffix, tail in tails:
            names = _affixed("atomic_", stems, suffix)
            yield Row(names, f"{start}{tail})", (scalars, SCALAR), READS | WRITES, 200, requires)
    yield Row("atomic_init", f"void({pointer}, T)", (numbers, SCALAR), WRITES, 200)
    fence = "void(uint, memory_order, memory_scope)"
    yield Row("atomic_work_item_fence", fence, traits=READS | WRITES, version=200)


def _collectives() -> Iterator[Row]:
    types = f"int uint long ulong {FLOATS}", SCALAR
    folds = " ".join(
        _affixed(f"{kind}_", "add min max")
        for kind in ("reduce", "scan_inclusive", "scan_exclusive")
    )
    work_groups = "__opencl_c_work_group_collective_functions"
    sub_groups = "__opencl_c_subgroups"
    # Code for Intel's GPUs uses sub-groups in OpenCL C 1.2, and clang lets it.
    for prefix, since, requires in (
        ("work_group_", 200, work_groups),
        ("sub_group_", 120, sub_groups),
    ):
        yield Row(_affixed(prefix, folds), "T(T)", types, UNKNOWN, since, requires)
        yield Row(_affixed(prefix, "all any"), "T(T)", ("int", SCALAR), UNKNOWN, since, requires)
    for ids in range(1, 4):
        signature = f"T(T{', size_t' * ids})"
        yield Row("work_group_broadcast", signature, types, UNKNOWN, 200, work_groups)
    yield Row("sub_group_broadcast", "T(T, uint)", types, CONVERGENT, 120, sub_groups)
    for signature, since in ("void(uint)", 120), ("void(uint, memory_scope)", 200):
        yield Row(
            "sub_group_barrier", signature, traits=UNKNOWN, version=since, requires=sub_groups
        )
    queries = """sub_group_size max_sub_group_size num_sub_groups enqueued_num_sub_groups
        sub_group_id sub_group_local_id"""
    yield Row(_affixed("get_", queries), "uint()", version=120, requires=sub_groups)


# For each image: the width of a coordinate, and the queries that it has beside its width.
IMAGES = {
    "image1d_t": (1, ""),
    "image1d_buffer_t": (1, ""),
    "image1d_array_t": (2, "array_size"),
    "image2d_t": (2, "height dim"),
    "image2d_array_t": (4, "height dim array_size"),
    "image2d_depth_t": (2, "height dim"),
    "image2d_array_depth_t": (4, "height dim array_size"),
    "image3d_t": (4, "height depth dim"),
}


def _images() -> Iterator[Row]:
    yield Row("__translate_sampler_initializer", "sampler_t(int)")
    colors = {"f": "float4", "i": "int4", "ui": "uint4", "h": "half4"}
    for image, (width, queries) in IMAGES.items():
        types = "int", (width,)
        for letter, texel in ({"f": "float"} if "depth" in image else colors).items():
            read, write = f"read_image{letter}", f"write_image{letter}"
            if "buffer" not in image:
                yield Row(read, f"{texel}(read_only {image}, sampler_t, T|floatn)", types, READS)
            yield Row(read, f"{texel}(read_only|read_write {image}, T)", types, READS)
            yield Row(write, f"void(write_only|read_write {image}, T, {texel})", types, WRITES)
        results = {"dim": "int4" if image == "image3d_t" else "int2", "array_size": "size_t"}
        for query in f"width channel_data_type channel_order {queries}".split():
            signature = f"{results.get(query, 'int')}(read_only|write_only|read_write {image})"
            yield Row(f"get_image_{query}", signature)


# The groups that have many rows are built only for a name that holds one of their words.
LARGE_GROUPS = (
    (("convert_",), _conversions),
    (("vload", "vstore", "shuffle"), _vectors),
    (("atom",), _first_atomics),
    (("atom",), _c11_atomics),
    (("image", "sampler"), _images),
)
SMALL_GROUPS = _work_items, _math, _integers, _geometry, _relations, _memory, _collectives
