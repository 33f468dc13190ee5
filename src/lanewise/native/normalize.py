"""A program that turns LLVM IR or bitcode on its input into the text that LLVM itself prints.

`reading` runs it in a child process. It imports nothing of lanewise, so that it starts quickly.
"""

import sys

REFUSED = 65
# LLVM 22 checks amdgcn against today's address spaces only, and older modules have others.
_NEWER_RULE = "alloca on amdgpu must be in addrspace(5)"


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


def normal_form(data: bytes, is_bitcode: bool) -> str:
    import llvmlite.binding as llvm

    _limit_resources(len(data))
    module = llvm.parse_bitcode(data) if is_bitcode else llvm.parse_assembly(data.decode())
    try:
        module.verify()
    except RuntimeError as error:
        complaints = [line for line in str(error).splitlines() if line and line[0] != " "]
        if set(complaints) != {_NEWER_RULE} or "e-p:32:32" not in module.data_layout:
            raise
    return str(module)


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(normal_form(sys.stdin.buffer.read(), "bitcode" in sys.argv).encode())
    except (RuntimeError, UnicodeError) as error:
        sys.stderr.buffer.write(str(error).encode())
        sys.exit(REFUSED)
