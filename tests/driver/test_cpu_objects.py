"""C programs link the CPU's objects and launch their kernels, here and on other processors."""

import platform
import subprocess

import numpy as np
import pytest
from peers import run_tool, tool

import lanewise
from lanewise.driver import cpu
from lanewise.driver.options import parse_options
from lanewise.driver.unit import Unit

KERNELS = """
typedef struct { char shift; float scale; } Tuning;
kernel void smooth(global const uchar *in, global float *out, Tuning t, float3 w, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    float3 near = 0;
    near.x = in[y * width + max(x - 1, 0)], near.y = in[y * width + x];
    if (x % 3) near.z = in[(y * 7 + x) % (width * 3)];
    out[y * width + x] = exp(dot(near, w) * t.scale) + floor(near.y / 4) + t.shift;
}
kernel void sums(global const float *in, global long *out, local long *part) {
    int l = get_local_id(0);
    part[l] = in[get_global_id(0)] * 100;
    for (int step = get_local_size(0) / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) part[l] += part[l + step];
    }
    if (!l) atom_add(out, part[0]);
}"""
MAIN = r"""
#include <stdio.h>
#include "kernels.h"
#include "kernels.h" /* which is harmless */
int main(void) {
    uint8_t in[37 * 3];
    float out[37 * 3], w[3] = {1, 2, -1};
    struct { char shift; float scale; } t = {5, 0.01f};
    int64_t total = 0;
    for (int i = 0; i < 111; i++) in[i] = i * i % 101;
    lanewise_range plane = {2, {37, 3}}, line = {1, {96}, {32}};
    printf("%d ", launch_smooth(plane, in, sizeof in, out, sizeof out, &t, w, 37));
    printf("%d ", launch_sums(line, out, sizeof out, &total, 8, 32 * 8));
    printf("%d ", launch_sums(line, out, 95 * 4, &(int64_t){0}, 8, 32 * 8));
    printf("%d %ld", launch_sums((lanewise_range){0}, out, 0, &total, 8, 8), (long)total);
    for (int i = 0; i < 111; i++) printf(" %.9g", out[i]);
}"""
LOCAL = "" if platform.machine() == "x86_64" else "x86_64-linux-gnu-"
# The flags, the C compiler, and the emulator.
MACHINES = {
    "host": ("", ["gcc", "-fopenmp"], []),
    "aarch64": ("--target=aarch64-linux-gnu", ["aarch64-linux-gnu-gcc"], ["qemu-aarch64"]),
    "sse2": ("--target=x86_64-linux-gnu", [f"{LOCAL}gcc"], ["qemu-x86_64", "-cpu", "qemu64"]),
    "avx2": (
        "--target=x86_64-linux-gnu -march=haswell",
        [f"{LOCAL}gcc"],
        ["qemu-x86_64", "-cpu", "max"],
    ),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_c_program_launches_kernels(machine, tmp_path):
    flags, (compiler, *extra), emulator = MACHINES[machine]
    unit = Unit("kernels.cl", KERNELS.encode(), parse_options(flags))
    (tmp_path / "kernels.o").write_bytes(unit.emit("cpu"))
    (tmp_path / "kernels.h").write_text(cpu.header(unit.module, unit.options, unit.options.arch))
    (tmp_path / "main.c").write_text(MAIN)
    inputs, program = [tmp_path / "main.c", tmp_path / "kernels.o"], tmp_path / "main"
    run_tool(compiler, "-Wall", "-Werror", *extra or ["-static"], *inputs, "-lm", "-o", program)
    command = [tool(emulator[0]), *emulator[1:], program] if emulator else [program]
    *statuses, total = (words := subprocess.check_output(command).split())[:5]
    out = np.array(words[5:], np.float32)

    pixels, (y, x) = np.arange(111) ** 2 % 101, np.divmod(np.arange(111), 37)
    near = pixels[y * 37 + np.maximum(x - 1, 0)] + 2 * pixels - pixels[y * 7 + x] * (x % 3 > 0)
    assert list(map(int, statuses)) == [0, 0, 12, -1]
    np.testing.assert_allclose(out, np.exp(near * 0.01) + pixels // 4 + 5, rtol=1e-6)
    assert int(total) == (out[:96] * np.float32(100)).astype(np.int64).sum()


def test_processor_names_its_family():
    program = lanewise.compile(KERNELS)
    machines = [program.emit("cpu", arch)[18] for arch in ("neoverse-n1", "znver3")]
    assert machines == [183, 62]  # ELF's numbers for AArch64 and x86-64
    other = "x86_64" if LOCAL else "aarch64"
    with pytest.raises(lanewise.OptionError, match="this machine's processor"):
        lanewise.compile(KERNELS, f"--target={other}-linux-gnu").emit("cpu", "native")
