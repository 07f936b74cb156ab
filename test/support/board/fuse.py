"""Just enough of the FUSE protocol to serve files whose reads and writes are function calls."""

from __future__ import annotations

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Callable
from dataclasses import dataclass

LOOKUP, FORGET, GETATTR, SETATTR, READLINK, UNLINK, OPEN, READ, WRITE = 1, 2, 3, 4, 5, 10, 14, 15, 16
RELEASE, FLUSH, INIT, OPENDIR, READDIR, RELEASEDIR, CREATE = 18, 25, 26, 27, 28, 29, 35
INTERRUPT, BATCH_FORGET = 36, 42
DIRECT_IO = 1
MAX_WRITE = 128 * 1024


@dataclass
class File:
    read: Callable[[int], bytes]
    """Gets the offset, and returns what is there."""
    write: Callable[[bytes], None] | None = None
    on_open: Callable[[], None] | None = None
    size: int = 4096
    root_only: bool = False


@dataclass
class Link:
    target: Callable[[], str]
    root_only: bool = False


Tree = dict[str, File | Link | None]
"""Paths to their nodes. None is an empty folder; other folders are implied."""


def refuse(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def is_unprivileged(pid: int) -> bool:
    """The board has one real user. A login that is not root is marked, and its sudo lifts the mark."""
    with open(f"/proc/{pid}/environ", "rb") as file:
        return b"BOARD_USER=1" in file.read().split(b"\0")


class FileSystem:
    def __init__(
        self,
        folder: str,
        tree: Callable[[], Tree],
        create: Callable[[str], None],
        unlink: Callable[[str], None],
    ) -> None:
        self.tree, self.create, self.unlink = tree, create, unlink
        self.paths = ["", ""]
        self.device = os.open("/dev/fuse", os.O_RDWR)
        options = f"fd={self.device},rootmode=40000,user_id=0,group_id=0,allow_other"
        if ctypes.CDLL(None, use_errno=True).mount(b"board", folder.encode(), b"fuse", 0, options.encode()):
            raise refuse(ctypes.get_errno())

    def children(self, path: str) -> list[str]:
        return sorted(
            {name[len(path) + 1 :].split("/")[0] for name in self.tree() if name.startswith(f"{path}/")}
        )

    def attributes(self, path: str) -> bytes:
        tree = self.tree()
        if path not in tree and not self.children(path):
            raise refuse(errno.ENOENT)
        if path not in self.paths:
            self.paths.append(path)
        node = tree.get(path)
        kind = stat.S_IFDIR if node is None else stat.S_IFLNK if isinstance(node, Link) else stat.S_IFREG
        size = node.size if isinstance(node, File) else 0
        return struct.pack(
            "<6Q10I", self.paths.index(path, 1), size, *[0] * 7, kind | 0o755, 1, 0, 0, 0, 4096, 0
        )

    def entry(self, path: str) -> bytes:
        """Nothing may be cached, so every time limit is zero."""
        attributes = self.attributes(path)
        return attributes[:8] + bytes(32) + attributes

    def listing(self, path: str, offset: int, size: int) -> bytes:
        entries = b""
        for index, name in list(enumerate(self.children(path), 1))[offset:]:
            entry = struct.pack("<QQII", index, index, len(name), 0) + name.encode() + bytes(-len(name) % 8)
            if len(entries) + len(entry) > size:
                break
            entries += entry
        return entries

    def open(self, node: File, flags: int, pid: int) -> bytes:
        writes = flags & os.O_ACCMODE != os.O_RDONLY
        if (writes and not node.write) or ((writes or node.root_only) and is_unprivileged(pid)):
            raise refuse(errno.EACCES)
        if node.on_open:
            node.on_open()
        return struct.pack("<QII", 0, DIRECT_IO, 0)

    def answer(self, operation: int, path: str, pid: int, body: bytes) -> bytes:
        def child(at: int = 0) -> str:
            return path + "/" + body[at:].split(b"\0")[0].decode()

        if operation == INIT:
            return struct.pack("<4I2H2I36x", 7, 31, 0, 0, 0, 0, MAX_WRITE, 1)
        if operation == LOOKUP:
            return self.entry(child())
        if operation in (GETATTR, SETATTR):
            return bytes(16) + self.attributes(path)
        if operation == OPENDIR:
            return bytes(16)
        if operation == READDIR:
            return self.listing(path, *struct.unpack_from("<QI", body, 8))
        if operation in (RELEASE, RELEASEDIR, FLUSH):
            return b""
        if operation == CREATE:
            self.create(child(16))
            return self.entry(child(16)) + struct.pack("<QII", 0, DIRECT_IO, 0)
        if operation == UNLINK:
            self.unlink(child())
            return b""
        if operation not in (READLINK, OPEN, READ, WRITE):
            raise refuse(errno.ENOSYS)
        node = self.tree().get(path)
        if node is None:
            raise refuse(errno.ENOENT)
        if isinstance(node, Link):
            if node.root_only and is_unprivileged(pid):
                raise refuse(errno.EACCES)
            return node.target().encode()
        if operation == OPEN:
            return self.open(node, struct.unpack_from("<I", body)[0], pid)
        offset, size = struct.unpack_from("<QI", body, 8)
        if operation == READ:
            return node.read(offset)[:size]
        assert node.write
        node.write(body[40 : 40 + size])
        return struct.pack("<II", size, 0)

    def serve_one(self) -> None:
        request = os.read(self.device, MAX_WRITE + 8192)
        _, operation, unique, node, _, _, pid = struct.unpack_from("<IIQQIII", request)
        if operation in (FORGET, BATCH_FORGET, INTERRUPT):
            return
        try:
            code, reply = 0, self.answer(operation, self.paths[node], pid, request[40:])
        except OSError as error:
            code, reply = error.errno or errno.EIO, b""
        try:
            os.write(self.device, struct.pack("<IiQ", 16 + len(reply), -code, unique) + reply)
        except FileNotFoundError:
            pass  # The caller was killed meanwhile.
