"""What a launch takes, what it refuses, and how it lives with the rest of a process."""

import array
import inspect
import mmap
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tensors import Tensor

import lanewise

SOURCE = """
typedef struct { char tag; float2 at; long weight; } Point;
kernel void axpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void values(global double *out, char c, ulong u, float3 v, Point p) {
    p.weight += get_global_id(0);
    vstore8((double8)(c, u, v.x, v.z, p.tag, p.at.y, p.weight, 0), get_global_id(0), out);
}
kernel void points(global Point *p, local int *unused) { p->weight = 5; }
__attribute__((reqd_work_group_size(4, 2, 1)))
kernel void fixed(global int *size) { *size = get_local_size(0) * 10 + get_local_size(1); }
"""
PROGRAM = lanewise.compile(SOURCE)
POINT = np.array((3, (0, 1.5), 1 << 40), PROGRAM.dtypes["Point"])[()]


def floats(count=8):
    return np.ones(count, np.float32)


class OldTensor(Tensor):
    """It speaks DLPack from before 1.0, which has no flag for memory that can be written."""

    def __init__(self, data):
        super().__init__(data)
        self.__dlpack__ = lambda stream=None: data.__dlpack__()


def test_pointers_take_any_contiguous_memory():
    x = np.frombuffer(floats().tobytes(), np.float32)  # read-only
    grid, plain, old = np.asfortranarray(floats().reshape(2, 4)), floats(), floats()
    numbers, raw = array.array("f", floats()), bytearray(floats().tobytes())
    for y in (grid, numbers, raw, Tensor(plain), OldTensor(old)):
        PROGRAM.axpy([8], None, 2, x, y)
    for y in (grid.ravel(), numbers, np.frombuffer(raw, np.float32), plain, old):
        assert list(y) == [3] * 8


def test_values_are_converted():
    out = np.zeros((2, 8))
    for point in (POINT, POINT.tobytes()):
        PROGRAM.values(2, None, out, np.int64(-128), 2**64 - 1, (1, 2, np.float64(0.5)), point)
        assert out[1].tolist() == [-128, 2.0**64, 1, 0.5, 3, 1.5, 2**40 + 1, 0]


@pytest.mark.parametrize("size", [8, np.int8(8), [8], np.array(8), np.array([8]), (np.array(8),)])
def test_sizes_of_any_type(size):
    y = floats(9)
    for _ in range(2):
        PROGRAM.axpy(size, None, 1, floats(), y)
    assert y.tolist() == [3] * 8 + [1]


def test_list_of_sizes_may_change():
    size, y = [2], floats(4)
    PROGRAM.axpy(size, None, 1, floats(), y)
    size[0] = 3
    PROGRAM.axpy(size, None, 1, floats(), y)
    assert y.tolist() == [3, 3, 2, 1]


def test_greatest_float_as_it_is_printed():
    PROGRAM.axpy(1, None, 3.4028235e38, floats(), y := np.zeros(1, np.float32))
    assert y[0] == np.finfo(np.float32).max


@pytest.mark.parametrize("element", ["f4", "f8"])
def test_vector_as_pyopencl_makes_it(element):
    vector = np.array((1, 2, 3, 0), [(name, element) for name in ("s0", "s1", "s2", "padding0")])
    PROGRAM.values(1, None, out := np.zeros(8), 0, 0, vector, POINT)
    assert out[2:4].tolist() == [1, 3]


def test_integers_of_odd_widths():
    source = """define spir_kernel void @k(i24 %a, i128 %b, ptr addrspace(1) %out) {
        %wide = sext i24 %a to i128
        %sum = add i128 %wide, %b
        store i128 %sum, ptr addrspace(1) %out
        ret void
    }"""
    lanewise.compile(source, language="llvm").k(1, None, -5, 1 << 100, out := bytearray(16))
    assert int.from_bytes(out, "little") == (1 << 100) - 5


def test_arguments_may_overlap():
    kernel = lanewise.compile("""kernel void k(global int *a, global int *b, int n) {
        for (int i = 0; i < n; i++) a[0] += b[0];
    }""").k
    a, b = np.ones(1, np.int32), np.ones(1, np.int32)
    kernel(1, None, a, b, 5)
    kernel(1, None, b, b, 5)
    assert (a[0], b[0]) == (6, 32)


def test_empty_range_and_required_size():
    PROGRAM.axpy((0,), None, 1, None, None)
    PROGRAM.fixed((8, 8), None, size := np.zeros(1, np.uint32))
    assert size[0] == 42


@pytest.mark.parametrize(
    ("kernel", "args", "words"),
    [
        ("axpy", (8, None, 1, floats()), "takes 3 arguments, not 2"),
        ("axpy", (8, None, 1, np.ones(8), "y"), "cannot take an array of float64"),
        ("axpy", (8, None, 1, np.ones(8, np.int32), "y"), "array of int32"),
        ("axpy", (8, None, 1, floats().astype(">f4"), "y"), "array of >f4"),
        ("axpy", (8, None, 1, floats(16)[::2], "y"), "contiguous"),
        ("axpy", (8, None, 1, [1.0] * 8, "y"), "not a value of type list"),
        ("axpy", (8, None, 1, np.float32(1), "y"), "an array or None"),
        ("axpy", (8, None, 1, floats(), bytes(32)), "may write to 'y', but the array is read-only"),
        ("axpy", (8, None, 1e39, floats(), "y"), "cannot hold"),
        ("axpy", (8, None, 3.4028236e38, floats(), "y"), "cannot hold"),
        ("axpy", (8, None, -(1 << 20000), floats(), "y"), "cannot hold so large"),
        ("axpy", (8, None, 1, floats(), Tensor(np.frombuffer(bytes(32), "f4"))), "read-only"),
        (
            "axpy",
            (type("CommandQueue", (), {})(), 8, None, 1, floats(), "y"),
            "leave out the queue",
        ),
        ("axpy", (None, None, 1, floats(), "y"), "whole numbers"),
        ("axpy", (8, None, floats(), floats(), "y"), "takes a number"),
        ("axpy", ((8, 1, 1, 1), None, 1, floats(), "y"), "1 to 3 dimensions"),
        ("axpy", ((-8,), None, 1, floats(), "y"), "out of range"),
        ("axpy", ((8.5,), None, 1, floats(), "y"), "whole numbers"),
        ("axpy", ((8,), (0,), 1, floats(), "y"), "out of range"),
        ("axpy", ((8,), (2, 2), 1, floats(), "y"), "as many dimensions"),
        ("axpy", ((8192,), (8192,), 1, floats(), "y"), "over 4096"),
        ("values", (1, None, None, 128, 0, (0, 0, 0), POINT), "'c' is a char, which cannot hold"),
        ("values", (1, None, None, 0, -1, (0, 0, 0), POINT), "cannot hold -1"),
        ("values", (1, None, None, 0.5, 0, (0, 0, 0), POINT), "whole number"),
        ("values", (1, None, None, 0, 0, (0, 0), POINT), "sequence of 3"),
        ("values", (1, None, None, 0, 0, (0, 0, 0), bytes(5)), "takes 24 bytes, not 5"),
        ("values", (1, None, None, 0, 0, (0, 0, 0), 7), "structured scalar"),
        ("points", (1, None, np.zeros(3, "i1,f4,i8"), None), "cannot take an array"),
        ("points", (1, None, np.zeros(3, POINT.dtype), floats()), "LocalMemory"),
        ("fixed", ((8, 8), (2, 2), None), "requires the local size"),
    ],
)
def test_bad_launch_runs_nothing(kernel, args, words):
    y = floats()
    with pytest.raises(lanewise.LaunchError, match=words):
        PROGRAM.kernels[kernel](*[y if isinstance(arg, str) else arg for arg in args])
    assert y.tolist() == [1] * 8


def test_kernel_shows_its_signature():
    assert repr(PROGRAM.axpy) == "kernel void axpy(float a, const global float *x, global float *y)"
    assert list(inspect.signature(PROGRAM.axpy).parameters)[2:5] == ["a", "x", "y"]


def test_kernels_share_the_programs_variables():
    program = lanewise.compile(
        """global int count = 40, *global where = &count;
        kernel void add(void) { atomic_inc(where); }
        kernel void get(global int *out) { *out = count; }""",
        "-cl-std=CL2.0",
    )
    program.add((1,), None)
    program.add((10, 100), None)
    program.get((1,), None, out := np.zeros(1, np.int32))
    assert out[0] == 1041


def test_buffer_over_four_gibibytes():
    kernel = lanewise.compile("""kernel void k(global uchar *p, uint first) {
        p[first + (uint)get_global_id(0)] = get_global_id(0) + 1;
    }""").k
    with mmap.mmap(-1, (1 << 32) + 64, mmap.MAP_PRIVATE) as memory:
        kernel((16,), None, memory, 2**32 - 8)
        assert list(memory[2**32 - 8 : 2**32 + 1] + memory[:8]) == [*range(1, 9), 0, *range(9, 17)]


def test_large_private_array():
    kernel = lanewise.compile("""kernel void k(global int *out, int n) {
        int big[4000000];
        for (int i = 0; i < n; i += 9973) big[i] = i + get_global_id(0);
        out[get_global_id(0)] = big[(n - 1) / 9973 * 9973];
    }""").k
    kernel((3,), None, out := np.zeros(3, np.int32), 4_000_000)
    assert out.tolist() == [3_999_173, 3_999_174, 3_999_175]


def test_threads_compile_and_launch_at_once():
    def work(factor):
        own, y = lanewise.compile(SOURCE), np.zeros(300_000, np.float32)
        for kernel in [own.axpy, PROGRAM.axpy] * 10:
            kernel(y.shape, None, factor, floats(y.size), y)
        return set(y.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [{20 * factor} for factor in range(8)]


def script(text, **options):
    prelude = f"import os, numpy as np, lanewise\nSOURCE = {SOURCE!r}\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(text)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_launch_after_fork():
    child = script("""
        kernel, y = lanewise.compile(SOURCE).axpy, np.ones(1 << 20, np.float32)
        kernel(y.shape, None, 1, y.copy(), y)
        if pid := os.fork():
            os.waitpid(pid, 0)
        for each in (kernel, lanewise.compile(SOURCE).axpy):
            each(y.shape, None, 1, y.copy(), y)
        print(y.min(), y.max(), flush=True)
    """)
    assert child.communicate(timeout=120)[0].split() == ["8.0"] * 4


def test_fork_while_another_thread_launches():
    child = script("""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        flags = np.zeros(2, np.int32)
        source = "kernel void k(volatile global int *f) { *f = 1; while (!f[1]); }"

        def fork():
            while not flags[0]:
                os.sched_yield()
            if pid := os.fork():
                os.waitpid(pid, 0)
                flags[1] = 1
                return
            try:
                y = np.ones(1 << 20, np.float32)
                lanewise.compile(SOURCE).axpy(y.shape, None, 1, y.copy(), y)
                print(y.min(), flush=True)
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                print("interrupted", flush=True)
            finally:
                os._exit(0)

        threading.Thread(target=fork).start()
        lanewise.compile(source).k((4096,), None, flags)
    """)
    assert child.communicate(timeout=120)[0].split() == ["2.0", "interrupted"]


def test_launch_in_the_middle_of_another():
    """Signal handlers and finalizers run between any two lines; here a tracer stands for them."""
    faulty = lanewise.compile("kernel void k(global int *a) { a[get_global_id(0)] = 1; }").k
    short, y = np.zeros(5, np.int32), floats()

    def interfere(frame, event, _):
        PROGRAM.axpy(8, None, 0, y, y)
        return interfere

    faulty(5, None, short)
    faulty(6, None, np.zeros(6, np.int32))
    before = sys.gettrace()
    sys.settrace(interfere)
    try:
        with pytest.raises(lanewise.KernelError, match="index 5"):
            faulty(6, None, short)
    finally:
        sys.settrace(before)


@pytest.mark.parametrize(
    ("body", "size", "check"),
    [
        ("while (n);", 4096, "bounds"),
        ("while (n) barrier(CLK_LOCAL_MEM_FENCE);", 4096, "off"),
        ("", 1 << 60, "bounds"),
        ("while (n);", 4096, "full"),
    ],
)
def test_ctrl_c_stops_an_endless_kernel(tmp_path, body, size, check):
    flag = np.memmap(tmp_path / "flag", np.int32, "w+", shape=(1,))
    source = f"kernel void spin(volatile global int *flag, int n) {{ *flag = 1; {body} }}"
    child = script(
        f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin = lanewise.compile({source!r}, check={check!r}).spin
        try:
            spin(({size},), None, np.memmap("flag", np.int32), 1)
        except KeyboardInterrupt:
            spin((4096,), None, np.zeros(1, np.int32), 0)
            print("stopped")
        """,
        cwd=tmp_path,
    )
    while not flag[0] and child.poll() is None:
        time.sleep(0.01)
    child.send_signal(signal.SIGINT)
    try:
        assert child.communicate(timeout=60)[0] == "stopped\n"
    finally:
        child.kill()
