"""Runs OpenCL C expressions over arrays, on the CPU."""

import numpy as np

import lanewise

NAMES = dict(
    zip(
        map(np.dtype, "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()),
        "char uchar short ushort int uint long ulong half float double".split(),
        strict=True,
    )
)
INTEGERS = [dtype for dtype in NAMES if dtype.kind != "f"]
FLOATS = [dtype for dtype in NAMES if dtype.kind == "f"]
each_type = {"ids": NAMES.get}


def build(source):
    prelude = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    return lanewise.compile(prelude + source, "-cl-std=CL3.0 -w")


def evaluate(expressions, width=1, local_size=None, **inputs):
    """The array of values of each expression. `expressions` maps them to their dtypes.

    With a width, each work-item takes that many elements of every input as a vector.
    """
    count = len(next(iter(inputs.values())))
    results = {text: np.zeros(count, dtype) for text, dtype in expressions.items()}
    arrays = [*inputs.values(), *results.values()]
    params = ", ".join(f"global {NAMES[array.dtype]} *p{i}" for i, array in enumerate(arrays))
    lines = ["size_t id = get_global_id(0);"]
    for i, (name, array) in enumerate(inputs.items()):
        loaded = f"p{i}[id]" if width == 1 else f"vload{width}(id, p{i})"
        lines.append(f"{NAMES[array.dtype]}{suffix(width)} {name} = {loaded};")
    for i, text in enumerate(results, len(inputs)):
        lines.append(f"p{i}[id] = {text};" if width == 1 else f"vstore{width}({text}, id, p{i});")
    build(f"kernel void k({params}) {{ {' '.join(lines)} }}").k(
        (count // width,), local_size, *arrays
    )
    return results


def check(expected, width=1, local_size=None, **inputs):
    """Compare expressions with their expected arrays, the signs of zeros included."""
    dtypes = {text: array.dtype for text, array in expected.items()}
    for text, got in evaluate(dtypes, width, local_size, **inputs).items():
        np.testing.assert_array_equal(got, expected[text], text)
        if got.dtype.kind == "f":
            assert (np.signbit(got) == np.signbit(expected[text]))[got == 0].all(), text


def suffix(width):
    return "" if width == 1 else str(width)


def samples(dtype, count=240, seed=0):
    """Values of every magnitude, with the edges of the type among them."""
    rng = np.random.default_rng(seed)
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [0, 0.5, 1, 1.5, 2.5, info.max, info.tiny, info.smallest_subnormal, np.inf, np.nan]
        edges += [-edge for edge in edges]
        values[::3] = rng.normal(0, 100, len(values[::3]))
    else:
        info = np.iinfo(dtype)
        edges = [0, 1, 2, info.max, info.max - 1, info.max // 2, info.min, info.min + 1]
        values[::3] >>= rng.integers(0, info.bits, len(values[::3])).astype(dtype)
    edges = np.array(edges, dtype)
    values[: count // 2] = rng.permutation(np.resize(edges, count // 2))
    return values
