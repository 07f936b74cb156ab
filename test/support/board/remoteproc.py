"""The rules of Linux's remoteproc: its states, its use count, its error codes and its ELF loader."""

from __future__ import annotations

import errno
import struct
from collections.abc import Callable
from typing import Any

from core import Core
from fuse import refuse

PT_LOAD, RSC_TRACE, RSC_VDEV = 1, 2, 3


def section_bytes(elf: bytes, wanted: bytes) -> bytes | None:
    table, count, names_index = struct.unpack_from("<I", elf, 32)[0], *struct.unpack_from("<HH", elf, 48)
    headers = [struct.unpack_from("<6I", elf, table + 40 * index) for index in range(count)]
    for name, _, _, _, offset, size in headers:
        if elf.startswith(wanted + b"\0", headers[names_index][4] + name):
            return elf[offset : offset + size]
    return None


class Remoteproc:
    """`board` holds the settings and the state, which a test reads and changes."""

    def __init__(
        self, board: dict[str, Any], core: Core, files: dict[str, bytearray], log: Callable[[str], None]
    ) -> None:
        self.board, self.core, self.files, self.log = board, core, files, log
        self.trace: tuple[int, int] | None = None
        self.has_virtio_device = False
        self.last_image = b""

    def set_firmware(self, name: str) -> None:
        if self.board["state"] != "offline":
            self.log("can't change firmware while running")
            raise refuse(errno.EBUSY)
        if not name:
            raise refuse(errno.EINVAL)
        self.board["firmware"] = name

    def set_state(self, word: str) -> None:
        if word == "start":
            self.start()
        elif word == "stop":
            self.stop()
        else:
            raise refuse(
                errno.EOPNOTSUPP if (word, self.board["state"]) == ("detach", "attached") else errno.EINVAL
            )

    def recover(self, word: str) -> None:
        if word == "recover" and self.board["state"] == "crashed":
            self.board["state"] = "running"

    def stop(self) -> None:
        board = self.board
        if board["state"] not in ("running", "attached", *([] if board["oldKernel"] else ["crashed"])):
            raise refuse(errno.EINVAL)
        board["useCount"] -= 1
        if board["useCount"] > 0:
            return
        self.core.stop()
        self.trace = None
        board["state"] = "offline"
        self.log("stopped remote processor imx-rproc")

    def start(self) -> None:
        board = self.board
        if board["state"] == "running" and board["oldKernel"]:
            raise refuse(errno.EBUSY)
        if board["state"] == "detached":
            board["state"] = "attached"
        elif board["state"] == "offline":
            self.boot()
        board["useCount"] += 1

    def boot(self) -> None:
        name = self.board["firmware"]
        if name not in self.files:
            self.log(f"Direct firmware load for {name} failed with error -2")
            raise refuse(errno.ENOENT)
        image = self.last_image if self.board["bootsLastImage"] else bytes(self.files[name])
        if not image.startswith(b"\x7fELF"):
            self.log("Image is corrupted (bad magic)")
            raise refuse(errno.EINVAL)
        self.log(f"Booting fw image {name}, size {len(image)}")
        self.load_segments(image)
        resources = self.resources(image)
        self.trace = next(((address, size) for kind, address, size in resources if kind == RSC_TRACE), None)
        self.has_virtio_device = any(kind == RSC_VDEV for kind, _, _ in resources)
        self.last_image = image
        if section_bytes(image, b".interrupts") is not None and not self.board["diesBeforeMain"]:
            self.core.start()
        self.board["state"] = "running"
        self.log("remote processor imx-rproc is now up")

    def load_segments(self, image: bytes) -> None:
        table, count = struct.unpack_from("<I", image, 28)[0], struct.unpack_from("<H", image, 44)[0]
        for index in range(count):
            kind, offset, _, address, file_size, size = struct.unpack_from("<6I", image, table + 32 * index)
            if kind != PT_LOAD or size == 0:
                continue
            memory = self.core.tcm(address, size)
            if memory is None or file_size > size or offset + file_size > len(image):
                self.log(f"bad phdr da {address:#x} mem {size:#x}")
                self.log("Failed to load program segments: -22")
                raise refuse(errno.EINVAL)
            content = image[offset : offset + file_size].ljust(size if self.board["zeroFills"] else 0, b"\0")
            memory[: len(content)] = content

    def resources(self, image: bytes) -> list[tuple[int, ...]]:
        table = section_bytes(image, b".resource_table")
        if not table or struct.unpack_from("<I", table)[0] != 1:
            self.log("No resource table in elf")
            return []
        offsets = struct.unpack_from(f"<{struct.unpack_from('<I', table, 4)[0]}I", table, 16)
        return [struct.unpack_from("<3I", table, offset) for offset in offsets]

    def read_trace(self) -> bytes:
        memory = self.trace and self.core.tcm(*self.trace)
        return bytes(memory).split(b"\0")[0] if memory else b"Trace trace0 not available\n"
