"""What the chip has at each address, and so whose fault it is when the emulator has nothing there."""

import json
from pathlib import Path
from typing import NamedTuple

from ..endings import Crashed, Ending, NotModelled
from .peripheral import WAYS_ON

PERIPHERALS, SECURE_ALIAS = range(0x40000000, 0x60000000), 0x10000000
NULL_PAGE = range(0x1000)
BOOT_ROM = range(0x40000)
DDR = range(0x80000000, 0xE0000000)
#: They hold more than blocks.json names.
PERIPHERAL_BUSES = (
    range(0x42000000, 0x42C00000),
    range(0x43800000, 0x44800000),
    range(0x47400000, 0x47800000),
    range(0x48000000, 0x4E400000),
)
OTHER_PLACES = {
    range(0x201E0000, 0x20220000): "the TCMs as other cores see them",
    range(0x28000000, 0x30000000): "FLEXSPI's flash",
    range(0x38000000, 0x40000000): "FLEXSPI's flash",
    range(0xE0000000, 0xE0001000): "the core's ITM",
    range(0xE0001000, 0xE0002000): "the core's DWT",
    range(0xE000EDD0, 0xE000EDEC): "the core's SAU",
    range(0xE0002000, 0xE0100000): "a register of the core",
}


class Block(NamedTuple):
    name: str
    addresses: range
    #: As NAME=OFFSET: those that drivers touch first, or in a modelled block those that it lacks.
    registers: str
    takes_stand_in: bool

    def register_at(self, address: int) -> str:
        offset = address - self.addresses.start & ~3
        names = {int(at, 16): name for name, at in (each.split("=") for each in self.registers.split())}
        return f"{self.name} {names.get(offset, f'+0x{offset:X}')}"


BLOCKS = {
    name: Block(
        name, range(start, start + int(kind["bytes"], 16)), kind.get("registers", ""), group != "modelled"
    )
    for group, kinds in json.loads(Path(__file__).with_name("blocks.json").read_bytes()).items()
    for kind in kinds
    for name, at in kind["at"].items()
    for start in [int(at, 16)]
}


def block_at(address: int) -> Block | None:
    return next((block for block in BLOCKS.values() if address & ~SECURE_ALIAS in block.addresses), None)


def explain_stray(actor: str, action: str, address: int) -> Ending:
    deed, plain = f"{actor} {action} 0x{address:08X}", address & ~SECURE_ALIAS
    if address in DDR:
        return Crashed(f'{deed}. Linux owns that DDR: the firmware has only the areas of its "layout".')
    if address in NULL_PAGE or plain in BOOT_ROM and action != "read":
        return Crashed(f"{deed}, {'through a null pointer' if address in NULL_PAGE else 'in the boot ROM'}.")
    is_data = action in ("read", "wrote to")
    if address in PERIPHERALS and not is_data:
        return Crashed(f"{deed}, where the chip has no memory.")
    if address in PERIPHERALS and (block := block_at(address)):
        stand_in = f' Or stand in for it with "stimuli: {{ {block.name}: {{ registers: ... }} }}".'
        return NotModelled(
            f"{actor} {action} {block.register_at(plain)} (0x{address:08X}), which the emulator does not "
            f"model. {WAYS_ON}{stand_in * block.takes_stand_in}"
        )
    places = {**OTHER_PLACES, **dict.fromkeys(PERIPHERAL_BUSES, "a peripheral"), BOOT_ROM: "the boot ROM"}
    where = plain if address in PERIPHERALS or plain in BOOT_ROM else address
    for addresses, name in places.items():
        if where in addresses:
            return NotModelled(f"{deed}, {name}, which the emulator does not model. {WAYS_ON}")
    return Crashed(f"{deed}, where the chip has nothing.")
