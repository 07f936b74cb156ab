"""Checks that Vela kept every tensor at the ends of an NPU part. ExecuTorch finds out only when it runs."""

import struct
from importlib.metadata import version

from executorch.exir.delegate import executorch_call_delegate
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves

from ..request import Refusal

# Each block of a part's data has a name and a length, and is filled to a multiple of 16 bytes.
BLOCK = struct.Struct("<16si12x")


def count_of(data: bytes, name: bytes) -> int:
    at = 0
    while (block := BLOCK.unpack_from(data, at))[0].rstrip(b"\0") != name:
        at += BLOCK.size + block[1] + -block[1] % 16
    return int.from_bytes(data[at + BLOCK.size :][:4], "little")


def refuse_lost_outputs(module: GraphModule) -> None:
    for call in module.graph.find_nodes(op="call_function", target=executorch_call_delegate):
        kept = count_of(getattr(module, call.args[0].target).processed_bytes, b"outputs")
        if kept != (wanted := len(tree_leaves(call.meta["val"]))):
            raise Refusal(
                f"Vela {version('ethos-u-vela')} gave {kept} outputs for an NPU part that has {wanted}. "
                'Choose a later release with "ref", or set "backend" to cortex-m.'
            )
