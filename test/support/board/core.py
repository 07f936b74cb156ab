"""The i.MX 93's Cortex-M33 and its memory, played by QEMU's mps3-an524.

That machine has RAM where the i.MX 93 has DTCM and DDR. It has none at ITCM, so code runs
128 KiB higher, and each word of ITCM that points into ITCM is moved with it. It has none of
NXP's peripherals either: firmware that touches one takes a bus fault.
"""

from __future__ import annotations

import json
import os
import struct
import subprocess
from collections.abc import Iterable, Iterator

ITCM, DTCM, TCM_BYTES = 0x0FFE0000, 0x20000000, 0x20000
QEMU_CODE, QEMU_DDR = 0x10000000, 0x60000000
WINDOW_BYTES = 0x40000
CODE_WINDOW, DATA_WINDOW = 0x0FFC0000, 0x20000000
SECURE_ALIAS = 0x10000000
PAGE = 4096


def written_pages(file: str) -> Iterator[tuple[int, bytes]]:
    """The file is sparse, and gigabytes long."""
    with open(file, "rb", buffering=0) as reader:
        end = 0
        while True:
            try:
                start = reader.seek(end, os.SEEK_DATA)
            except OSError:
                return
            end = reader.seek(start, os.SEEK_HOLE)
            for page in range(start, end, PAGE):
                yield page, os.pread(reader.fileno(), PAGE, page)


def write_pages(file: str, pages: Iterable[tuple[int, bytes]], shift: int = 0) -> None:
    with open(file, "r+b", buffering=0) as writer:
        for offset, content in pages:
            os.pwrite(writer.fileno(), content, offset + shift)


class Core:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.ddr = f"{folder}/root/.ddr"
        self.qemu: subprocess.Popen[str] | None = None
        self.windows: dict[int, bytearray] = {}
        # Linux's view of DDR is a second file. This is what it held when the two last agreed.
        self.agreed: dict[int, bytes] = {}
        self.lose_power()

    def lose_power(self) -> None:
        self.stop()
        self.windows = {CODE_WINDOW: bytearray(WINDOW_BYTES), DATA_WINDOW: bytearray(WINDOW_BYTES)}
        with open(self.ddr, "wb") as file:
            file.truncate(1 << 32)

    def tcm(self, address: int, size: int) -> memoryview | None:
        """NXP's kernel refuses a range that reaches the very end of a window."""
        for origin, memory in self.windows.items():
            for base in (origin, origin + SECURE_ALIAS):
                if base <= address and address + size < base + WINDOW_BYTES:
                    return memoryview(memory)[address - base : address - base + size]
        return None

    def start(self) -> None:
        words = struct.unpack(f"<{TCM_BYTES // 4}I", self.windows[CODE_WINDOW][ITCM - CODE_WINDOW :])
        moved = [word + QEMU_CODE - ITCM if ITCM <= word < QEMU_CODE else word for word in words]
        for name, content in {
            "itcm": struct.pack(f"<{len(moved)}I", *moved),
            "dtcm": self.windows[DATA_WINDOW][:TCM_BYTES],
            "ddr": b"",
        }.items():
            with open(f"{self.folder}/{name}", "wb") as file:
                file.write(content)
        os.truncate(f"{self.folder}/ddr", 1 << 31)
        self.agreed = {}
        self.pass_on_writes()
        command = f"""setpriv --pdeathsig KILL qemu-system-arm -machine mps3-an524,memory-backend=ddr
            -object memory-backend-file,id=ddr,size=2G,mem-path=ddr,share=on
            -global sse-200.CPU0_FPU=on -global sse-200.CPU0_DSP=on -nodefaults -display none -qmp stdio
            -device loader,file=itcm,addr={QEMU_CODE},force-raw=on,cpu-num=0
            -device loader,file=dtcm,addr={DTCM},force-raw=on,cpu-num=0
            -device loader,addr={moved[1]},cpu-num=0"""
        pipe = subprocess.PIPE
        self.qemu = subprocess.Popen(
            command.split(), cwd=self.folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )
        self.execute("qmp_capabilities")

    def execute(self, command: str, **arguments: object) -> bool:
        """False when QEMU has gone, as it does when the core locks up."""
        if not self.qemu or not self.qemu.stdin or not self.qemu.stdout:
            return False
        try:
            os.write(
                self.qemu.stdin.fileno(), json.dumps({"execute": command, "arguments": arguments}).encode()
            )
        except BrokenPipeError:
            return False
        return any(line.startswith(('{"return"', '{"error"')) for line in self.qemu.stdout)

    def refresh_tcm(self) -> None:
        if self.execute("memsave", val=DTCM, size=TCM_BYTES, filename="dtcm", **{"cpu-index": 0}):
            with open(f"{self.folder}/dtcm", "rb") as file:
                self.windows[DATA_WINDOW][:TCM_BYTES] = file.read()

    def pass_on_writes(self) -> None:
        """From the last page down, so that the core never sees a header before what follows it."""
        changed = [page for page in written_pages(self.ddr) if self.agreed.get(page[0]) != page[1]]
        write_pages(f"{self.folder}/ddr", reversed(changed), -QEMU_DDR)
        self.agreed.update(changed)

    def refresh_ddr(self) -> None:
        if self.qemu:
            self.pass_on_writes()
            self.agreed = {offset + QEMU_DDR: page for offset, page in written_pages(f"{self.folder}/ddr")}
            write_pages(self.ddr, self.agreed.items())

    def stop(self) -> None:
        """Memory keeps its contents."""
        self.refresh_tcm()
        self.refresh_ddr()
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
        self.qemu = None
