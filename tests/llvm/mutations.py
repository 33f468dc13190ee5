"""Changes LLVM IR in ways that often leave it valid, so that the change reaches the reader."""

import re

TOKEN = re.compile(r'"[^"\n]*"|[-\w.$%@!#]+|\S')
FAMILIES = [
    words.split("|")
    for words in (
        "i1|i8|i16|i24|i32|i64|i65|i128|i9999|half|bfloat|float|double|fp128|ptr|ptr addrspace(1)"
        "|<1 x i32>|<3 x i64>|<5 x float>|<2 x ptr>|<vscale x 2 x i32>|{}|{ i8, i64 }|[0 x i8]"
        '|<{ i1, ptr }>|[2 x half]|target("spirv.Event")|target("spirv.Sampler")|target("x", 1)',
        "0|1|2|3|4|5|7|-1|64|4294967296|undef|poison|null|zeroinitializer",
        "spir|spir64|spirv32|amdgcn|nvptx64|nvptx",
        "private|internal|external|extern_weak|weak|common|linkonce_odr|available_externally",
        "spir_func|spir_kernel|amdgpu_kernel|ptx_kernel|fastcc",
        "add|sub|mul|udiv|srem|shl|ashr|or|or disjoint",
        "load|load volatile|load atomic",
        "noundef|noalias|byval(i32)|byval([2 x ptr])|byref(i8)|sret(i64)|zeroext|inreg|nest",
        "global|constant|thread_local global|externally_initialized global",
    )
]
FAMILY_OF = {word: family for family in FAMILIES for word in family}


def mutate(text, rng):
    lines = text.split("\n")
    index = rng.randrange(len(lines))
    tokens = TOKEN.findall(lines[index])
    choice = rng.random()
    if choice < 0.1 or not tokens:
        del lines[index]
    elif choice < 0.2:
        lines.insert(index, rng.choice(lines))
    else:
        known = [token for token in tokens if token.strip('"') in FAMILY_OF]
        old = rng.choice(known if known and choice < 0.8 else tokens)
        alike = [token for token in TOKEN.findall(text) if token[0] == old[0]]
        family = FAMILY_OF.get(old.strip('"'))
        new = (
            old.replace(old.strip('"'), rng.choice(family))
            if family
            else rng.choice(alike or [old])
        )
        pattern = rf"(?<![-\w.$%@!#]){re.escape(old)}(?![\w.$])"
        if rng.random() < 0.6:
            return re.sub(pattern, lambda _: new, text)
        lines[index] = re.sub(pattern, lambda _: new, lines[index], count=1)
    return "\n".join(lines)
