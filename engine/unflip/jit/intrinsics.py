"""Single machine instructions that Numba does not expose."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from unflip.jit.compiling import intrinsic

INT32 = ir.IntType(32)
INT64 = ir.IntType(64)


def call_llvm(builder: Any, name: str, value: Any, *flags: Any) -> Any:
    """Emit `llvm.<name>` on an integer or a vector of integers."""
    kind = value.type
    suffix = f"v{kind.count}{kind.element}" if isinstance(kind, ir.VectorType) else str(kind)
    signature = ir.FunctionType(kind, [kind, *(flag.type for flag in flags)])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, [value, *flags])


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The number of set bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "ctpop", args[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "cttz", args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def highest_bit(typing: Any, word: Any) -> Any:
    """The position of the highest set bit of a word that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(INT64(63), call_llvm(builder, "ctlz", args[0], cgutils.true_bit))

    return types.int64(types.int64), generate


@intrinsic
def stack_words(typing: Any, count: Any) -> Any:
    """`count` (a literal) unsigned 64-bit words that live until the calling function returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = cgutils.alloca_once(builder, ir.ArrayType(INT64, count.literal_value))
        return builder.bitcast(block, INT64.as_pointer())

    return types.CPointer(types.uint64)(count), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for `array[index]` to be brought into the cache. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.int64), generate


@intrinsic
def call_address(typing: Any, address: Any, value: Any) -> Any:
    """Call the C function `int64 f(int64)` at this address, such as a ctypes callback."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.FunctionType(INT64, [INT64]).as_pointer()
        return builder.call(builder.inttoptr(args[0], pointer), [args[1]])

    return types.int64(types.int64, types.int64), generate
