"""Calling a compiled function through its address, with arguments that were stored beforehand.

numba compiles a function again as a part of each caller, and passes every array as seven numbers.
For a large function with many arrays at the bottom of a deep stack of calls, that makes compiling
four times slower. A callback is compiled once, and its callers pass one array of integers.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def address_of(function: Any) -> Callable[[], int]:
    """A function that gives the address of a `compiled` function of two integers."""

    @cache
    def address() -> int:
        signature = types.int64, types.int64
        function.compile(signature)
        return types.CompileResultWAP(function.overloads[signature]).__wrapper_address__()

    return address


def _call(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call the function of two integers at this address, which returns a third."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_WORD, [_WORD, _WORD]).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], kind), arguments[1:])

    return types.int64(types.int64, types.int64, types.int64), generate


call: Any = intrinsic(_call)


def storage_for(example: tuple) -> tuple[Any, Any]:
    """`store(address, values)` and `load(address)`, for compiled code and tuples like this one.

    An array takes up to nine words and a number one. Only its address is stored, so the caller
    must keep it alive, and the code that loads it must not count references.
    """
    kind = numba.typeof(example)

    def pointer(context: Any, builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, context.get_value_type(kind).as_pointer())

    def store(_: Any, address: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            builder.store(arguments[1], pointer(context, builder, arguments[0]), align=8)

        return types.void(types.int64, kind), generate

    def load(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(pointer(context, builder, arguments[0]), align=8)

        return kind(types.int64), generate

    return intrinsic(store), intrinsic(load)
