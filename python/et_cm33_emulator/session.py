"""One start of the firmware. The core moves only inside `advance`, so a run repeats exactly."""

from base64 import b64decode, b64encode
from typing import Any

from .calls import Calls
from .clock import SECOND
from .core.cpu import LR, PC
from .endings import Ending
from .imx93.chip import Chip
from .linux.kernel import Kernel
from .memory import Memory, Ram
from .profiler import Profiler

Json = dict[str, Any]

#: The host answers what the firmware prints or sends within about this time.
HOST_LATENCY = SECOND // 100
#: A turn in which nothing is printed or sent may last this share of the silence so far.
SILENCE_SHARE = 8
#: A turn also ends after so much `work`, as firmware that is busy would keep the host waiting.
TURN_WORK = 0.02
#: The host judges the whole console after each turn, so turns grow with it: twofold at so many bytes.
LONG_CONSOLE = 20_000
#: The `work` of a job of the NPU, and of each multiplication in it.
JOB_WORK, MULTIPLICATION_WORK = 0.005, 1e-9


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
        self._chip = Chip(self._memory, setup["vectorTable"], setup.get("stimuli", {}))
        self._core = self._chip.core
        self._trace: Json | None = setup.get("trace")
        self._last_trace = b""
        self._printed_at = self._spoke_at = self._console_bytes = 0
        self._ending: Json | None = None
        self._profiler = self._start_profiler(**setup["profile"]) if "profile" in setup else None
        self._calls = Calls(self._core.cpu, **setup["calls"]) if "calls" in setup else None
        self._rpmsg: Kernel | None = None
        if "kernel" in setup:
            self._rpmsg = Kernel(self._memory, self._chip.messaging_unit, self._core.clock, setup["kernel"])

    def _start_profiler(self, run: int, step: int) -> Profiler:
        profiler, exceptions = Profiler(self._core.cpu, run, step), self._core.exceptions
        exceptions.on_stacking, exceptions.on_unstacking = profiler.interrupt, profiler.resume
        return profiler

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

    def call(self, function: int, values: list[int]) -> None:
        assert self._calls
        self._calls.start(function, values)

    def advance(self) -> Json:
        core, clock = self._core, self._core.clock
        stretch = 1 + self._console_bytes // LONG_CONSOLE
        until = clock.now + max(HOST_LATENCY * stretch, (clock.now - self._spoke_at) // SILENCE_SHARE)
        enough = self._work() + TURN_WORK * stretch
        printed: list[str] = []
        while not self._ending and self._result() is None and clock.now < until and self._work() < enough:
            try:
                core.step(min(until, clock.now + HOST_LATENCY))
            except Ending as reason:
                self._end(reason)
            output = self._new_output()
            if output or self._rpmsg and self._rpmsg.inbox.messages:
                printed += output
                self._spoke_at = clock.now
                until = min(until, clock.now + HOST_LATENCY * stretch)
        counts = self._profiler and self._profiler.report()
        return {
            "printed": printed,
            "printedAt": self._printed_at,
            "instructions": core.executed(),
            "seconds": clock.now / SECOND,
            "work": self._work(),
            "npuProblem": self._chip.npu.problem,
            "timing": counts and {**counts, "megahertz": clock.core_hertz / 1e6},
            "rpmsg": self._rpmsg and self._take_messages(self._rpmsg),
            "absences": self._chip.world.absences.report(),
            "pending": self._chip.world.pending(),
            "result": self._result(),
            "ending": self._ending,
        }

    def _result(self) -> int | None:
        return self._calls.result if self._calls else None

    def _work(self) -> float:
        npu = self._chip.npu
        return self._core.work() + JOB_WORK * npu.jobs + MULTIPLICATION_WORK * npu.multiplications

    def _end(self, reason: Ending) -> None:
        self._ending = {
            "kind": reason.kind,
            "message": str(reason),
            "pc": self._core.cpu[PC],
            "lr": self._core.cpu[LR],
        }

    @staticmethod
    def _take_messages(rpmsg: Kernel) -> Json:
        messages, log = rpmsg.inbox
        taken = {"isOpen": rpmsg.is_open, "received": list(map(encode, messages)), "kernelLog": list(log)}
        messages.clear()
        log.clear()
        return taken

    def _new_output(self) -> list[str]:
        """The trace buffer as Linux would show it, if it has changed; with no trace, the UART's new bytes."""
        output = self._chip.console.take_output()
        has_changed = bool(output)
        if self._trace:
            output = self._memory.read(**self._trace).partition(b"\0")[0]
            has_changed, self._last_trace = output != self._last_trace, output
        if not has_changed:
            return []
        self._printed_at = self._core.executed()
        self._console_bytes += 0 if self._trace else len(output)
        return [encode(output)]
