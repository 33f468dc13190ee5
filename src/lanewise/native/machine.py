"""Turns LLVM text into object code or assembly for one processor."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from threading import RLock

from llvmlite import binding

LLVM_VERSION = ".".join(map(str, binding.llvm_version_info))

# A child must not inherit LLVM in the middle of another thread's work.
LOCK = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )

binding.initialize_all_targets()
binding.initialize_all_asmprinters()


@cache
def host() -> tuple[str, str, str]:
    """This machine's triple, processor and features."""
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


class Machine:
    """LLVM aborts on a processor that it does not know, so callers check `cpu` first."""

    def __init__(self, triple: str, cpu: str, features: str = "", effort: int = 2) -> None:
        self.triple = triple
        self.features = features
        with LOCK:
            self._machine = binding.Target.from_triple(triple).create_target_machine(
                cpu, features, effort, reloc="pic", codemodel="small"
            )
            self.data_layout = str(self._machine.target_data)

    def compile(
        self, text: str, assembly: bool = False, level: int = 0, passes: Sequence[str] = ()
    ) -> bytes:
        """Generate code, after LLVM's pipeline for an -O `level` or else the named passes."""
        # Types and constants live as long as their context, so each module gets its own.
        with (
            LOCK,
            binding.create_context() as context,
            binding.parse_assembly(text, context) as module,
        ):
            module.verify()
            if level or passes:
                self._optimize(module, level, passes)
            if assembly:
                return str(self._machine.emit_assembly(module)).encode()
            return bytes(self._machine.emit_object(module))

    def _optimize(self, module: binding.ModuleRef, level: int, passes: Sequence[str]) -> None:
        tuning = binding.create_pipeline_tuning_options(level)
        tuning.loop_vectorization = tuning.slp_vectorization = level >= 2
        with tuning, binding.create_pass_builder(self._machine, tuning) as builder:
            manager = builder.getModulePassManager() if level else binding.ModulePassManager()
            with manager:
                for name in passes:
                    getattr(manager, f"add_{name}_pass")()
                manager.run(module, builder)
