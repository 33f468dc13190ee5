"""`Kernel`: what a user calls to run one on the CPU."""

from __future__ import annotations

import inspect
import keyword
import signal
from struct import pack
from typing import Any, NoReturn

from lanewise.diagnostics import KernelError, LaunchError
from lanewise.driver.unit import Unit
from lanewise.ir.types import GLOBAL
from lanewise.runtime import geometry, threads
from lanewise.runtime.arguments import Call, Signature
from lanewise.runtime.faults import Rival, kernel_error
from lanewise.runtime.geometry import Geometry, Sizes
from lanewise.runtime.variants import Variant
from lanewise.simd import abi
from lanewise.targets.ctype import Handle, Parameter

_MOST_REMEMBERED = 256


def _frozen(key: tuple[Any, ...]) -> tuple[Any, ...]:
    """A launch's key with sizes that cannot change, as lists and arrays can."""
    return *map(geometry.whole_numbers, key[:3], geometry.NAMES), *key[3:]


class Kernel:
    """Call it with the global size, the local size or None, and then the kernel's arguments.

    The launch works on the caller's arrays, without the GIL, and has ended when the call returns.
    """

    def __init__(self, unit: Unit, name: str) -> None:
        def declaration() -> tuple[list[Parameter], Sizes | None]:
            function = unit.module.function(name)
            parameters = [attrs["parameter"] for attrs in function.arg_attrs]
            return parameters, function.attrs.get("reqd_work_group_size")

        self.unit = unit
        self.name = name
        self.parameters, self._required = unit.cached(("kernel", name), declaration, native=False)
        self._signature = Signature(self.parameters)
        self._variants: list[Variant] = []
        self._launches: dict[tuple[Any, ...], tuple[Variant, Geometry]] = {}

    def __call__(
        self, global_size: Any, local_size: Any, /, *args: Any, global_offset: Any = None
    ) -> None:
        signature, call = self._signature, Call()
        if len(args) != len(self.parameters):
            raise self._wrong_count(global_size, args)
        for convert, value in zip(signature.converters, args):  # noqa: B905 (`strict` is slow)
            convert(value, call)
        key = (
            global_size,
            local_size,
            global_offset,
            call.local_bytes,
            call.constants,
            call.traits(),
        )
        try:
            known = self._launches.get(key)
        except TypeError:  # a size is a list or an array
            known = self._launches.get(key := _frozen(key))
        variant, layout = known or self._prepare(_frozen(key), args)
        for number, name, array in call.held:
            if number in variant.entry.written and not array.flags.writeable:
                raise LaunchError(f"the kernel may write to '{name}', but the array is read-only")
        block = layout.header + signature.pack(*call.numbers)
        if variant.printf_formats or variant.is_watched:
            self._run_with_extras(block, variant, layout)
        elif stop := threads.run(block, layout):
            self._fail(stop, variant, layout, None)

    def _wrong_count(self, global_size: Any, args: tuple[Any, ...]) -> LaunchError:
        message = f"{self!r} takes {len(self.parameters)} arguments, not {len(args)}"
        if type(global_size).__name__ == "CommandQueue":
            return LaunchError(f"{message}; leave out the queue")
        return LaunchError(f"{message}, after the global size and the local size or None")

    def _prepare(self, key: tuple[Any, ...], args: tuple[Any, ...]) -> tuple[Variant, Geometry]:
        *sizes, local_bytes, constants, (small, disjoint) = key
        launch = geometry.checked_range(sizes[0], sizes[1], sizes[2], self._required)
        if self.unit.options.uniform_work_groups and not launch.is_uniform:
            message = f"the local size {launch.local_size} does not divide {launch.global_size}"
            raise LaunchError(f"{message}, as -cl-uniform-work-group-size requires")
        shape = launch.shape(abi.Shape(None, None, constants, small, disjoint))
        variant = next((known for known in self._variants if known.serves(shape)), None)
        if variant is None:
            variant = Variant(self.unit, self.name, shape)
            self._check_images(args, variant)
            self._variants.append(variant)
        cores = 1 if variant.is_watched else threads.thread_count()
        layout = geometry.lay_out(launch, variant.entry, variant.address, local_bytes, cores)
        if len(self._launches) >= _MOST_REMEMBERED:
            self._launches.clear()
        self._launches[key] = variant, layout
        return variant, layout

    def _check_images(self, args: tuple[Any, ...], variant: Variant) -> None:
        for (name, type, *_), value in zip(self.parameters, args, strict=True):
            if isinstance(type, Handle) and name in variant.texels:
                from lanewise.runtime.images import image_arguments

                image_arguments(value, name, type, variant.texels[name])

    def _run_with_extras(self, block: bytes, variant: Variant, layout: Geometry) -> None:
        from lanewise.runtime import printf
        from lanewise.runtime.shadow import Shadow

        if variant.printf_formats:
            buffer = printf.new_buffer()
            extent = abi.extent(buffer.nbytes, GLOBAL, self._signature.count)
            block += pack("QQ", buffer.ctypes.data, extent)
        shadow = Shadow(variant.entry, layout.range, block) if variant.is_watched else None
        stop = threads.run(shadow.block if shadow else block, layout)
        if variant.printf_formats:
            printf.flush(buffer, variant.printf_formats)
        if stop:
            self._fail(stop, variant, layout, shadow.rival() if shadow else None)

    def _fail(
        self, stop: threads.Stop, variant: Variant, layout: Geometry, rival: Rival | None
    ) -> NoReturn:
        if stop.is_interrupted:
            signal.raise_signal(signal.SIGINT)  # for the handler that the launch stood in for
            raise KernelError(f"kernel '{self.name}' was interrupted", self.name)
        raise kernel_error(self.name, variant.entry, layout.range, stop.fault_records, rival)

    def explain(self) -> str:
        """The source, with remarks on how it is vectorized for the latest kind of launch."""
        from lanewise.driver.explain import ANY_LAUNCH, as_text, explain

        shape = self._variants[-1].shape if self._variants else ANY_LAUNCH
        return as_text(self.name, explain(self.unit, self.name, shape))

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter
        shown = [kind(name, kind.POSITIONAL_ONLY) for name in ("global_size", "local_size")]
        for parameter in self.parameters:
            name = parameter.name if parameter.name.isidentifier() else f"arg{len(shown) - 2}"
            while (
                keyword.iskeyword(name)
                or name == "global_offset"
                or name in [p.name for p in shown]
            ):
                name += "_"
            shown.append(kind(name, kind.POSITIONAL_ONLY, annotation=str(parameter.type)))
        return inspect.Signature([*shown, kind("global_offset", kind.KEYWORD_ONLY, default=None)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.unit, self.name)

    def __repr__(self) -> str:
        declared = [f"{p.type} {p.name}".replace("* ", "*") for p in self.parameters]
        return f"kernel void {self.name}({', '.join(declared)})"
