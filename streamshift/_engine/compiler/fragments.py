"""Code that is only ever linked into its callers.

Numba would optimize each function and make machine code of it, and then do both again within each
caller. A fragment stays as it was lowered, so LLVM works once, on the outermost function.
"""

from __future__ import annotations

import types
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler
from numba.core.environment import Environment

from streamshift._engine.compiler.cache import DiskCache
from streamshift._engine.compiler.pipeline import Compiler

_LOCAL = llvm.Linkage.internal, llvm.Linkage.private


class Fragment(codegen.JITCodeLibrary):
    _shared_module: Any
    codegen = types.SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        """Only put the variables into registers, which leaves far less to be copied and linked."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def finalize(self) -> None:
        """Leave the linking of its callees until it is itself wanted, so each is copied once."""
        self._finalize_dynamic_globals()
        for library in self._linking_libraries:
            self._reload_init.update(library._reload_init)
            self._dynamic_globals += library._dynamic_globals
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Give its code with that of all its callees. What is not called will be dropped."""
        if self._shared_module is None:
            whole = self._own_module()
            for library in self._callees({}):
                is_part = isinstance(library, Fragment)
                module = library._own_module() if is_part else library._get_module_for_linking()
                whole.link_in(module, preserve=not is_part)
            for function in whole.functions:
                if not function.is_declaration and function.linkage not in _LOCAL:
                    function.linkage = "linkonce_odr"
            self._shared_module = whole
        return self._shared_module

    def _own_module(self) -> Any:
        module = self._final_module.clone()
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "weak_odr"
        return module

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        for library in self._linking_libraries:
            if library not in found:
                found[library] = None
                if isinstance(library, Fragment):
                    library._callees(found)
        return found

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class FragmentCompiler(Compiler):
    library = Fragment


class FragmentCache(DiskCache):
    """Keeps a fragment as LLVM's bitcode."""

    def reduce(self, result: Any) -> tuple[Any, ...]:
        module, descriptor = result.library._get_module_for_linking().clone(), result.fndesc
        # Numba tells namesakes apart by a counter, which in another process would mix them up.
        # Internal is not enough: the loader would take such a function for its weak namesake.
        for function in module.functions:
            if not function.is_declaration and function.name != descriptor.llvm_func_name:
                function.linkage = "private"
        module.get_function(descriptor.llvm_func_name).linkage = "external"
        descriptor.typemap = descriptor.calltypes = None
        return module.as_bitcode(), descriptor, result.signature, result.reload_init

    def rebuild(self, context: Any, *parts: Any) -> Any:
        bitcode, descriptor, signature, reload_init = parts
        library = Fragment(context.codegen(), descriptor.qualname)
        library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
        library._reload_init.update(reload_init)
        for initialize in reload_init:
            initialize()
        environment = Environment.from_fndesc(descriptor)
        return compiler.compile_result(
            typing_context=context.typing_context,
            target_context=context,
            entry_point=context.get_executable(library, descriptor, environment),
            signature=signature,
            objectmode=False,
            fndesc=descriptor,
            library=library,
            environment=environment,
            reload_init=reload_init,
        )
