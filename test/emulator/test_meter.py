"""The costs of docs/reference/time.md, and each host's machine code against the Python that it replaces."""

import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from et_cm33_emulator.core.blocks import time_block
from et_cm33_emulator.core.host_code import LISTINGS, assemble
from et_cm33_emulator.core.meter import CYCLES, LIMIT, MISS, Meter
from unicorn import Uc
from unicorn import arm64_const as arm64
from unicorn import unicorn_const as uc
from unicorn import x86_const as x86

#: The cycles, and what a conditional branch at the end adds when it is taken.
COSTS = {
    "adds r0, r1; lsls r0, #1; bfi r0, r1, #1, #2": (3, 0),
    "ldr r0, [r1]; adds r2, #1": (2, 0),
    "ldr r0, [r1]; adds r0, #1": (3, 0),
    "ldr r0, [r1]; ldr r2, [r0]": (3, 0),
    "ldr r0, [r1]; str r0, [r2]": (2, 0),
    "ldr r0, [r1]; smlad r0, r2, r3, r0": (2, 0),
    "ldr r2, [r1]; smlad r0, r2, r3, r0": (3, 0),
    "smlad r0, r2, r3, r0; smlad r0, r4, r5, r0": (2, 0),
    "mul r0, r2, r3; adds r0, #1": (3, 0),
    "muls r0, r1": (2, 0),
    "ldrd r0, r1, [r2]; strd r4, r5, [r2]": (4, 0),
    "push {r4-r7}; ldm r0, {r1, r2, r3}": (7, 0),
    "sxtb16 r0, r1; adds r0, #1": (2, 0),
    "sxtab16 r0, r1, r2; adds r0, #1": (3, 0),
    "ssat r0, #8, r1; adds r0, #1": (3, 0),
    "add r0, r1, r2, lsl #2; adds r0, #1": (2, 0),
    "add r0, r1, r2, asr #9; adds r0, #1": (3, 0),
    "udiv r0, r1, r2": (5, 0),
    "b.w .": (2, 0),
    "add.w r0, r1, #1; bne.w .": (2, 1),
    "mov r8, r1; bne.n .": (1, 1),
    "subs r0, #1; bne.n .": (1, 2),
    "cmp r0, #1; it eq; udiveq r0, r1, r2": (2, 0),
    "vmul.f32 s0, s1, s2; vadd.f32 s3, s0, s3": (3, 0),
    "vfma.f32 s0, s1, s2; vfma.f32 s3, s1, s2": (4, 0),
    "vdiv.f32 s0, s1, s2; vsqrt.f32 s3, s4": (28, 0),
}
SLOT = 32

X86, ARM64 = (uc.UC_ARCH_X86, uc.UC_MODE_64), (uc.UC_ARCH_ARM64, uc.UC_MODE_ARM)
#: The processor, and the registers of the hook's second to fourth arguments.
HOSTS = {
    "x86_64": (X86, (x86.UC_X86_REG_RSI, x86.UC_X86_REG_RDX, x86.UC_X86_REG_RCX)),
    "AMD64": (X86, (x86.UC_X86_REG_RDX, x86.UC_X86_REG_R8, x86.UC_X86_REG_R9)),
    "aarch64": (ARM64, (arm64.UC_ARM64_REG_X1, arm64.UC_ARM64_REG_X2, arm64.UC_ARM64_REG_X3)),
}
HOOK, RETURNED, MISSED, STACK, WORDS = 0x1000, 0x1800, 0x1900, 0x1A00, 0x100000


def assembled(snippets):
    source = ".syntax unified; .thumb\n" + "".join(
        f".hword 2f - 1f, 0; 1: {snippet}; 2: .balign {SLOT}\n" for snippet in snippets
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.s").write_text(source)
        for command in ("as -mcpu=cortex-m33 -mfpu=fpv5-sp-d16 code.s", "objcopy -O binary a.out code"):
            subprocess.run(f"arm-none-eabi-{command}".split(), cwd=folder, check=True)
        code = Path(folder, "code").read_bytes()
    return [code[at + 4 : at + 4 + code[at]] for at in range(0, len(code), SLOT)]


class EmulatedHost:
    """Runs a listing as its own processor would, on a meter's words."""

    def __init__(self, name, meter):
        processor, self._arguments = HOSTS[name]
        self._is_x86, self._meter = processor is X86, meter
        self._engine = Uc(*processor)
        self._engine.mem_map(HOOK, 0x1000)
        self._engine.mem_write(HOOK, assemble(LISTINGS[name]))
        self._engine.mem_write(STACK, RETURNED.to_bytes(8, "little"))
        self._engine.mem_map_ptr(WORDS, meter.words.nbytes & ~0xFFF, uc.UC_PROT_ALL, meter.address)
        self._engine.ctl_exits_enabled(True)
        self._engine.ctl_set_exits([RETURNED, MISSED])
        meter.words[MISS] = MISSED
        self.hits = 0

    def enter(self, address, size):
        engine = self._engine
        for register, value in zip(self._arguments, (address, size, WORDS), strict=True):
            engine.reg_write(register, value)
        engine.reg_write(
            *((x86.UC_X86_REG_RSP, STACK) if self._is_x86 else (arm64.UC_ARM64_REG_LR, RETURNED))
        )
        engine.emu_start(HOOK, 0)
        if engine.reg_read(x86.UC_X86_REG_RIP if self._is_x86 else arm64.UC_ARM64_REG_PC) == MISSED:
            return self._meter.enter(address, size)
        self.hits += 1
        return True


class Timing(unittest.TestCase):
    blocks = assembled([*COSTS, "str r0, [r1]; str r0, [r2]"])

    def test_costs(self):
        timed = (time_block(0, code) for code in self.blocks)
        found = {snippet: (block.cycles, block.leaving) for snippet, block in zip(COSTS, timed, strict=False)}
        self.assertEqual(found, COSTS)

    def test_every_host_counts_as_python_does(self):
        code, places = b"", []
        for block in self.blocks:
            # The second copy shares each entry of the cache with the first.
            places += [(base + len(code), len(block)) for base in (0x0FFE0000, 0x80060000)]
            code += block

        def fetch(address, size):
            return code[address & 0xFFFF :][:size]

        for name in HOSTS:
            with self.subTest(name):
                draw, plain, meter = random.Random(1), Meter(fetch), Meter(fetch)
                host, index = EmulatedHost(name, meter), 0
                for _ in range(1500):
                    index = (index + 2 if draw.random() < 0.5 else draw.randrange(len(places))) % len(places)
                    plain.words[LIMIT] = meter.words[LIMIT] = plain.words[CYCLES] + draw.randrange(9)
                    self.assertEqual(host.enter(*places[index]), plain.enter(*places[index]))
                    self.assertEqual(meter.words[:MISS].tolist(), plain.words[:MISS].tolist())
                self.assertGreater(host.hits, 400)
