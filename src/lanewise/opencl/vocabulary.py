"""The words that OpenCL C reserves or knows, and the front end's limits."""

MAX_NESTING = 1024  # of expressions, statements, declarators and initializers together
MAX_TYPE_DEPTH = 64  # of pointers, arrays and structs within one type
MAX_OBJECT_BYTES = 1 << 30
MAX_INITIALIZED_ELEMENTS = 1 << 22  # that a unit's constants and ranges leave unwritten


def _spellings(words: str) -> dict[str, str]:
    """Each word, and its forms with underscores, to the word."""
    return {form: word for word in words.split() for form in (word, f"__{word}", f"__{word}__")}


SPACES = {
    prefix + word: word
    for word in "private global constant local generic".split()
    for prefix in ("", "__")
}
ACCESSES = {
    prefix + word: word
    for word in "read_only write_only read_write".split()
    for prefix in ("", "__")
}
QUALIFIERS = _spellings("const volatile restrict")
STORAGE = {
    **{word: word for word in "typedef extern static kernel".split()},
    **_spellings("inline"),
    "__kernel": "kernel",
    **dict.fromkeys(("auto", "register", "_Noreturn", "__extension__"), ""),  # without effect
}
BASIC_TYPES = {
    **{word: word for word in "void bool char short int long unsigned half float double".split()},
    **_spellings("signed"),
    "_Bool": "bool",
    "_Float16": "half",
    "__fp16": "half",
}
TYPEOF = frozenset(_spellings("typeof"))
ATTRIBUTE = frozenset(("__attribute__", "__attribute"))
ALIGNOF = frozenset(("_Alignof", "__alignof", "__alignof__"))
ASSEMBLY = frozenset(_spellings("asm"))

SPECIFIERS = frozenset(
    (*SPACES, *ACCESSES, *QUALIFIERS, *STORAGE, *BASIC_TYPES, *TYPEOF, *ATTRIBUTE)
) | {"struct", "union", "enum", "_Alignas", "_Atomic", "_Complex", "__int128"}

KEYWORDS = SPECIFIERS.union(
    "break case continue default do else for goto if return sizeof switch while".split(),
    "true false vec_step _Generic _Static_assert __asm __asm__".split(),
    ALIGNOF,
)

# Attributes that change nothing here: hints, and requests for warnings.
IGNORED_ATTRIBUTES = frozenset(
    """
    amdgpu_flat_work_group_size amdgpu_num_sgpr amdgpu_num_vgpr amdgpu_waves_per_eu annotate
    artificial cold const convergent deprecated endian fallthrough flatten format gnu_inline hot
    internal_linkage leaf malloc may_alias maybe_unused minsize nodebug nodiscard noduplicate
    nonnull noreturn nosvm nothrow optnone pure returns_nonnull section unused used
    visibility warn_unused_result weak
    """.split()
)
NUMERIC_ATTRIBUTES = frozenset(
    """
    address_space aligned ext_vector_type intel_reqd_sub_group_size opencl_unroll_hint
    reqd_work_group_size vector_size work_group_size_hint
    """.split()
)
ATTRIBUTE_NAMES = IGNORED_ATTRIBUTES.union(
    NUMERIC_ATTRIBUTES, "always_inline noinline overloadable packed vec_type_hint".split()
)

BIT_COUNTS = "clz ctz popcount parity ffs".split()
BUILTIN_NAMES = frozenset(
    f"__builtin_{name}"
    for name in (
        *"""
        abs add_overflow assume assume_aligned astype choose_expr constant_p convertvector expect
        expect_with_probability labs memcpy memmove memset mul_overflow nontemporal_load
        nontemporal_store offsetof prefetch shufflevector sub_overflow types_compatible_p
        unpredictable unreachable
        """.split(),
        *[stem + suffix for stem in ("inf", "huge_val", "nan") for suffix in ("", "f", "f16")],
        *[stem + suffix for stem in BIT_COUNTS for suffix in ("", "l", "ll")],
        *[
            f"{stem}{bits}"
            for stem in ("bswap", "bitreverse", "rotateleft", "rotateright")
            for bits in (8, 16, 32, 64)
        ],
    )
) - {"__builtin_bswap8"}
