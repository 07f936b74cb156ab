"""Refuses the NPU parts that Vela 5.0 compiles wrongly. Otherwise only a run would find out."""

import struct
from importlib.metadata import version

from et_cm33_emulator.ethos_u.commands import read_commands
from executorch.exir.delegate import executorch_call_delegate
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves

from ..request import Refusal

# Each block of a part's data has a name and a length, and is filled to a multiple of 16 bytes.
BLOCK = struct.Struct("<16si12x")
# The driver's records before the commands. The first kind has two more words.
CONFIGURATION, COMMANDS = 1, 2


def block_of(data: bytes, name: bytes) -> bytes:
    at = 0
    while (block := BLOCK.unpack_from(data, at))[0].rstrip(b"\0") != name:
        at += BLOCK.size + block[1] + -block[1] % 16
    return data[at + BLOCK.size :][: block[1]]


def reads_an_unset_tile(payload: bytes) -> bool:
    """A convolution that Vela joined with a reshape is then wider than its input."""
    at = 4
    while payload[at] != COMMANDS:
        at += 12 if payload[at] == CONFIGURATION else 4
    registers: dict[str, int] = {}
    for name, value, _ in read_commands(payload[at + 4 :]):
        registers[name] = value
        if name == "OP_CONV" and not (registers["IFM_UPSCALE"] or registers["IFM_BASE1"]):
            padding = registers["IFM_PAD_LEFT"] + registers["IFM_PAD_RIGHT"]
            if registers["OFM_WIDTH_M1"] > registers["IFM_WIDTH0_M1"] + padding:
                return True
    return False


def fault_of(data: bytes, outputs: int) -> str | None:
    if (kept := int.from_bytes(block_of(data, b"outputs")[:4], "little")) != outputs:
        return f"gave {kept} outputs for an NPU part that has {outputs}"
    if reads_an_unset_tile(block_of(data, b"cmd_data")):
        return "compiled a convolution before a reshape wrongly"
    return None


def refuse_miscompiled(module: GraphModule) -> None:
    for call in module.graph.find_nodes(op="call_function", target=executorch_call_delegate):
        data = getattr(module, call.args[0].target).processed_bytes
        if fault := fault_of(data, len(tree_leaves(call.meta["val"]))):
            raise Refusal(
                f"Vela {version('ethos-u-vela')} {fault}. "
                'Choose a later release with "ref", or set "backend" to cortex-m.'
            )
