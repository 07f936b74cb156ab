"""Times one inference that another emulator is about to run. See actions/targets/emulator/replay.ts.

It has no chip, and asks the host for each page of memory that the inference uses. It imports no numpy,
which would double its start.
"""

import ctypes
import json
import sys
from base64 import b64decode
from typing import Any

from .core.cpu import LR, PC, SP, Cpu, R, Stop
from .device import Device
from .endings import Ending, Halted
from .profiler import Profiler

PAGE, MOST_PAGES = 0x10000, 900
PERIPHERALS = range(0x40000000, 0x60000000)
PRIVATE_BUS = 0xE0000000
MOST_TIMER_READS = 10_000
TURN_CYCLES = 20_000_000


def ask(message: dict[str, Any]) -> Any:
    print(json.dumps(message), flush=True)
    return json.loads(sys.stdin.readline())


class StillRegisters(Device):
    """The runner reads its timer here. It stands still, and nothing interrupts."""

    def __init__(self) -> None:
        super().__init__({})
        self._reads = 0

    def read(self, offset: int) -> int:
        self._reads += 1
        if self._reads > MOST_TIMER_READS:
            raise Halted("it waits for a timer")
        return self.stored.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        self.stored[offset] = value


class Replay:
    def __init__(self, registers: list[int], run: int, step: int) -> None:
        self._cpu = Cpu()
        self._cpu.supply = self._supply
        self._cpu.attach(PRIVATE_BUS, PAGE, StillRegisters())
        self._pages: list[ctypes.Array[ctypes.c_char]] = []
        self._profiler = Profiler(self._cpu, run, step)
        for name, value in zip((*R, SP, LR), registers, strict=True):
            self._cpu[name] = value
        self._cpu[PC] = run | 1
        self._cpu.on_reaching(registers[-1] & ~1, self._cpu.pause)

    def _supply(self, address: int) -> bool:
        start = address - address % PAGE
        # Unicorn aborts at about a thousand mappings.
        if address in PERIPHERALS or len(self._pages) >= MOST_PAGES:
            return False
        data = ask({"page": {"address": start, "size": PAGE}})
        self._pages.append(ctypes.create_string_buffer(b64decode(data), PAGE))
        self._cpu.map(start, ctypes.addressof(self._pages[-1]), PAGE)
        return True

    def finish(self) -> dict[str, Any]:
        cpu = self._cpu
        while True:
            stop = cpu.run(TURN_CYCLES)
            if counts := self._profiler.report():
                return {"counts": counts}
            if cpu.access and stop is Stop.REFUSED_ACCESS:
                return {"problem": f"it {cpu.access.action} 0x{cpu.access.address:08X}, which is not memory"}
            if stop is not Stop.PAUSED:
                return {"problem": f"it waits or faults at 0x{cpu[PC]:08X}"}
            ask({"cycles": cpu.cycles})


if __name__ == "__main__":
    try:
        result = Replay(**json.loads(sys.stdin.readline())).finish()
    except Ending as reason:
        result = {"problem": str(reason)}
    print(json.dumps(result))
