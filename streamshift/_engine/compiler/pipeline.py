"""The passes that a kernel needs, which are about half of Numba's own."""

from __future__ import annotations

import gc
import inspect
from typing import Any

from numba.core import codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from streamshift._engine.compiler.inference import Remembering
from streamshift._engine.compiler.lowering import Lower


@register_pass(mutates_CFG=False, analysis_only=False)
class _Inference(typed_passes.NopythonTypeInference):
    _name = "streamshift_inference"

    def run_pass(self, state: Any) -> bool:
        context = state.typingctx
        state.typingctx = Remembering(context)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "streamshift_lowering"
    lowering_class = Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.ReconstructSSA,
    _Inference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class Library(codegen.JITCodeLibrary):
    """Optimizes once. Numba would do so three times, to prune reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class Compiler(compiler.Compiler):
    library = Library

    def define_pipelines(self) -> list[Any]:
        function = self.state.func_id
        has_closure = any(map(inspect.iscode, function.code.co_consts))
        if has_closure or function.modname.partition(".")[0] != "streamshift":
            return super().define_pipelines()  # others may write whatever Numba takes
        manager = PassManager("streamshift")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Numba makes millions of objects that all live on, and slow each collection
        try:
            return super().compile_extra(function)
        finally:
            gc.collect(0)  # its garbage is quickest to collect while the processor still caches it
            if was_collecting:
                gc.enable()
