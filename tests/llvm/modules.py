"""Small LLVM modules for the reader's tests."""

import lanewise


def build(body, triple="spir64"):
    return lanewise.compile(f'target triple = "{triple}"\n{body}', language="llvm")


def elementwise(name, result, operands, body):
    """A kernel that stores `%r` of the operands `%x0`, `%x1`... that it loads for its work-item."""
    params = "".join(f", ptr addrspace(1) %p{i}" for i in range(len(operands)))
    loads = "".join(
        f"%a{i} = getelementptr {type}, ptr addrspace(1) %p{i}, i64 %id\n"
        f"%x{i} = load {type}, ptr addrspace(1) %a{i}\n"
        for i, type in enumerate(operands)
    )
    return f"""define spir_kernel void @{name}(ptr addrspace(1) %out{params}) {{
        %id = call i64 @_Z13get_global_idj(i32 0)
        {loads}{body}
        %to = getelementptr {result}, ptr addrspace(1) %out, i64 %id
        store {result} %r, ptr addrspace(1) %to
        ret void
    }}
    """


GLOBAL_ID = "declare i64 @_Z13get_global_idj(i32)\n"
