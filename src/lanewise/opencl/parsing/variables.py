"""Where a declared variable lives: in SSA values, in private memory or in a global."""

from __future__ import annotations

from lanewise.ir.constants import UNDEF, Const, undef, zero
from lanewise.ir.core import Value
from lanewise.ir.module import Global
from lanewise.ir.types import CONSTANT, GLOBAL, LOCAL, PRIVATE, Space
from lanewise.opencl.parsing.attributes import alignment_in
from lanewise.opencl.parsing.folding import folding, integer_constant
from lanewise.opencl.parsing.initializers import as_constant, initialize, initializer
from lanewise.opencl.parsing.parser import Parser
from lanewise.opencl.parsing.specifiers import is_image
from lanewise.opencl.semantics.emitter import Rejected
from lanewise.opencl.semantics.operands import (
    Memory,
    Place,
    Register,
    RValue,
    Sampler,
    number,
    temporary,
)
from lanewise.opencl.semantics.scopes import Attributes
from lanewise.opencl.semantics.typerules import (
    Qualified,
    alignment_of,
    compatible,
    innermost,
    is_complete,
)
from lanewise.opencl.tokens import Token
from lanewise.targets.ctype import (
    CONST,
    EVENT,
    INT,
    SAMPLER,
    VOLATILE,
    Array,
    Atomic,
    CType,
    Record,
    in_memory,
)

_MEMORY_TYPES = Array, Record, Atomic


def variable(
    p: Parser, name: Token, declared: Qualified, words: set[str], found: Attributes
) -> None:
    """Declare a variable, and parse its initializer if it has one."""
    out, type = p.out, declared.type
    if words and (misplaced := words & {"kernel", "inline"}):
        out.fail(f"'{min(misplaced)}' can appear only on functions")
    if is_image(type):
        out.fail(f"type '{type}' can be used only for a function's parameter")
    has_length_later = isinstance(type, Array) and p.texts[p.at] == "="
    if not (is_complete(type) or has_length_later or "extern" in words):
        out.fail(f"variable has incomplete type '{type}'")
    if found or declared.alignment:
        natural = declared.alignment or alignment_of(type, out.layout)
        declared = declared._replace(alignment=max(natural, alignment_in(found)))
    is_static = not p.frame.name or "static" in words or "extern" in words
    if type is SAMPLER and (is_static or declared.space == CONSTANT):
        _sampler(p, name, declared)
    elif is_static or declared.space == CONSTANT:
        _static(p, name, declared, words)
    elif declared.space == LOCAL:
        _local(p, name, declared)
    elif declared.space in (None, PRIVATE):
        _automatic(p, name, declared)
    else:
        out.fail(f"a function's variable cannot be in the '{declared.space}' address space")


def private_place(p: Parser, name: str, declared: Qualified) -> Register | Memory:
    type, qualifiers = declared.type, declared.qualifiers
    if name in p.frame.in_memory or qualifiers & VOLATILE or isinstance(type, _MEMORY_TYPES):
        place = temporary(p.out, type, name, declared.alignment)
        place.qualifiers = qualifiers
        return place
    return Register(type, qualifiers, p.out.ssa.variable(type.ir))


def _automatic(p: Parser, name: Token, declared: Qualified) -> None:
    out, type = p.out, declared.type
    place = None
    if is_complete(type):
        place = private_place(p, name.text, declared)
        p.declare(name, place)
    if not p.accept("="):
        if isinstance(place, Register):
            place.write(out, undef(type.ir))
        return
    tree, type = initializer(p, type)
    out.loc = name
    if place is None:
        place = private_place(p, name.text, declared._replace(type=type))
        p.declare(name, place)
    if isinstance(place, Memory):
        initialize(out, place, tree)
    if isinstance(tree, RValue):
        if isinstance(place, Register):
            place.write(out, tree.value)
        _remember(place, tree.value)


def _remember(place: Place, value: Value) -> None:
    """Let a variable that cannot change serve in constant expressions."""
    is_fixed = place.qualifiers & CONST or (isinstance(place, Memory) and place.space == CONSTANT)
    if is_fixed and not place.qualifiers & VOLATILE and isinstance(value, Const):
        is_usable = value.type is place.type.ir and value.value is not UNDEF
        place.known = value if is_usable and not isinstance(place.type, Array) else None


def _sampler(p: Parser, name: Token, declared: Qualified) -> None:
    if not declared.qualifiers & CONST and declared.space != CONSTANT:
        p.out.fail("a sampler at program scope must be 'const' or 'constant'")
    if not p.accept("="):
        p.out.fail("a constant sampler must be initialized")
    p.declare(name, Sampler(number(INT, integer_constant(p)).value))


def _new_global(p: Parser, name: Token, declared: Qualified, space: Space, stem: str) -> Global:
    alignment = declared.alignment or alignment_of(declared.type, p.out.layout)
    return p.out.add_global(stem, name.text, in_memory(declared.type), space, alignment)


def _place(declared: Qualified, storage: Global) -> Memory:
    type, qualifiers = declared.type, declared.qualifiers
    return Memory(type, qualifiers, storage.address, storage.space, storage.alignment)


def _local(p: Parser, name: Token, declared: Qualified) -> None:
    out = p.out
    if not p.frame.is_kernel:
        out.fail("only a kernel can declare a variable in the 'local' address space")
    if p.scopes.level > 1:
        out.error("a 'local' variable must be declared in the outermost scope of a kernel")
    if p.texts[p.at] == "=":
        out.fail("a 'local' variable cannot have an initializer")
    if innermost(declared.type) is EVENT:
        out.fail("an 'event_t' must be in the 'private' address space")
    storage = _new_global(p, name, declared, LOCAL, f"{p.frame.name}.{name.text}")
    storage.initializer = undef(storage.value_type)
    p.declare(name, _place(declared, storage))


def _static_space(p: Parser, declared: Qualified) -> Space:
    has_globals = "__opencl_c_program_scope_global_variables" in p.out.features
    space = declared.space or GLOBAL
    if space != CONSTANT and not (space == GLOBAL and has_globals):
        what = "static or extern" if p.frame.name else "program scope"
        allowed = "'global' or 'constant'" if has_globals else "'constant'"
        p.out.fail(f"a {what} variable must reside in the {allowed} address space")
    if innermost(declared.type) is EVENT:
        p.out.fail("an 'event_t' must be in the 'private' address space")
    return space


def _static(p: Parser, name: Token, declared: Qualified, words: set[str]) -> None:
    """A variable that lasts as long as the program."""
    out, space = p.out, _static_space(p, declared)
    if p.frame.name and "extern" not in words:
        storage = _new_global(p, name, declared, space, f"{p.frame.name}.{name.text}")
        p.declare(name, place := _place(declared, storage))
    else:
        storage, declared = _linked(p, name, declared, space, "static" in words)
        p.scopes.bind(name.text, place := _place(declared, storage), name)
    if p.accept("="):
        if storage in p.initialized:
            p.redefinition(f"redefinition of '{name.text}'", name, storage.loc)
        content, place.type = _constant_initializer(p, declared.type)
        storage.initializer, storage.value_type = content, content.type
        p.initialized.add(storage)
        if name.text in p.variables and p.variables[name.text][0] is storage:
            p.variables[name.text] = storage, place.type
    elif "extern" not in words and not storage.initializer:
        if space == CONSTANT:
            out.error("a variable in the 'constant' address space must be initialized")
        storage.initializer = zero(storage.value_type)
    if storage.initializer and storage in p.initialized:
        _remember(place, storage.initializer)


def _linked(
    p: Parser, name: Token, declared: Qualified, space: Space, is_static: bool
) -> tuple[Global, Qualified]:
    """The global that all declarations of the name share, and their combined type."""
    text, type = name.text, declared.type
    if text in p.variables:
        storage, earlier = p.variables[text]
        if not compatible(earlier, type) or storage.space != space:
            message = f"redefinition of '{text}' with a different type: '{type}' vs '{earlier}'"
            p.redefinition(message, name, storage.loc)
            raise Rejected
        type = type if is_complete(type) else earlier
        storage.value_type = in_memory(type)
        alignment = declared.alignment or alignment_of(type, p.out.layout)
        storage.alignment = max(storage.alignment, alignment)
    else:
        if p.scopes.declared_here(text) or text in p.functions:
            p.redefinition(f"redefinition of '{text}'", name, p.scopes.declared_here(text))
        storage = _new_global(p, name, declared, space, text)
        storage.linkage = "internal" if is_static else "external"
    p.variables[text] = storage, type
    return storage, declared._replace(type=type)


def _constant_initializer(p: Parser, type: CType) -> tuple[Const, CType]:
    start = p.token
    if not (is_complete(type) or isinstance(type, Array)):
        p.out.fail(f"variable has incomplete type '{type}'")
    with folding(p.out) as folder:
        tree, type = initializer(p, type)
    content = as_constant(p.out, tree, type, folder)
    if content is None:
        p.out.fail("initializer element is not a compile-time constant", start)
    return content, type
