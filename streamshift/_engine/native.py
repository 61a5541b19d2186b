"""Machine operations that Numba does not offer."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.extending import intrinsic, overload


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
