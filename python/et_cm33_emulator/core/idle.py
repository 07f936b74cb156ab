"""Passes over loops that only wait, by counting their rounds in place of running them."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..memory import Memory
from .cpu import LR, SP, XPSR, Cpu, R
from .meter import STORES

#: A suspect that comes round so often without repeating itself is at work.
MOST_ROUNDS = 8
#: After so many reads with no write between them, the firmware may be polling.
POLLING_READS, POLLING_RETRY = 3, 32
#: To look at all memory is slow, so a wait must be at least so many cycles.
WORTH_A_LOOK = 200
#: A RAM up to this size, as a TCM, is compared before every skip.
SMALL_RAM = 128 * 1024

#: A delay that polls a counter does so at least this often, in instructions.
DELAY_ROUND = 100
#: Such a delay is hurried by this share of its length so far, up to so many cycles a round.
DELAY_SHARE, LONGEST_STALL = 128, 25_000


@dataclass
class Round:
    cycles: int
    instructions: int
    small_rams: list[bytes]
    #: The checksum of each RAM.
    memory: list[int] | None = None


class IdleLoops:
    """A loop waits if a round leaves registers and memory as they were. Then so will every round, until an
    event comes. The counts are as if each had run."""

    def __init__(self, cpu: Cpu, memory: Memory, until_event: Callable[[], int]) -> None:
        self._cpu, self._memory, self._until_event = cpu, memory, until_event
        self._registers = cpu.registers((*R, SP, LR, XPSR))
        #: Each watched address, with its callback and how often it has come round in vain.
        self._suspects: dict[int, Callable[[], None]] = {}
        self._in_vain: dict[int, int] = {}
        self._rounds: dict[tuple[int, ...], Round] = {}
        #: By address and instructions a round: whether all memory stayed the same. That is looked into once.
        self._keeps_memory: dict[tuple[int, int], bool] = {}
        self._small_rams = [ram.data for ram in memory.rams if len(ram.data) <= SMALL_RAM]
        self._reads = 0
        self.skipped_instructions = 0

    def suspect(self, address: int) -> None:
        if address not in self._suspects:
            self._suspects[address], self._in_vain[address] = partial(self._come_round, address), 0
            self._cpu.meter.watch(address, self._suspects[address])

    def disturb(self) -> None:
        """Something has happened that the next round may notice."""
        self._rounds.clear()

    def note_access(self, is_steady_read: bool) -> None:
        if not is_steady_read:
            self._reads = 0
            self.disturb()
            return
        self._reads += 1
        if self._reads % POLLING_RETRY == POLLING_READS:
            self.suspect(self._cpu.meter.block.start)

    def _come_round(self, address: int) -> None:
        cpu = self._cpu
        state = (address, *self._registers.read())
        last = self._rounds.get(state)
        this = Round(cpu.cycles, cpu.instructions, [data.tobytes() for data in self._small_rams])
        self._rounds[state] = this
        self._in_vain[address] += 1
        if last and self._repeats(address, last, this):
            self._in_vain[address] = 0
            rounds = self._until_event() // (this.cycles - last.cycles)
            instructions = rounds * (this.instructions - last.instructions)
            cpu.spend(rounds * (this.cycles - last.cycles), instructions)
            self.skipped_instructions += instructions
            self.disturb()
        elif self._in_vain[address] >= MOST_ROUNDS:
            cpu.meter.unwatch(address, self._suspects.pop(address))

    def _repeats(self, address: int, last: Round, this: Round) -> bool:
        if last.small_rams != this.small_rams:
            return False
        loop = address, this.instructions - last.instructions
        if loop not in self._keeps_memory and self._until_event() > WORTH_A_LOOK:
            this.memory = [zlib.crc32(ram.data.data) for ram in self._memory.rams]
            if last.memory is not None:
                self._keeps_memory[loop] = last.memory == this.memory
        return self._keeps_memory.get(loop, False)


@dataclass
class Poll:
    #: The block that reads, the instructions since the last read, and the count of stores.
    rhythm: tuple[int, int, int]
    instructions: int
    since: int


class Delays:
    """A loop that polls a running counter never repeats itself. It is stalled, as if by a slow bus, so that
    it needs few rounds. It then ends up to 1% late."""

    def __init__(self, cpu: Cpu) -> None:
        self._cpu = cpu
        self._polls: dict[int, Poll] = {}

    def note_write(self) -> None:
        self._polls.clear()

    def stall_after_reading(self, address: int) -> int:
        cpu = self._cpu
        poll = self._polls.get(address)
        gap = cpu.instructions - (poll.instructions if poll else 0)
        rhythm = cpu.meter.block.start, gap, cpu.meter.words[STORES]
        if poll is None or poll.rhythm != rhythm or gap > DELAY_ROUND:
            self._polls[address] = Poll(rhythm, cpu.instructions, cpu.cycles)
            return 0
        poll.instructions = cpu.instructions
        return min(LONGEST_STALL, (cpu.cycles - poll.since) // DELAY_SHARE)
