"""numba's compiler without the work that it does in vain.

Left alone, it optimises each step and makes machine code of it, and then again within each of its callers.
Here a step is only translated, and the kernel is optimised once, as a whole.

`pipeline_class` is numba's own way in, but what is overridden here is private. This is why numba is pinned
to one minor version, and what tests/test_compiled.py guards.
"""

# mypy: allow-subclassing-any

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager

# The passes left out are for closures, `with`, `raise`, branches on a type, and arithmetic on whole arrays.
_STEP_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class KernelCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    # CPython keeps its frames in blocks of 16 kB, and maps and unmaps one whenever a call crosses the end of
    # the last. That took a fifth of the time. One huge frame brings a block with room for all below it.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**16)


class StepCompiler(Compiler):
    def define_pipelines(self) -> list[PassManager]:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        passes = _Unobserved("step")
        for one in _STEP_PASSES:
            passes.add_pass(one)
        passes.finalize()
        return [passes]


class _Unobserved(PassManager):
    """For its events, numba would spell out every field of every record before each pass."""

    def _runPass(self, _index: int, one: Any, state: Any) -> None:
        one.run_pass(state)


class _StepLibrary(JITCodeLibrary):
    """Holds a step's LLVM code as it was written, and the libraries of the steps that it calls."""

    # There is no machine code to hand Python objects to.
    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        """Link every step that is reached. Callers come first, since LLVM drops what nothing calls yet."""
        ordered: list[JITCodeLibrary] = []

        def visit(caller: JITCodeLibrary) -> None:
            for callee in caller._linking_libraries:
                if callee not in ordered:
                    visit(callee)
                    ordered.append(callee)

        visit(self)
        self._linking_libraries = ordered[::-1]
        super().finalize()
