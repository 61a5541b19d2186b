"""Lowers the commonest statements of a kernel to a fraction of the LLVM code that Numba would.

Python builds and prints each instruction, and that is the greatest part of the time to compile.
The code also tells LLVM which arrays cannot overlap, and not to unroll loops.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir, ir_utils, lowering
from numba.core.analysis import compute_cfg_from_blocks

from streamshift._engine.compiler import lanes
from streamshift._engine.compiler.inference import call_type

_WORD, _ONE = llvm.IntType(64), llvm.IntType(32)(1)
_INDEXING = "getitem", "static_getitem"
_ITEMS, _ITEM_SIZE, _DATA, _SHAPE, _STRIDES = range(2, 7)  # the fields of an array


class Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        if not self.flags.forceinline:  # LLVM would optimize a kernel again in each of its callers
            self.function.attributes.add("noinline")

    def lower_inst(self, statement: Any) -> None:
        is_static = isinstance(statement, ir.StaticSetItem)
        if is_static and self._is_plain(statement.target, statement.index_var):
            signature = self.fndesc.calltypes[statement]
            self.lower_setitem(statement.target, statement.index_var, statement.value, signature)
        else:
            super().lower_inst(statement)
        if isinstance(statement, ir.Jump | ir.Branch) and self._closes_loop(statement):
            self.builder.block.terminator.set_metadata("llvm.loop", _Loop(self.module))

    def _closes_loop(self, statement: Any) -> bool:
        bodies = (self._loops.get(target, ()) for target in statement.get_targets())
        return any(self.blocks[label] is self._block for body in bodies for label in body)

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        self._block = block

    @functools.cached_property
    def _loops(self) -> dict[int, set[int]]:
        loops = compute_cfg_from_blocks(self.blocks).loops()
        return {header: loop.body for header, loop in loops.items()}

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op in _INDEXING:
            index = expression.index if expression.op == "getitem" else expression.index_var
            if self._is_plain(expression.value, index):
                return self._item(result, expression.value, index)
        return super().lower_expr(result, expression)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        kind, given = self.typeof(array.name), self.typeof(value.name)
        is_number = isinstance(given, types.Integer | types.Float | types.Boolean)
        if not (is_number and self._is_plain(array, index) and self._rank(index) == kind.ndim):
            return super().lower_setitem(array, index, value, signature)
        number = self.context.cast(self.builder, self.loadvar(value.name), given, signature.args[2])
        number = self.context.cast(self.builder, number, signature.args[2], kind.dtype)
        address, _ = self._address(self.loadvar(array.name), kind, index)
        self._tag(self.builder.store(number, address), array)

    def lower_call(self, result: Any, expression: Any) -> Any:
        value = super().lower_call(result, expression)
        if getattr(self.typeof(expression.func.name), "typing_key", 0) in (lanes.load, lanes.store):
            accesses = llvm.LoadInstr, llvm.StoreInstr
            last = next(i for i in self.builder.block.instructions[::-1] if isinstance(i, accesses))
            self._tag(last, expression.args[0])
        return value

    def _tag(self, access: Any, array: Any) -> Any:
        """Tell LLVM which field of a state is read or written. No two share their memory."""
        if field := self._field_of(array):
            node = self.module.add_metadata
            name = node([field, node(["fields of states"]), _WORD(0)])
            access.set_metadata("tbaa", node([name, name, _WORD(0)]))
        return access

    def _field_of(self, array: Any) -> str | None:
        """Name the field that an array is, or is a part of, if that is certain."""
        source = ir_utils.guard(ir_utils.get_definition, self.func_ir, array)
        if not isinstance(source, ir.Expr) or source.op not in ("getattr", *_INDEXING):
            return None
        owner = self.typeof(source.value.name)
        if source.op != "getattr":
            return self._field_of(source.value) if isinstance(owner, types.Array) else None
        is_state = hasattr(owner, "words")
        return f"{owner.instance_class.__name__}.{source.attr}" if is_state else None

    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        if function in (operator.pow, operator.ipow):  # only a power has a use for a constant
            return super().lower_binop(result, expression, function)
        signature, context = self.fndesc.calltypes[expression], self.context
        values = [
            context.cast(self.builder, self.loadvar(each.name), self.typeof(each.name), kind)
            for each, kind in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        emit = context.get_function(*call_type(context.typing_context, function, signature.args))
        return context.cast(self.builder, emit(self.builder, values), signature.return_type, result)

    def incref(self, kind: Any, value: Any) -> None:
        if self._counts(kind):
            super().incref(kind, value)

    def decref(self, kind: Any, value: Any) -> None:
        if self._counts(kind):
            super().decref(kind, value)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        kind = self.typeof(name)
        if self._counts(kind) or name in self._singly_assigned_vars:
            return super().storevar(value, name, argidx)
        self._alloca_var(name, kind)
        self.builder.store(value, self.getvar(name))

    def delvar(self, name: str) -> None:
        if self._counts(self.typeof(name)):
            super().delvar(name)

    def _counts(self, kind: Any) -> bool:
        """Tell whether references to a type are counted here."""
        return self.context.enable_nrt and _has_count(self.context.data_model_manager, kind)

    def _is_plain(self, array: Any, index: Any) -> bool:
        """Tell whether an aligned array of numbers is indexed by integers."""
        kind = self.typeof(array.name)
        if index is None or type(kind) is not types.Array or not kind.aligned:
            return False
        parts = self._parts(index)
        is_numeric = isinstance(kind.dtype, types.Integer | types.Float)
        return is_numeric and bool(parts) and all(isinstance(p, types.Integer) for p in parts)

    def _parts(self, index: Any) -> Sequence[Any]:
        kind = self.typeof(index.name)
        return kind.types if isinstance(kind, types.BaseTuple) else [kind]

    def _rank(self, index: Any) -> int:
        return len(self._parts(index))

    def _item(self, result: Any, array: Any, index: Any) -> Any:
        """Give a number, or a view of the later axes."""
        builder, kind, whole = self.builder, self.typeof(array.name), self.loadvar(array.name)
        address, shape = self._address(whole, kind, index)
        if not shape:
            number = self._tag(builder.load(address), array)
            return self.context.cast(builder, number, kind.dtype, result)
        later = range(kind.ndim - len(shape), kind.ndim)
        strides = [builder.extract_value(whole, [_STRIDES, axis]) for axis in later]
        owners = [builder.extract_value(whole, field) for field in range(_ITEMS)]
        size = builder.extract_value(whole, _ITEM_SIZE)
        view = make_array(builder, owners, size, address, shape, strides)
        own = kind.copy(ndim=len(shape), layout="C" if kind.layout == "C" else "A")
        self.incref(own, view)
        return self.context.cast(builder, view, own, result)

    def _address(self, array: Any, kind: Any, index: Any) -> tuple[Any, list[Any]]:
        """Give the address of an item, and the lengths of the axes that the index leaves."""
        builder, parts, values = self.builder, self._parts(index), [self.loadvar(index.name)]
        if isinstance(self.typeof(index.name), types.BaseTuple):
            values = cgutils.unpack_tuple(builder, values[0], len(parts))
        shape = [builder.extract_value(array, [_SHAPE, axis]) for axis in range(kind.ndim)]
        places = []
        for axis, (part, value) in enumerate(zip(parts, values, strict=True)):
            if value.type != _WORD:
                value = (builder.sext if part.signed else builder.zext)(value, _WORD)
            if part.signed and getattr(part, "literal_value", -1) < 0:
                is_negative = builder.icmp_signed("<", value, _WORD(0))
                value = builder.select(is_negative, builder.add(value, shape[axis]), value)
            if self.context.enable_boundscheck:
                cgutils.do_boundscheck(self.context, builder, value, shape[axis], axis)
            places.append(value)
        data, left = builder.extract_value(array, _DATA), shape[len(places) :]
        if kind.layout != "C":
            strides = (builder.extract_value(array, [_STRIDES, i]) for i in range(len(places)))
            offset = functools.reduce(builder.add, map(builder.mul, strides, places))
            return cgutils.pointer_add(builder, data, offset), left
        offset = places[0]
        for length, place in zip(shape[1:], places[1:], strict=False):
            offset = builder.add(builder.mul(offset, length), place)
        return builder.gep(data, [functools.reduce(builder.mul, left, offset)]), left


class _Loop(llvm.MDValue):
    """Keeps a loop from being unrolled. Ours are short, so that would only cost time to compile."""

    def __init__(self, module: Any) -> None:
        hints = ["llvm.loop.unroll.runtime.disable"], ["llvm.loop.interleave.count", _ONE]
        super().__init__(module, list(map(module.add_metadata, hints)), str(len(module.metadata)))

    def descr(self, text: list[str]) -> None:
        """LLVM wants such a node to be distinct, and to name itself first."""
        references = (each.get_reference() for each in (self, *self.operands))
        text += "distinct !{ ", ", ".join(references), " }\n"


def make_array(
    builder: Any, owners: list[Any], size: Any, data: Any, shape: list[Any], strides: list[Any]
) -> Any:
    """Make an array's value from its fields. The owners are its `meminfo` and its parent."""
    axes = (cgutils.pack_array(builder, each, _WORD) for each in (shape, strides))
    fields = [*owners, functools.reduce(builder.mul, shape or [_WORD(1)]), size, data, *axes]
    return cgutils.make_anonymous_struct(builder, fields)


@functools.cache
def _has_count(models: Any, kind: Any) -> bool:
    return models[kind].contains_nrt_meminfo()
