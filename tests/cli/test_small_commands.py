import json
from pathlib import Path

from peers import run_tool, validate_spirv


def test_demangle(command):
    done = command("demangle", "_Z6sincosfPU3AS4f", "plain", "-", stdin="_Z3sinDv4_f\n")
    assert done.out.decode().splitlines() == ["sincos(float, generic float *)", "sin(float4)"]
    assert done.status == 1
    assert "'plain'" in done.err


def test_graphviz_reads_the_graph(command):
    source = """kernel void k(global int *p) {
        if (p[0]) p[1] = '"'; // \\N <b>&lt;
        switch (p[2]) { case 5: p[3] = 1; }
    }"""
    graph = json.loads(run_tool("dot", "-Tjson", stdin=command("graph", "-", stdin=source).out))
    drawn = [step.get("text") for node in graph["objects"] for step in node["_ldraw_"]]
    assert "2: " + source.splitlines()[1].strip() in drawn
    assert {edge["label"] for edge in graph["edges"]} == {"", "true", "false", "default", "5"}


def test_offline_compiler_keeps_to_the_device(command):
    Path("device.txt").write_text(
        "# OpenCL device info affecting SPIR-V offline compilation:\n"
        "CL_DEVICE_ADDRESS_BITS=32\n"
        'CL_DEVICE_EXTENSIONS="cl_khr_fp16 cl_vendor_thing"\n'
        'CL_DEVICE_IL_VERSION="SPIR-V_1.0 SPIR-V_1.1"\n'
        'CL_DEVICE_VERSION="OpenCL 2.1 vendor"\n'
        "CL_DEVICE_IMAGE_SUPPORT=0\n"
    )
    Path("source").write_text(
        """#if cl_khr_fp16 && !cl_khr_fp64 && !__IMAGE_SUPPORT__ && __OPENCL_VERSION__ == 210
        kernel void NAME(global int *p) { *p = get_enqueued_local_size(0); }
        #endif"""
    )
    words = "--source=source --output=out --cl-device-info=device.txt --mode=spir-v"
    done = command("offline", *words.split(), "--", "-cl-std=CL2.0", "-D", "NAME=chosen")
    assert done == (0, b"", "")
    text = validate_spirv(Path("out").read_bytes())
    assert all(sign in text for sign in ('"chosen"', "Physical32", "Version: 1.1"))
