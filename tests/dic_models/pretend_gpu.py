"""A device called "pretend", whose tensors keep their numbers on the CPU and follow CUDA's rules about mixing.

Registering it cannot be undone, so only a process of its own may import this module. Torch's `meta` device and fake
tensors would not do: they hold no numbers, and beam search branches on them.
"""

import torch
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("pretend")
DEVICE, CPU, aten = torch.device("pretend", 0), torch.device("cpu"), torch.ops.aten
# CUDA takes indices from the CPU, and copies in both directions.
INDEXING = {aten.index.Tensor, aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default}
MOVING = {aten._to_copy.default, aten.copy_.default}
watchers = []  # Each is called with every operator that runs on the device.


class Pretend(torch.Tensor):
    @staticmethod
    def __new__(cls, numbers):
        with torch.inference_mode(numbers.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls, numbers.shape, numbers.stride(), numbers.storage_offset(), dtype=numbers.dtype, device=DEVICE
            )
        tensor.numbers = numbers
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __repr__(self):
        return f"Pretend({self.numbers!r})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), options=None):
        return run(operator, arguments, options or {})


def run(operator, arguments, options):
    for watcher in watchers:
        watcher(operator)
    refuse_mixing(operator, arguments, options)
    leaves = torch.device(options.get("device") or DEVICE).type == "cpu"
    plain, plain_options = tree_map(unwrapped, (arguments, options))
    result = (lstm_cell if operator is aten._thnn_fused_lstm_cell.default else operator)(*plain, **plain_options)
    if leaves or (operator is aten.copy_.default and not isinstance(arguments[0], Pretend)):
        return result
    if operator._schema.is_mutable and arguments and result is plain[0]:
        return arguments[0]
    if operator is aten._pack_padded_sequence.default:
        return Pretend(result[0]), result[1]
    return tree_map(lambda leaf: Pretend(leaf) if isinstance(leaf, torch.Tensor) else leaf, result)


def refuse_mixing(operator, arguments, options):
    if operator in MOVING:
        return
    if operator is aten._pack_padded_sequence.default:
        arguments = arguments[:1]  # The lengths stay on the CPU.
    if operator in INDEXING and isinstance(arguments[0], Pretend):
        arguments = arguments[2:]
    for leaf in tree_leaves((arguments, options)):
        if isinstance(leaf, torch.Tensor) and not isinstance(leaf, Pretend) and leaf.ndim:
            raise RuntimeError(f"Expected all tensors to be on the same device, but {operator} got one on the CPU")


def unwrapped(leaf):
    if isinstance(leaf, torch.device):
        return CPU
    return leaf.numbers if isinstance(leaf, Pretend) else leaf


def lstm_cell(from_input, from_hidden, cell, input_bias, hidden_bias):
    """A GPU's fused operator, which the CPU lacks."""
    gates = from_input + from_hidden + input_bias + hidden_bias
    admit, keep, update, emit = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * update.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def kernel(operator):
    return lambda *arguments, **options: run(operator, arguments, options)


# Operators that make a tensor have no argument of the subclass to find it by.
library = torch.library.Library("aten", "IMPL")
for factory in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
):
    library.impl(factory, kernel(factory), "PrivateUse1")
library.impl(
    "_copy_from",
    lambda source, target, non_blocking=False: run(aten.copy_.default, (target, source), {}),
    "PrivateUse1",
)
library.impl("_thnn_fused_lstm_cell", lstm_cell, "AutogradPrivateUse1")
