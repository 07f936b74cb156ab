"""A simulated board's Linux: a root folder whose /sys, /proc, /dev and /lib/firmware are served from here.

It runs in a mount namespace of its own, and programs enter with chroot, so the machine's real
ones are out of their reach. Each line of stdin changes the board, and is answered with its state.
"""

from __future__ import annotations

import errno
import json
import os
import select
import struct
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from core import Core
from fuse import File, FileSystem, Link, Tree, refuse
from remoteproc import Remoteproc

OWN_FOLDERS = ("bin", "sbin", "dev", "lib", "proc", "run", "sys")
# The machine's, less what an installed firmware writes.
PRIVATE_PARTS = {"etc": {"systemd", "os-release"}, "opt": {"et-cm33"}}
FIRMWARE = "/firmware/"
DEVICES = {"ethosu": "arm,ethosu", "firmware/enclave": "fsl,imx93-se"}


def fixed(content: bytes) -> File:
    return File(lambda offset: content[offset:], size=len(content))


class Linux:
    def __init__(self, folder: str, board: dict[str, Any]) -> None:
        self.board = board
        self.files: dict[str, bytearray] = {}
        self.messages = b"6,0,0,-;Booting Linux, long before this run\n"
        self.replies: list[bytes] = []
        self.core = Core(folder)
        self.remoteproc = Remoteproc(board, self.core, self.files, self.log)

    def log(self, message: str) -> None:
        self.messages += (
            f"6,{len(self.messages)},0,-;remoteproc remoteproc1: {message}\n SUBSYSTEM=remoteproc\n".encode()
        )

    def read_message(self, offset: int) -> bytes:
        if offset >= len(self.messages):
            raise refuse(errno.EAGAIN)
        return b"".join(self.messages[offset:].splitlines(keepends=True)[:2])

    def happen(self, event: str) -> None:
        """Records an event. At one that the test waits for, the board stands still until it is resumed."""
        self.board["events"].append(event)
        if event in self.board["pauseAt"]:
            self.board["pauseAt"].remove(event)
            print(json.dumps({"paused": event}), flush=True)
            while not self.obey():
                pass

    def obey(self) -> bool:
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(0, 1) or sys.exit()
        change = json.loads(line)
        if change.pop("losePower", False):
            if not change.pop("keepsFiles", False):
                self.files.clear()
            self.core.lose_power()
            self.remoteproc.trace = None
        resume = change.pop("resume", False)
        self.board.update(change)
        print(json.dumps({**self.board, "files": list(self.files)}), flush=True)
        return bool(resume)

    def attribute(self, name: str, read: Callable[[], str], write: Callable[[str], None]) -> File:
        def store(data: bytes) -> None:
            word = data.decode().removesuffix("\n")
            self.happen(word if name == "state" else name)
            write(word)
            if word == "start":
                self.replies = [b"hello"]

        return File(lambda offset: f"{read()}\n".encode()[offset:], store)

    def upload(self, name: str, data: bytes) -> None:
        self.happen("upload")
        if self.board["storage"] == "full":
            raise refuse(errno.ENOSPC)
        self.files[name] += data[::-1] if self.board["storage"] == "corrupt" else data

    def create(self, path: str) -> None:
        if not path.startswith(FIRMWARE) or self.board["storage"] == "read-only":
            raise refuse(errno.EROFS)
        self.files[path.removeprefix(FIRMWARE)] = bytearray()

    def unlink(self, path: str) -> None:
        del self.files[path.removeprefix(FIRMWARE)]

    def memory_device(self) -> str:
        self.happen("memory")
        self.core.refresh_ddr()
        # A mapping of this one never shows what was written through another.
        return "/.ddr" if self.board["memoryWorks"] else self.forgetful_memory()

    def forgetful_memory(self) -> str:
        with open(f"{self.core.ddr}-forgetful", "wb") as file:
            file.truncate(1 << 32)
        return "/.ddr-forgetful"

    def open_trace(self) -> None:
        self.happen("trace")
        self.core.refresh_tcm()
        if self.core.qemu:
            self.core.pass_on_writes()

    def read_trace(self, offset: int) -> bytes:
        if offset > 0:
            # Had a short line been added since the first read, the kernel's copy would be unaligned.
            self.happen("oops")
        trace = self.remoteproc.read_trace()
        return (trace.replace(b"pool", b"p\xff\x1bl") if self.board["garblesTrace"] else trace)[offset:]

    def read_reply(self, _: int) -> bytes:
        if not self.replies:
            raise refuse(errno.EPIPE if self.board["channelCloses"] else errno.EAGAIN)
        return self.replies.pop(0)

    def take_message(self, message: bytes) -> None:
        """Stands for an app that reverses each message, since this core has no messaging unit."""
        if len(self.replies) >= 4 and not self.board["channelCloses"]:
            raise refuse(errno.EAGAIN)
        self.replies.append(message[::-1])

    def rpmsg(self) -> Tree:
        if self.board["messageDriver"] != "loaded":
            # The board's modprobe writes here.
            load = "loaded" if self.board["messageDriver"] == "module" else "absent"
            return {"/sys/modprobe": File(lambda _: b"", lambda _: self.board.update(messageDriver=load))}
        tree: Tree = {"/sys/bus/rpmsg/drivers/rpmsg_chrdev": None}
        if self.board["state"] == "running" and self.remoteproc.has_virtio_device:
            tree["/sys/class/rpmsg/rpmsg_ctrl0"] = None
            tree["/sys/class/rpmsg/rpmsg0/name"] = fixed(b"rpmsg-raw\n")
            tree["/sys/class/rpmsg/rpmsg0/dst"] = fixed(b"30\n")
            tree["/dev/rpmsg0"] = File(self.read_reply, self.take_message, root_only=True)
        return tree

    def stored_file(self, name: str) -> File:
        content = self.files[name]
        return File(
            lambda offset: bytes(content[offset : offset + (1 << 20)]),
            lambda data: self.upload(name, data),
            size=len(content),
        )

    def device_tree(self) -> Tree:
        base = "/proc/device-tree/reserved-memory"
        tree: Tree = {f"{base}/#{kind}-cells": fixed(struct.pack(">I", 2)) for kind in ("address", "size")}
        tree["/proc/device-tree/model"] = fixed(b"Simulated i.MX93 board\0")
        tree["/proc/device-tree/serial-number"] = fixed(b"0123456789abcdef\0")
        for device, compatible in {"remoteproc-cm33": self.board["coreCompatible"], **DEVICES}.items():
            named = [
                index for index, node in enumerate(self.board["reserved"], 1) if node.get("user") == device
            ]
            tree[f"/proc/device-tree/{device}/compatible"] = fixed(f"{compatible}\0".encode())
            tree[f"/proc/device-tree/{device}/memory-region"] = fixed(struct.pack(f">{len(named)}I", *named))
        for index, node in enumerate(self.board["reserved"], 1):
            if "user" in node:
                tree[f"{base}/{node['name']}/phandle"] = fixed(struct.pack(">I", index))
            tree[f"{base}/{node['name']}/reg"] = fixed(struct.pack(">QQ", node["address"], node["size"]))
            tree[f"{base}/{node['name']}/{node['kind']}"] = fixed(b"")
            for name in node.keys() & {"status", "compatible"}:
                tree[f"{base}/{node['name']}/{name}"] = fixed(node[name].encode() + b"\0")
        return tree

    def iomem(self) -> bytes:
        lines, start = [], 0x80000000
        for node in sorted(self.board["reserved"], key=lambda node: node["address"]):
            if node["kind"] == "no-map" and self.board["reservationsHold"]:
                end = node["address"] + node["size"]
                if start < node["address"]:
                    lines.append(f"{start:08x}-{node['address'] - 1:08x} : System RAM")
                lines.append(f"{node['address']:08x}-{end - 1:08x} : reserved")
                start = end
        return "\n".join([*lines, f"{start:08x}-ffffffff : System RAM\n"]).encode()

    def tree(self) -> Tree:
        board, remoteproc = self.board, self.remoteproc
        dsp, m33 = "/sys/class/remoteproc/remoteproc0", "/sys/class/remoteproc/remoteproc1"
        tree: Tree = {
            f"{dsp}/name": fixed(b"imx-dsp-rproc\n"),
            f"{dsp}/state": File(lambda offset: b"running\n"[offset:], lambda _: self.happen("dsp")),
            f"{m33}/name": fixed(f"{board['coreName']}\n".encode()),
            f"{m33}/device/of_node": Link(lambda: "/proc/device-tree/remoteproc-cm33"),
            f"{m33}/state": self.attribute("state", lambda: board["state"], remoteproc.set_state),
            f"{m33}/firmware": self.attribute(
                "firmware",
                lambda: "unknown" if board["state"] == "attached" else board["firmware"],
                remoteproc.set_firmware,
            ),
            f"{m33}/recovery": self.attribute("recovery", lambda: "enabled", remoteproc.recover),
            "/sys/module/firmware_class/parameters/path": fixed(b"\n"),
            "/sys/kernel/debug": None,
            "/proc/self": Link(lambda: "/.proc/self"),
            "/proc/cmdline": fixed(f"{board['commandLine']}\n".encode()),
            "/proc/iomem": fixed(self.iomem()),
            "/dev/mem": Link(self.memory_device, root_only=True),
            "/dev/null": Link(lambda: "/.null"),
            "/dev/kmsg": File(self.read_message, size=len(self.messages), root_only=True),
            FIRMWARE.rstrip("/"): None,
            **{FIRMWARE + name: self.stored_file(name) for name in self.files},
            **self.device_tree(),
            **self.rpmsg(),
        }
        if board["npu"]:
            tree["/dev/ethosu0"] = File(lambda _: b"", lambda _: None, lambda: self.happen("npu"))
        if board["debugfs"]:
            traces = "/sys/kernel/debug/remoteproc/remoteproc1"
            tree[traces] = None
            tree["/sys/kernel/debug/clk/clk_summary"] = fixed(b" ml_root 1 1 0 500000000\n usdhc1 0 0 0 0\n")
            if remoteproc.trace:
                tree[f"{traces}/trace0"] = File(self.read_trace, on_open=self.open_trace, root_only=True)
        return tree


def lay_out(root: str) -> None:
    """The machine's programs and files are shared. Its kernel's are not."""
    for name in ("lib", "run", ".linux", ".proc"):
        os.mkdir(f"{root}/{name}")
    for name in ("sys", "proc", "dev"):
        os.symlink(f"/.linux/{name}", f"{root}/{name}")
    os.symlink("/.linux/firmware", f"{root}/lib/firmware")
    for name in set(os.listdir("/usr/lib")) - {"firmware"}:
        os.symlink(f"/usr/lib/{name}", f"{root}/lib/{name}")
    with open(f"{root}/.null", "wb"):
        subprocess.run(["mount", "--bind", "/dev/null", f"{root}/.null"], check=True)
    subprocess.run(["mount", "--rbind", "/proc", f"{root}/.proc"], check=True)
    for name, private in PRIVATE_PARTS.items():
        os.mkdir(f"{root}/{name}")
        if os.path.isdir(f"/{name}"):
            os.mkdir(f"{root}/.{name}")
            subprocess.run(["mount", "--rbind", f"/{name}", f"{root}/.{name}"], check=True)
            for part in set(os.listdir(f"/{name}")) - private:
                os.symlink(f"/.{name}/{part}", f"{root}/{name}/{part}")
    for entry in os.scandir("/"):
        if entry.name in (*OWN_FOLDERS, *PRIVATE_PARTS) or not entry.is_dir():
            continue
        if entry.is_symlink():
            os.symlink(os.readlink(entry), root + entry.path)
        elif os.access(entry, os.R_OK):
            os.mkdir(root + entry.path)
            subprocess.run(["mount", "--rbind", entry.path, root + entry.path], check=True)


def main() -> None:
    folder = sys.argv[1]
    lay_out(f"{folder}/root")
    linux = Linux(folder, {})
    files = FileSystem(f"{folder}/root/.linux", linux.tree, linux.create, linux.unlink)
    linux.obey()
    while True:
        if 0 in select.select([0, files.device], [], [])[0]:
            linux.obey()
        else:
            files.serve_one()


if __name__ == "__main__":
    main()
