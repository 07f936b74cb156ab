"""One start of the firmware. The core moves only inside `advance`, so a run repeats exactly."""

from base64 import b64decode, b64encode
from typing import Any

from .core.cpu import LR, PC
from .endings import Ending, UnknownAddress
from .imx93.chip import Chip
from .memory import Memory, Ram

Json = dict[str, Any]

#: Short enough that no trace buffer fills between two looks.
SLICE_INSTRUCTIONS = 50_000
# A turn ends at the first of these, to keep the host's waits short.
TURN_INSTRUCTIONS, TURN_CYCLES, TURN_SLICES, TURN_NPU_JOBS = 1_000_000, 25_000_000, 1_000, 8


def encode(data: bytes) -> str:
    return b64encode(data).decode()


class Session:
    """Its public methods are the host's requests: see actions/run/routes/emulator/process.ts."""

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

    def read(self, address: int, size: int) -> str:
        return encode(self._memory.read(address, size))

    def write(self, address: int, data: str) -> None:
        self._memory.write(address, b64decode(data))

    def type(self, data: str) -> None:
        self._chip.console.receive(b64decode(data))

    def advance(self) -> Json:
        core, cpu, npu = self._core, self._core.cpu, self._chip.npu
        start = cpu.instructions, core.cycles(), npu.jobs
        printed: list[str] = []
        is_busy, ending = True, None
        for _ in range(TURN_SLICES):
            try:
                is_busy = core.step(SLICE_INSTRUCTIONS)
            except Ending as reason:
                address = reason.address if isinstance(reason, UnknownAddress) else None
                ending = {"kind": reason.kind, "message": str(reason), "address": address}
                ending |= {"pc": cpu[PC], "lr": cpu[LR]}
            printed += self._new_output()
            if (
                ending
                or not is_busy
                or cpu.instructions - start[0] >= TURN_INSTRUCTIONS
                or core.cycles() - start[1] >= TURN_CYCLES
                or npu.jobs - start[2] >= TURN_NPU_JOBS
            ):
                break
        return {
            "printed": printed,
            "printedAt": self._printed_at,
            "instructions": cpu.instructions,
            "isIdle": not is_busy,
            "npuProblem": npu.problem,
            "ending": ending,
        }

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
