"""Machine operations and CPython calls that Numba does not offer. Nothing here checks anything."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, overload, register_model, unbox

_WORD = ir.IntType(64)


def lowest_bit(word: int) -> int:
    """Give the position of the lowest set bit of a word that is not zero."""
    word = int(word)
    return (word & -word).bit_length() - 1


@intrinsic
def _trailing_zeros(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


overload(lowest_bit, strict=False, jit_options={"forceinline": True})(
    lambda word: lambda word: _trailing_zeros(word)
)


ENTRY = types.boolean(types.int64, types.int64, types.float64, types.float64)


@intrinsic
def call_entry(typing: Any, entry: Any, stack: Any, steps: Any, y: Any, w: Any) -> Any:
    """Call the C function of signature `ENTRY` that lies at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(1), [arg.type for arg in args[1:]])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.boolean(types.int64, *ENTRY.args), generate


class _Borrowed(types.Type):
    """Any Python object, handed to compiled code as it is."""


BORROWED = _Borrowed("borrowed")
register_model(_Borrowed)(models.OpaqueModel)
unbox(_Borrowed)(lambda kind, value, context: NativeValue(value))


@intrinsic
def address_of(typing: Any, value: Any) -> Any:
    """Give what `id` gives in Python."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], _WORD)

    return types.int64(BORROWED), generate


def _field(offset: int, kind: Any) -> Any:
    """Declare a function that reads one field of the object at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.add(args[0], _WORD(offset))
        return builder.load(builder.inttoptr(address, context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda typing, address: (kind(types.int64), generate))


# An object's header ends with its type, and a float's value follows its header.
type_of = _field(object.__basicsize__ - 8, types.int64)
float_value = _field(object.__basicsize__, types.float64)


def _python_call(name: str, result: Any) -> Any:
    """Declare a function of CPython's stable ABI. Addresses stand for its pointers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            builder.inttoptr(value, cgutils.voidptr_t) if value.type == _WORD else value
            for value in cgutils.unpack_tuple(builder, args[0])
        ]
        returned = ir.VoidType() if result is types.void else context.get_value_type(result)
        kind = ir.FunctionType(returned, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        answer = builder.call(builder.bitcast(function, kind.as_pointer()), values)
        return None if result is types.void else answer

    @intrinsic
    def call(typing: Any, *addresses: Any) -> Any:
        return result(types.StarArgTuple.from_types(addresses)), generate

    return call


dict_next = _python_call("PyDict_Next", types.int32)
dict_get = _python_call("PyDict_GetItem", types.int64)
dict_set = _python_call("PyDict_SetItem", types.int32)
new_float = _python_call("PyFloat_FromDouble", types.int64)
as_float = _python_call("PyFloat_AsDouble", types.float64)
as_index = _python_call("PyLong_AsSsize_t", types.int64)
int_as_float = _python_call("PyLong_AsDouble", types.float64)
error_occurred = _python_call("PyErr_Occurred", types.int64)
clear_error = _python_call("PyErr_Clear", types.void)
retain = _python_call("Py_IncRef", types.void)
release = _python_call("Py_DecRef", types.void)
