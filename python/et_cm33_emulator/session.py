"""One start of the firmware. The core moves only inside `advance`, so a run repeats exactly."""

import operator
from base64 import b64decode, b64encode
from typing import Any

from .core.cpu import LR, PC
from .endings import Ending, UnknownAddress
from .imx93.chip import Chip
from .linux.rpmsg import Rpmsg, find_vdev
from .memory import Memory, Ram
from .profiler import Profiler

Json = dict[str, Any]

#: Short enough that no trace buffer fills between two looks.
SLICE_INSTRUCTIONS = 50_000
TURN_SLICES = 1_000
#: A turn also ends after so many instructions, cycles, accesses to devices or jobs of the NPU. Firmware that
#: polls for the host would otherwise keep it waiting.
TURN_WORK = (1_000_000, 25_000_000, 5_000, 8)


def encode(data: bytes) -> str:
    return b64encode(data).decode()


class Session:
    """Its public methods are the host's requests: see actions/targets/emulator/process.ts."""

    def __init__(self, setup: Json) -> None:
        self._memory = Memory(
            [Ram.powered_on(ram["origins"], ram["size"], ram["npu"]) for ram in setup["rams"]]
        )
        for load in setup["loads"]:
            self.write(**load)
        self._chip = Chip(self._memory, setup["vectorTable"])
        self._core = self._chip.core
        self._core.watch_masks((code["address"], b64decode(code["data"])) for code in setup["code"])
        self._trace: Json | None = setup.get("trace")
        self._last_trace = b""
        self._printed_at = 0
        self._ending: Json | None = None
        self._profiler = Profiler(self._core.cpu, **setup["profile"]) if "profile" in setup else None
        self._rpmsg = self._start_rpmsg(**setup["rpmsg"]) if "rpmsg" in setup else None

    def _start_rpmsg(self, table: int, buffers: int) -> Rpmsg | None:
        vdev = find_vdev(self._memory, table)
        return None if vdev is None else Rpmsg(self._memory, self._chip.messaging_unit, vdev, buffers)

    def read(self, address: int, size: int) -> str:
        return encode(self._memory.read(address, size))

    def write(self, address: int, data: str) -> None:
        self._memory.write(address, b64decode(data))

    def type(self, data: str) -> None:
        self._chip.console.receive(b64decode(data))

    def send(self, data: str) -> bool:
        try:
            return self._rpmsg is not None and self._rpmsg.send(b64decode(data))
        except Ending as reason:
            self._end(reason)
            return False

    def advance(self) -> Json:
        core, cpu, npu = self._core, self._core.cpu, self._chip.npu
        limits = [done + more for done, more in zip(self._work(), TURN_WORK, strict=True)]
        printed: list[str] = []
        is_busy = True
        for _ in range(TURN_SLICES):
            if self._ending or not is_busy or any(map(operator.ge, self._work(), limits)):
                break
            try:
                is_busy = core.step(SLICE_INSTRUCTIONS)
            except Ending as reason:
                self._end(reason)
            printed += self._new_output()
        return {
            "printed": printed,
            "printedAt": self._printed_at,
            "instructions": cpu.instructions,
            "isIdle": not is_busy,
            "npuProblem": npu.problem,
            "profile": list(self._profiler.instructions.items()) if self._profiler else [],
            "rpmsg": self._rpmsg and self._take_messages(self._rpmsg),
            "ending": self._ending,
        }

    def _work(self) -> tuple[int, ...]:
        cpu = self._core.cpu
        return cpu.instructions, self._core.cycles(), cpu.device_accesses, self._chip.npu.jobs

    def _end(self, reason: Ending) -> None:
        self._ending = {
            "kind": reason.kind,
            "message": str(reason),
            "address": reason.address if isinstance(reason, UnknownAddress) else None,
            "pc": self._core.cpu[PC],
            "lr": self._core.cpu[LR],
        }

    @staticmethod
    def _take_messages(rpmsg: Rpmsg) -> Json:
        received, log, rpmsg.received, rpmsg.kernel_log = rpmsg.received, rpmsg.kernel_log, [], []
        return {"isOpen": rpmsg.peer is not None, "received": list(map(encode, received)), "kernelLog": log}

    def _new_output(self) -> list[str]:
        """The trace buffer as Linux would show it, if it has changed; with no trace, the UART's new bytes."""
        output = self._chip.console.take_output()
        has_changed = bool(output)
        if self._trace:
            output = self._memory.read(**self._trace).partition(b"\0")[0]
            has_changed, self._last_trace = output != self._last_trace, output
        if not has_changed:
            return []
        self._printed_at = self._core.cpu.instructions
        return [encode(output)]
