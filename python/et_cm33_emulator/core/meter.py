"""Counts cycles and instructions, a block at a time, and says when the core must stop."""

import ctypes
import mmap
from collections import defaultdict
from collections.abc import Callable

from .blocks import Block, time_block

# host_code.py shares these 64-bit words. The state comes first, and then a cache of entries, by address.
CYCLES, LIMIT, INSTRUCTIONS, STORES, LAST_KEY, LAST_END, LEAVING, MISS = range(8)
ENTRY_WORDS, ADDRESS_BITS = 8, 0x7FFFE
NO_LIMIT = (1 << 64) - 1


def _entry_of(address: int) -> int:
    return ENTRY_WORDS + (address & ADDRESS_BITS) // 2 * ENTRY_WORDS


class Meter:
    def __init__(self, fetch: Callable[[int, int], bytes]) -> None:
        self._fetch = fetch
        memory = mmap.mmap(-1, 8 * (_entry_of(ADDRESS_BITS) + ENTRY_WORDS))
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self.words = memoryview(memory).cast("Q")
        self._blocks = {0: time_block(0, b"")}
        self._watches: defaultdict[int, list[Callable[[], None]]] = defaultdict(list)
        #: A watch's callback sets this to stop the core before the block.
        self.is_held = False
        self._stops_when_unmasked = False
        self._cached_unmaskers: list[int] = []

    @property
    def block(self) -> Block:
        """The one that runs, or that ran last. All of it has been counted."""
        return self._blocks[self.words[LAST_KEY]]

    def enter(self, address: int, size: int) -> bool:
        """Counts a block that is about to run. False when it must not."""
        words = self.words
        if words[CYCLES] >= words[LIMIT]:
            return False
        for callback in tuple(self._watches.get(address, ())):
            callback()
        if self.is_held:
            self.is_held = False
            return False
        key = size << 32 | address
        block = self._blocks.get(key)
        if block is None:
            governed = self.block.governs * (address == self.block.end)
            block = self._blocks[key] = time_block(address, self._fetch(address, size), governed)
        words[CYCLES] += block.cycles + (words[LEAVING] + block.arriving) * (address != words[LAST_END])
        words[INSTRUCTIONS] += block.instructions
        words[STORES] += block.stores
        words[LAST_KEY], words[LAST_END], words[LEAVING] = key, block.end, block.leaving
        if block.unmasks and self._stops_when_unmasked:
            words[LIMIT] = 0
        elif not self._watches.get(address):
            self._cache(key, block)
        return True

    def _cache(self, key: int, block: Block) -> None:
        fields = (key, block.cycles, block.instructions, block.stores, key, block.end, block.leaving)
        for index, value in enumerate((*fields, block.arriving), _entry_of(block.start)):
            self.words[index] = value
        if block.unmasks:
            self._cached_unmaskers.append(block.start)

    def watch(self, address: int, callback: Callable[[], None]) -> None:
        """Calls back before each block that starts there, as one does at any branch's target."""
        self._watches[address].append(callback)
        self.words[_entry_of(address)] = 0

    def unwatch(self, address: int, callback: Callable[[], None]) -> None:
        self._watches[address].remove(callback)

    def stop_when_unmasked(self, is_wanted: bool) -> None:
        """An instruction that writes a mask ends its block, so the stop comes right after it."""
        self._stops_when_unmasked = is_wanted
        while is_wanted and self._cached_unmaskers:
            self.words[_entry_of(self._cached_unmaskers.pop())] = 0

    def take_back(self, address: int) -> None:
        """The core stopped before that instruction, inside its block."""
        block = self.block
        if place := block.places.get(address):
            self.words[CYCLES] -= block.cycles - place.cycles
            self.words[INSTRUCTIONS] -= block.instructions - place.instructions
        self.resume_at(address)

    def resume_at(self, address: int) -> None:
        """The core goes there without a branch."""
        self.words[LAST_END], self.words[LEAVING] = address, 0
