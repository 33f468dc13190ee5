"""A program that turns LLVM IR or bitcode on its input into the text that LLVM itself prints.

`reading` runs it in a child process. It imports nothing of lanewise, so that it starts quickly.
"""

import sys

REFUSED = 65
# Rules of LLVM 22 that older modules break: kernels called each other, and amdgcn had other spaces.
_CALLED_KERNEL = "calling convention does not permit calls"
_OLD_ALLOCA = "alloca on amdgpu must be in addrspace(5)"


def _limit_resources(size: int) -> None:
    """A corrupt length in bitcode can ask for any amount of memory or time."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_DATA: (768 << 20) + 200 * size,
        resource.RLIMIT_CPU: 10 + size // 100_000,
    }
    for which, limit in limits.items():
        current, hard = resource.getrlimit(which)
        if current == resource.RLIM_INFINITY or current > limit:
            resource.setrlimit(which, (limit, hard))


def normal_form(data: bytes, is_bitcode: bool, check_early: bool = True) -> str:
    """The early check strips broken debug information, but aborts on any other complaint."""
    import llvmlite.binding as llvm

    if not check_early:
        llvm.set_option("lanewise", "-disable-auto-upgrade-debug-info")
    _limit_resources(len(data))
    module = llvm.parse_bitcode(data) if is_bitcode else llvm.parse_assembly(data.decode())
    try:
        module.verify()
    except RuntimeError as error:
        complaints = {line for line in str(error).splitlines() if line and line[0] != " "}
        if complaints - {_CALLED_KERNEL, _OLD_ALLOCA if "e-p:32:32" in module.data_layout else ""}:
            raise
    return str(module)


if __name__ == "__main__":
    try:
        text = normal_form(sys.stdin.buffer.read(), "bitcode" in sys.argv, "late" not in sys.argv)
        sys.stdout.buffer.write(text.encode())
    except (RuntimeError, UnicodeError) as error:
        sys.stderr.buffer.write(str(error).encode())
        sys.exit(REFUSED)
