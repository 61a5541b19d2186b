"""Machine operations and CPython calls that Numba does not offer. Nothing here checks anything."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numba.np.arrayobj import populate_array

from streamshift._engine.compiler import sources

_WORD = ir.IntType(64)
_VECTOR = types.float64[::1]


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
sources.COMPILED.add(lowest_bit)


ENTRY = types.boolean(*[types.int64] * 5, types.float64, types.float64)
"""A layer's C function: its handle, the row, the outputs and their number, steps, y and w."""


@intrinsic
def call_entry(
    typing: Any, entry: Any, handle: Any, row: Any, out: Any, steps: Any, y: Any, w: Any
) -> Any:
    """Call the C function of signature `ENTRY` that lies at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entry, handle, row, out, *rest = args
        out = context.make_array(_VECTOR)(context, builder, out)
        addresses = (builder.ptrtoint(pointer, _WORD) for pointer in (row, out.data))
        values = [handle, *addresses, out.nitems, *rest]
        kind = ir.FunctionType(ir.IntType(1), [value.type for value in values])
        return builder.call(builder.inttoptr(entry, kind.as_pointer()), values)

    word, number = types.int64, types.float64
    return types.boolean(word, word, row, _VECTOR, word, number, number), generate


@intrinsic
def call_int(typing: Any, address: Any, value: Any) -> Any:
    """Call the C function from int to int that lies at an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[1].type, [args[1].type])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.int32(types.int64, types.int32), generate


def symbol(name: str) -> Any:
    """Declare a function that gives a symbol's address. Unlike a constant, that can be cached."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        known = builder.module.globals.get(name)
        return builder.ptrtoint(known or ir.GlobalVariable(builder.module, _WORD, name), _WORD)

    return intrinsic(lambda typing: (types.int64(), generate))


@intrinsic
def set_word(typing: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], _WORD.as_pointer()))

    return types.void(types.int64, types.int64), generate


@intrinsic
def vector_at(typing: Any, address: Any, length: Any) -> Any:
    """Give the floats at an address as an array. `numba.carray` would count references."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(_VECTOR)(context, builder)
        data = builder.inttoptr(args[0], array.data.type)
        populate_array(array, data, [args[1]], [_WORD(8)], _WORD(8), meminfo=None)
        return array._getvalue()

    return _VECTOR(types.int64, types.int64), generate


@intrinsic
def copy_bytes(typing: Any, destination: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, *pointers, args[2], 1)

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start to bring a line of memory into the second cache. Any address will do."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = [builder.inttoptr(args[0], cgutils.voidptr_t), *map(ir.IntType(32), (0, 2, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, values)

    return types.void(types.int64), generate


def _field(offset: int, kind: Any) -> Any:
    """Declare a function that reads one value at an offset from an address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.add(args[0], _WORD(offset))
        return builder.load(builder.inttoptr(address, context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda typing, address: (kind(types.int64), generate))


word_at = _field(0, types.int64)
# An object's header ends with its type, and a float's value follows its header.
type_of = _field(object.__basicsize__ - 8, types.int64)
float_value = _field(object.__basicsize__, types.float64)


def _python_call(name: str, result: Any) -> Any:
    """Declare a function of CPython. Addresses stand for its pointers."""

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
dict_size = _python_call("PyDict_Size", types.int64)
parse_float = _python_call("PyFloat_FromString", types.int64)
text_length = _python_call("PyUnicode_GetLength", types.int64)
text_bytes = _python_call("PyUnicode_AsUTF8AndSize", types.int64)
list_size = _python_call("PyList_Size", types.int64)
list_item = _python_call("PyList_GetItem", types.int64)
tuple_item = _python_call("PyTuple_GetItem", types.int64)
get_attribute = _python_call("PyObject_GetAttr", types.int64)
is_true = _python_call("PyObject_IsTrue", types.int32)
call = _python_call("PyObject_Vectorcall", types.int64)
call_method = _python_call("PyObject_VectorcallMethod", types.int64)
new_dict = _python_call("PyDict_New", types.int64)
new_int = _python_call("PyLong_FromSsize_t", types.int64)
new_bool = _python_call("PyBool_FromLong", types.int64)
new_tuple = _python_call("PyTuple_New", types.int64)
tuple_set = _python_call("PyTuple_SetItem", types.int32)
new_float = _python_call("PyFloat_FromDouble", types.int64)
as_float = _python_call("PyFloat_AsDouble", types.float64)
as_index = _python_call("PyLong_AsSsize_t", types.int64)
int_as_float = _python_call("PyLong_AsDouble", types.float64)
error_occurred = _python_call("PyErr_Occurred", types.int64)
clear_error = _python_call("PyErr_Clear", types.void)
retain = _python_call("Py_IncRef", types.void)
release = _python_call("Py_DecRef", types.void)
take_gil = _python_call("PyGILState_Ensure", types.int32)
give_gil = _python_call("PyGILState_Release", types.void)
