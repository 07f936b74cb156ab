"""The command stream's encoding, and the registers that it sets.

A command is a little-endian word: the opcode in bits 9:0 and a parameter in bits 31:16. With bit 14 set, a
payload word follows, and the opcode comes from a second table. Most commands only set a register.
"""

from collections.abc import Iterator

import numpy as np

from .errors import BadCommand

HAS_PAYLOAD = 0x4000


def _from(first: int, prefix: str, names: str) -> dict[int, str]:
    """Consecutive opcodes. A dash is one that does not exist."""
    return {first + index: prefix + name for index, name in enumerate(names.split()) if name != "-"}


_MAP_ADDRESSES = "BASE0 BASE1 BASE2 BASE3 STRIDE_X STRIDE_Y STRIDE_C"
_TILE_SIZES = "WIDTH0_M1 HEIGHT0_M1 HEIGHT1_M1"

OPCODES = {
    **_from(0x000, "OP_", "STOP IRQ CONV DEPTHWISE - POOL ELEMENTWISE"),
    **_from(0x010, "OP_", "DMA_START DMA_WAIT KERNEL_WAIT PMU_MASK"),
    **_from(0x100, "IFM_", "PAD_TOP PAD_LEFT PAD_RIGHT PAD_BOTTOM DEPTH_M1 PRECISION - UPSCALE"),
    **_from(0x109, "IFM_", f"ZERO_POINT {_TILE_SIZES} IB_END - REGION"),
    **_from(0x111, "OFM_", "WIDTH_M1 HEIGHT_M1 DEPTH_M1 PRECISION BLK_WIDTH_M1 BLK_HEIGHT_M1 BLK_DEPTH_M1"),
    **_from(0x118, "OFM_", f"ZERO_POINT - {_TILE_SIZES} - - REGION"),
    **_from(0x120, "KERNEL_", "WIDTH_M1 HEIGHT_M1 STRIDE"),
    **_from(0x123, "", "PARALLEL_MODE ACC_FORMAT ACTIVATION ACTIVATION_MIN ACTIVATION_MAX"),
    **_from(0x128, "", "WEIGHT_REGION SCALE_REGION - - - AB_START - BLOCKDEP"),
    **_from(0x130, "DMA0_", "SRC_REGION DST_REGION SIZE0 SIZE1"),
    **_from(0x180, "IFM2_", "BROADCAST SCALAR - - - PRECISION"),
    **_from(0x189, "IFM2_", f"ZERO_POINT {_TILE_SIZES} IB_START - REGION"),
    **_from(HAS_PAYLOAD | 0x00, "IFM_", _MAP_ADDRESSES),
    **_from(HAS_PAYLOAD | 0x10, "OFM_", _MAP_ADDRESSES),
    **_from(HAS_PAYLOAD | 0x20, "", "WEIGHT_BASE WEIGHT_LENGTH SCALE_BASE SCALE_LENGTH"),
    **_from(HAS_PAYLOAD | 0x24, "", "OFM_SCALE OPA_SCALE OPB_SCALE"),
    **_from(HAS_PAYLOAD | 0x30, "DMA0_", "SRC DST LEN SKIP0 SKIP1"),
    **_from(HAS_PAYLOAD | 0x80, "IFM2_", _MAP_ADDRESSES),
    **_from(HAS_PAYLOAD | 0x90, "", "WEIGHT1_BASE WEIGHT1_LENGTH SCALE1_BASE SCALE1_LENGTH"),
}


def signed(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return ((value & (2 * sign - 1)) ^ sign) - sign


class Registers(dict[str, int]):
    """What the stream has set. Each keeps its value from one operation to the next."""

    def __missing__(self, name: str) -> int:
        raise BadCommand(f"the stream uses {name} without setting it")

    def field(self, name: str, lowest: int, bits: int = 1) -> int:
        return self[name] >> lowest & ((1 << bits) - 1)

    def count(self, name: str) -> int:
        """Of a register that holds a count minus 1."""
        return self[f"{name}_M1"] + 1

    def offset(self, name: str) -> int:
        """An address within a region, or a stride."""
        return signed(self[name], 40)

    def scale(self, name: str) -> tuple[int, int]:
        """A multiplier and a right shift."""
        return self.field(name, 0, 32), self.field(name, 32, 6)


def read_commands(stream: bytes) -> Iterator[tuple[str, int, int]]:
    """Each command's name and value, and the offset after it. A parameter goes above its payload."""
    words = enumerate(np.frombuffer(stream, "<u4", len(stream) // 4).tolist(), 1)
    for end, word in words:
        name, value = OPCODES.get(word & 0xFFFF), word >> 16
        if name is None:
            raise BadCommand(f"{word:#010x} is no command")
        if word & HAS_PAYLOAD:
            end, payload = next(words, (0, 0))
            if not end:
                raise BadCommand(f"the stream ends within {name}")
            value = value << 32 | payload
        yield name, value, 4 * end
