"""Turns bitcode into object code for this processor."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator

import llvmlite
import llvmlite.binding as llvm

from livecxx.executor import messages as m
from livecxx.executor.cache import ObjectCache

# Raise this when the same bitcode should give other code, so that no cache answers with the old.
_PIPELINE_VERSION = 2
_WORTH_CACHING = 0.02  # seconds
# As a level: 0, but with variables in registers. That makes code several times faster, and costs
# nothing, since less of it is inlined and emitted.
_BASELINE = -1
_STDERR = 2  # a file in memory, where LLVM writes its remarks
_OPTIONS = (
    # Every cell is compiled with -fopenmp, and this pass, which is for devices, then takes time
    # that grows with the square of the number of functions: minutes for one of Eigen's solvers.
    "-openmp-opt-disable",
    # Line tables describe no variables, so tracking them is wasted.
    "-experimental-debug-variable-locations=false",
)
_SAMPLE = """define void @sample(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [%start, %entry], [%next, %loop]
  %old = load i32, ptr %at
  %new = mul i32 %old, 3
  store i32 %new, ptr %at
  %next = getelementptr i32, ptr %at, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}"""


class Optimiser:
    def __init__(self, cache_folder: str | None) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.initialize_native_asmparser()
        for option in _OPTIONS:
            llvm.set_option("livecxx", option)
        self._processor = llvm.get_host_cpu_name()
        self._features = llvm.get_host_cpu_features().flatten()
        self._machine = functools.cache(self._make_machine)
        versions = (_PIPELINE_VERSION, llvmlite.__version__, llvm.llvm_version_info)
        self._cache = ObjectCache(cache_folder, repr((versions, self._processor, self._features)))

    def handle(self, request: object) -> m.Output | m.Refused:
        try:
            match request:
                case m.Compile(bitcode, level, is_urgent=True):
                    optimised = self._cache.get(self._cache.key(bitcode, level))
                    return m.Output(optimised or self._compile(bitcode, _BASELINE))
                case m.Compile(bitcode, level):
                    return m.Output(self._compile(bitcode, level))
                case m.EmitListing(bitcode, level, assembly):
                    return m.Output(self._list(bitcode, level, assembly).encode())
                case m.EmitRemarks():
                    return m.Output(self._remarks(request))
        except (RuntimeError, ValueError) as error:
            return m.Refused(str(error))
        return m.Refused(f"{type(request).__name__} is no request to an optimiser")

    def warm_up(self, level: int) -> None:
        """Compile a sample, so that LLVM has made its tables before a cell waits for them."""
        with llvm.parse_assembly(_SAMPLE) as sample:
            sample.triple = self._machine(level).triple
            sample.data_layout = str(self._machine(level).target_data)
            with self._optimised(sample.as_bitcode(), level) as module:
                self._machine(level).emit_object(module)

    def _compile(self, bitcode: bytes, level: int) -> bytes:
        key = self._cache.key(bitcode, level)
        if (code := self._cache.get(key)) is None:
            start = time.process_time()
            with self._optimised(bitcode, level) as module:
                code = self._machine(max(level, 0)).emit_object(module)
            if time.process_time() - start > _WORTH_CACHING:
                self._cache.put(key, code)
        return code

    def _list(self, bitcode: bytes, level: int, assembly: bool) -> str:
        with self._optimised(bitcode, level) as module:
            return str(self._machine(level).emit_assembly(module) if assembly else module)

    def _remarks(self, request: m.EmitRemarks) -> bytes:
        """LLVM has no way to unset these options, so the kernel ends this process afterwards."""
        for kind, passes in request.patterns:
            llvm.set_option("livecxx", f"-{kind.replace('pass', 'pass-remarks')}={passes}")
        start = os.lseek(_STDERR, 0, os.SEEK_END)
        with self._optimised(request.bitcode, request.level) as module:
            self._machine(request.level).emit_object(module)
        return os.pread(_STDERR, os.lseek(_STDERR, 0, os.SEEK_END) - start, start)

    @contextlib.contextmanager
    def _optimised(self, bitcode: bytes, level: int) -> Iterator[llvm.ModuleRef]:
        is_baseline, level = level == _BASELINE, max(level, 0)
        # A context never frees its types and constants, so each module has its own.
        with llvm.create_context() as context, llvm.parse_bitcode(bitcode, context) as module:
            tuning = llvm.create_pipeline_tuning_options(speed_level=level)
            # Clang turns these on from -O2; LLVM's own defaults differ.
            tuning.loop_vectorization = tuning.slp_vectorization = level > 1
            tuning.loop_unrolling = tuning.loop_interleaving = level > 1
            with (
                tuning,
                llvm.create_pass_builder(self._machine(level), tuning) as builder,
                builder.getModulePassManager() as passes,
            ):
                if is_baseline:
                    with llvm.create_new_module_pass_manager() as first:
                        first.add_sroa_pass()
                        first.run(module, builder)
                passes.run(module, builder)
            yield module

    def _make_machine(self, level: int) -> llvm.TargetMachine:
        return llvm.Target.from_default_triple().create_target_machine(
            self._processor, self._features, opt=level, reloc="pic", codemodel="small"
        )
