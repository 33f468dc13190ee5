"""Compile as the OpenCL conformance tests ask of their `cl_offline_compiler`.

The program `lanewise-offline-compiler` is this command under a name of its own:
  test_basic --compilation-mode spir-v --compilation-program lanewise-offline-compiler
"""

from __future__ import annotations

import argparse
import re

from lanewise.cli.jobs import Job, carry_out
from lanewise.cli.streams import output_path, read_file
from lanewise.diagnostics import OptionError
from lanewise.driver.options import parse_options
from lanewise.opencl.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", required=True, metavar="FILE", help="OpenCL C")
    add(
        "--output",
        required=True,
        type=output_path,
        metavar="FILE",
        help="the SPIR-V module to write",
    )
    add("--cl-device-info", metavar="FILE", help="KEY=VALUE lines about the device")
    add("--mode", choices=["spir-v"], default="spir-v", help="drivers' binaries are their own")
    add("build_options", nargs="*", metavar="-- OPTION", help="as for clBuildProgram")


def run(args: argparse.Namespace) -> int:
    info = read_file(args.cl_device_info) if args.cl_device_info else b""
    flags = _device_flags(info.decode("utf-8-sig", errors="replace"))
    options = parse_options([*flags, *args.build_options], language="opencl")
    outcome = carry_out(Job(args.source, options, "spirv", False, False, args.output))
    args.style.show(outcome.diagnostics)
    return outcome.status


def _device_flags(text: str) -> list[str]:
    """Flags that keep a module to what the device has."""
    pairs = (line.partition("=") for line in text.splitlines())
    info = {key.strip(): value.strip().strip('"') for key, _, value in pairs}
    bits = info.get("CL_DEVICE_ADDRESS_BITS", "64")
    if bits not in ("32", "64"):
        raise OptionError.choice("CL_DEVICE_ADDRESS_BITS", bits, ["32", "64"])
    flags = [f"-m{bits}"]
    if versions := re.findall(r"SPIR-V_(1\.[0-6])", info.get("CL_DEVICE_IL_VERSION", "")):
        flags.append(f"--spirv-max-version={max(versions)}")
    if version := re.match(r"OpenCL (\d)\.(\d)", info.get("CL_DEVICE_VERSION", "")):
        flags.append(f"-D__OPENCL_VERSION__={version[1]}{version[2]}0")
    features = Settings(version=300).features
    missing = set()
    if "CL_DEVICE_EXTENSIONS" in info:
        present = info["CL_DEVICE_EXTENSIONS"].split()
        missing = {name for name in features if name.startswith("cl_khr_")} - {*present}
        twins = {"cl_khr_fp64", "cl_khr_3d_image_writes"} & missing
        missing |= {name.replace("cl_khr", "__opencl_c") for name in twins}
    if info.get("CL_DEVICE_IMAGE_SUPPORT") == "0":
        missing |= {name for name in features if "image" in name}
    return flags + [f"-cl-ext=-{name}" for name in sorted(missing)]
