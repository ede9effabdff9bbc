"""A tree in compiled code: one pointer, to its first leaf's entry in the table at the head of its block."""

from collections.abc import Iterable
from typing import Any

from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

from monitor.anomaly.stream.tree_block import ENTRY, Leaf


class TreeType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, branches: Iterable[tuple[str, int, Any]]) -> None:
        """Each branch has a name and the number of its first leaf, and is a leaf or a class of tree."""
        self.branches = tuple((own, first, _type_of(branch)) for own, first, branch in branches)
        super().__init__(name)

    @property
    def key(self) -> object:
        return self.name, self.branches

    def branch(self, name: str) -> tuple[int, Any]:
        return next(((first, kind) for own, first, kind in self.branches if own == name), (0, None))


def _type_of(branch: Any) -> types.Type:
    if isinstance(branch, Leaf):
        return types.Array(from_dtype(branch.dtype), branch.dimensions, "C")
    return branch._numba_type_


@infer_getattr
class _Branches(AttributeTemplate):  # type: ignore[misc]
    key = TreeType

    def generic_resolve(self, tree: TreeType, name: str) -> Any:
        return tree.branch(name)[1]


def _branch(context: Any, builder: Any, tree: TreeType, pointer: Any, name: str) -> Any:
    first, kind = tree.branch(name)
    entry = builder.gep(pointer, [cgutils.intp_t(first * ENTRY.itemsize)])
    if isinstance(kind, TreeType):
        return entry
    distance, *shape = (_word(builder, entry, index) for index in range(1 + kind.ndim))
    array = context.make_array(kind)(context, builder)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    context.populate_array(
        array,
        data=builder.bitcast(builder.gep(entry, [distance]), array.data.type),
        shape=shape,
        strides=[*(builder.mul(columns, itemsize) for columns in shape[1:]), itemsize],
        itemsize=itemsize,
        meminfo=None,
    )
    return array._getvalue()


def _word(builder: Any, entry: Any, index: int) -> Any:
    words = builder.bitcast(entry, cgutils.int32_t.as_pointer())
    word = builder.load(builder.gep(words, [cgutils.intp_t(index)]))
    # The table never changes, so a loop may read it once.
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return builder.zext(word, cgutils.intp_t)


def _from_python(_: TreeType, tree: Any, unboxer: Any) -> Any:
    """The caller holds the tree, and so its block, for as long as the kernel runs."""
    python, builder = unboxer.pyapi, unboxer.builder
    block, first = (python.object_getattr_string(tree, name) for name in ("_block", "_first"))
    buffer = python.alloca_buffer()
    python.get_buffer(block, buffer)  # that of a bytearray cannot fail, and begins with the address
    address = builder.load(builder.bitcast(buffer, cgutils.voidptr_t.as_pointer()))
    distance = builder.mul(python.number_as_ssize_t(first), cgutils.intp_t(ENTRY.itemsize))
    python.release_buffer(buffer)
    python.decref(block)
    python.decref(first)
    return NativeValue(builder.gep(address, [distance]))


register_model(TreeType)(models.OpaqueModel)
lower_getattr_generic(TreeType)(_branch)
unbox(TreeType)(_from_python)
