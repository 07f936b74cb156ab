"""Runs on a board's Linux, and works its remoteproc core for run-firmware.

Each line of stdin is a JSON request, and each gets one line in reply. When the
host goes away or falls silent, the agent stops the core that it started, removes
its upload and exits, which frees the board. Only the standard library is used.
"""

from __future__ import annotations

import binascii
import contextlib
import errno
import fcntl
import hashlib
import json
import mmap
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

# Login scripts may print on stdout too.
REPLY_PREFIX = "@et-cm33 "
CORES = "/sys/class/remoteproc"
CORE_NODE = "device/of_node"
TRACES = "/sys/kernel/debug/remoteproc"
DEVICE_TREE = "/proc/device-tree"
RESERVED_MEMORY = f"{DEVICE_TREE}/reserved-memory"
CHANNELS = "/sys/class/rpmsg"
MESSAGE_DRIVER = "/sys/bus/rpmsg/drivers/rpmsg_chrdev"
# The name and address that firmware/messages/rpmsg.cpp announces.
APP_CHANNEL = ("rpmsg-raw", "30")
MESSAGE_BYTES = 496
FIRMWARE_PATH_PARAMETER = "/sys/module/firmware_class/parameters/path"
LOCK = "/run/et-cm33.lock"
UPLOAD_PREFIX = "et-cm33-"
IDLE_SECONDS = 30
# A start can sit in the kernel's firmware fallback for a minute.
WORK_SECONDS = 90
# Each earlier "start" raised the core's use count, and each "stop" lowers it by one.
MAX_STOPS = 100
MAX_TRACE_READS = 10
MAX_TRACE_BYTES = 16 << 20
# Its driver takes memory only while NXP's firmware has the core.
NPU_COMPATIBLE = "arm,ethosu"
# The secure world's regions, which no device need name.
SECURE_REGION = re.compile(r"(op-?tee|tee|ele|atf|tf-?a|bl3\d|secure)([-_@]|$)")


def read_bytes(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def read_text(path: str) -> str:
    return (read_bytes(path) or b"").decode(errors="replace").strip("\0\n")


def read_trace(path: str) -> bytes | None:
    """One read() only. A second would copy what was added since from an odd address, which faults in
    Device memory and oopses the kernel."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(MAX_TRACE_BYTES)
    except FileNotFoundError:
        return None


def list_folder(path: str) -> list[str]:
    return sorted(os.listdir(path)) if os.path.isdir(path) else []


def encode(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def cells(path: str, default: int) -> int:
    value = read_bytes(path)
    return default if value is None else int.from_bytes(value, "big")


def reserved_cells() -> tuple[int, int]:
    return cells(f"{RESERVED_MEMORY}/#address-cells", 2), cells(f"{RESERVED_MEMORY}/#size-cells", 1)


def compatibles(node: str) -> set[str]:
    return set(read_text(f"{node}/compatible").split("\0")) - {""}


def other_users(ours: set[str]) -> dict[bytes, str]:
    """By a region's phandle, the device that names it and is compatible with none of `ours`."""
    users = {}
    for node, _, properties in os.walk(DEVICE_TREE):
        if "memory-region" not in properties or compatibles(node) & ours:
            continue
        if read_text(f"{node}/status") != "disabled":
            phandles = read_bytes(f"{node}/memory-region") or b""
            for start in range(0, len(phandles), 4):
                users[phandles[start : start + 4]] = node[len(DEVICE_TREE) :]
    return users


def owner_of(region: str, users: dict[bytes, str]) -> str | None:
    user = users.get(read_bytes(f"{region}/phandle") or b"")
    driver = min(compatibles(region) - {"shared-dma-pool"}, default=None)
    return user or driver or ("the secure world" if SECURE_REGION.match(os.path.basename(region)) else None)


def reserved_memory(core_node: str) -> Iterator[dict[str, Any]]:
    users = other_users(compatibles(core_node) | {NPU_COMPATIBLE})
    address_bytes, step = 4 * reserved_cells()[0], 4 * sum(reserved_cells())
    for name in list_folder(RESERVED_MEMORY):
        node = f"{RESERVED_MEMORY}/{name}"
        if not os.path.isdir(node) or read_text(f"{node}/status") not in ("", "ok", "okay"):
            continue
        reg = read_bytes(f"{node}/reg") or b""
        for start in range(0, len(reg), step):
            yield {
                "name": name,
                "address": int.from_bytes(reg[start : start + address_bytes], "big"),
                "size": int.from_bytes(reg[start + address_bytes : start + step], "big"),
                "noMap": os.path.exists(f"{node}/no-map"),
                "isDefaultPool": os.path.exists(f"{node}/linux,cma-default"),
                "owner": owner_of(node, users),
            }


def node_lines(node: str) -> Iterator[str]:
    """A device-tree node and those below it, a property a line."""
    for name in list_folder(node):
        path = f"{node}/{name}"
        if os.path.isdir(path):
            yield from node_lines(path)
            continue
        value = read_bytes(path) or b""
        words = re.findall("........", value.hex())
        is_text = re.fullmatch(rb"([ -~]+\0)+", value)
        shown = value.decode().replace("\0", " ") if is_text else " ".join(words)
        yield f"{path[len(DEVICE_TREE) :]} {shown}".rstrip()


def matching_lines(pattern: str, text: str) -> str:
    return "\n".join(line for line in text.splitlines() if re.search(pattern, line))


def read_if_allowed(path: str) -> str:
    try:
        return read_text(path)
    except OSError as error:
        return str(error)


def read_kernel_log(descriptor: int) -> str:
    records = b""
    while len(records) < 1 << 18:
        try:
            record = os.read(descriptor, 8192)
        except BrokenPipeError:
            continue  # The ring buffer overtook this reader.
        except OSError:
            break
        if not record:
            break
        records += record
    lines = records.decode(errors="replace").splitlines()
    return "\n".join(line.partition(";")[2] for line in lines if not line.startswith(" "))


def refusal_to_open(path: str, flags: int) -> str | None:
    try:
        os.close(os.open(path, flags))
    except OSError as error:
        return errno.errorcode.get(error.errno or 0)
    return None


@contextlib.contextmanager
def mapped_words(address: int, size: int) -> Iterator[memoryview]:
    """Reserved memory is Device memory: read() and write() fail on it, and memcpy may raise SIGBUS."""
    skipped = address % mmap.PAGESIZE
    length = -(-(skipped + size) // mmap.PAGESIZE) * mmap.PAGESIZE
    descriptor = os.open("/dev/mem", os.O_RDWR | os.O_SYNC)
    try:
        memory = mmap.mmap(descriptor, length, offset=address - skipped)
    finally:
        os.close(descriptor)
    with memory, memoryview(memory) as view, view[skipped:].cast("I") as words:
        yield words


def copy_words(target: memoryview, source: memoryview, size: int) -> None:
    for index in range(-(-size // 4)):
        target[index] = source[index]


def read_memory(address: int, size: int) -> bytes:
    copy = bytearray(size + -size % 4)
    with mapped_words(address, size) as words:
        copy_words(memoryview(copy).cast("I"), words, size)
    return bytes(copy[:size])


class Agent:
    """Each public method is a request."""

    def __init__(self) -> None:
        self._core = ""
        self._lock: int | None = None
        self._kernel_log: int | None = None
        self._channel: int | None = None
        self._uploads: set[str] = set()
        self._earlier_firmware: str | None = None

    def _read(self, attribute: str) -> str:
        return read_text(f"{CORES}/{self._core}/{attribute}")

    def _write(self, attribute: str, value: str) -> None:
        descriptor = os.open(f"{CORES}/{self._core}/{attribute}", os.O_WRONLY)
        try:
            os.write(descriptor, value.encode())
        finally:
            os.close(descriptor)

    def _firmware_folder(self) -> str:
        custom = read_text(FIRMWARE_PATH_PARAMETER)
        return custom if custom and os.access(custom, os.W_OK) else "/lib/firmware"

    def survey(self, core: str, npu_device: str, compatible: str | None = None) -> dict[str, Any]:
        names = {folder: read_text(f"{CORES}/{folder}/name") for folder in list_folder(CORES)}
        matches = [folder for folder in names if compatible in compatibles(f"{CORES}/{folder}/{CORE_NODE}")]
        self._core = next(iter(matches + [folder for folder in names if names[folder] == core]), "")
        state = f"{CORES}/{self._core}/state"
        return {
            "cores": list(names.values()),
            "core": names.get(self._core),
            "state": read_text(state) if self._core else None,
            "stateRefusal": refusal_to_open(state, os.O_WRONLY) if self._core else None,
            "memoryRefusal": refusal_to_open("/dev/mem", os.O_RDWR),
            "hasDebugfs": os.path.isdir(TRACES),
            # Opening this device would boot NXP's firmware on the core.
            "hasNpuDevice": os.path.exists(npu_device),
            "commandLine": read_text("/proc/cmdline"),
            "iomem": read_text("/proc/iomem"),
            "reserved": list(reserved_memory(f"{CORES}/{self._core}/{CORE_NODE}")),
            "cells": reserved_cells() if os.path.isdir(RESERVED_MEMORY) else None,
        }

    def describe(self) -> dict[str, str]:
        """For doctor's report: only what bears on the core, since the rest may name the board's owner."""
        log = ""
        with contextlib.suppress(OSError):
            log = read_kernel_log(os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK))
        nodes = [name for name in list_folder(DEVICE_TREE) if re.search("cm33|ethosu|^memory", name)]
        versions = [
            read_text(f"{DEVICE_TREE}/model"),
            matching_lines("^PRETTY_NAME=", read_text("/etc/os-release")),
            f"Linux {os.uname().release} {os.uname().machine}",
            f"Python {sys.version.split()[0]}",
        ]
        clocks = read_if_allowed("/sys/kernel/debug/clk/clk_summary")
        return {
            "Versions": "\n".join(versions),
            "Kernel command line": read_text("/proc/cmdline"),
            "Device tree": "\n".join(line for name in nodes for line in node_lines(f"{DEVICE_TREE}/{name}")),
            "Reserved memory": "\n".join(node_lines(RESERVED_MEMORY)),
            "/proc/iomem": matching_lines(r"^\S.* : (System RAM|reserved)$", read_text("/proc/iomem")),
            "Clocks": matching_lines(r"^\s*(clock|c?m33|ml|mu1|sys_pll)|Errno", clocks),
            "Kernel messages": matching_lines("(?i)rproc|remoteproc|ethos|rpmsg|reserved mem", log),
        }

    def claim(self, holder: str) -> str | None:
        """Takes the board, or says who has it."""
        os.makedirs(os.path.dirname(LOCK), exist_ok=True)
        lock = os.open(LOCK, os.O_RDWR | os.O_CREAT, 0o644)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            return read_text(LOCK) or "another job"
        os.ftruncate(lock, 0)
        os.write(lock, holder.encode())
        self._lock = lock
        with contextlib.suppress(OSError):
            self._kernel_log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
            os.lseek(self._kernel_log, 0, os.SEEK_END)
        folder = self._firmware_folder()
        self._uploads = {
            f"{folder}/{name}"
            for name in list_folder(folder)
            if name.startswith(UPLOAD_PREFIX) and name.endswith(".upload")
        }
        return None

    def stop(self) -> str:
        """A write of "stop" succeeds whether or not the core stops, so only `state` counts."""
        for _ in range(MAX_STOPS):
            state = self._read("state")
            if state == "offline":
                break
            try:
                self._write("state", "start" if state == "detached" else "stop")
            except OSError:
                if state == "crashed":
                    # Older kernels stop a crashed core only after its recovery.
                    with contextlib.suppress(OSError):
                        self._write("recovery", "recover")
                time.sleep(0.02)
        return self._read("state")

    def upload(self, name: str, offset: int, data: str) -> None:
        os.makedirs(self._firmware_folder(), exist_ok=True)
        path = f"{self._firmware_folder()}/{name}"
        self._uploads.add(path)
        with open(path, "ab" if offset else "wb") as file:
            file.write(binascii.a2b_base64(data))

    def file_digest(self, name: str) -> str:
        return hashlib.sha256(read_bytes(f"{self._firmware_folder()}/{name}") or b"").hexdigest()

    def write_memory(self, address: int, data: str) -> None:
        content = binascii.a2b_base64(data)
        with mapped_words(address, len(content)) as words:
            copy_words(words, memoryview(content + bytes(-len(content) % 4)).cast("I"), len(content))

    def read_memory(self, address: int, size: int) -> str:
        return encode(read_memory(address, size))

    def memory_digest(self, address: int, size: int) -> str:
        return hashlib.sha256(read_memory(address, size)).hexdigest()

    def select(self, name: str) -> str:
        if self._earlier_firmware is None:
            self._earlier_firmware = self._read("firmware")
        self._write("firmware", name)
        return self._read("firmware")

    def start(self) -> None:
        self._write("state", "start")

    def poll(self) -> dict[str, Any]:
        # A read that the next one does not continue may have been torn by a scroll.
        path = f"{TRACES}/{self._core}/trace0"
        trace = read_trace(path)
        for _ in range(MAX_TRACE_READS):
            again = read_trace(path)
            if trace is None or (again or b"").startswith(trace):
                break
            trace = again
        return {
            "trace": None if trace is None else encode(trace),
            "state": self._read("state"),
            "firmware": self._read("firmware"),
        }

    def load_message_driver(self) -> bool:
        """Older kernels do not load it when a channel appears."""
        if not os.path.isdir(MESSAGE_DRIVER):
            subprocess.run("PATH=$PATH:/sbin:/usr/sbin modprobe rpmsg_char", shell=True, capture_output=True)
        return os.path.isdir(MESSAGE_DRIVER)

    def open_messages(self) -> bool:
        """The device appears when the app first sends or receives."""
        for name in list_folder(CHANNELS) if self._channel is None else []:
            if (read_text(f"{CHANNELS}/{name}/name"), read_text(f"{CHANNELS}/{name}/dst")) == APP_CHANNEL:
                with contextlib.suppress(FileNotFoundError):
                    self._channel = os.open(f"/dev/{name}", os.O_RDWR | os.O_NONBLOCK)
        return self._channel is not None

    def send_message(self, data: str) -> bool:
        with contextlib.suppress(BlockingIOError):
            return self._channel is not None and os.write(self._channel, binascii.a2b_base64(data)) > 0
        return False

    def receive_messages(self) -> list[str]:
        messages: list[str] = []
        self.open_messages()
        with contextlib.suppress(BlockingIOError):
            while self._channel is not None and len(messages) < 1000:
                messages.append(encode(os.read(self._channel, MESSAGE_BYTES)))
        return messages

    def kernel_messages(self) -> str:
        """What the kernel has logged since the claim, or since the last call."""
        return "" if self._kernel_log is None else read_kernel_log(self._kernel_log)

    def finish(self, leave_running: bool = False) -> str | None:
        """Returns the core's state, if this agent had started it."""
        earlier, self._earlier_firmware = self._earlier_firmware, None
        uploads, self._uploads = self._uploads, set()
        try:
            if earlier is None or leave_running:
                return None
            state = self.stop()
            if state == "offline" and earlier:
                self._write("firmware", earlier)
            return state
        finally:
            for path in uploads:
                with contextlib.suppress(OSError):
                    os.remove(path)


def answer(agent: Agent, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": getattr(agent, request.pop("do"))(**request)}
    except OSError as error:
        return {"code": errno.errorcode.get(error.errno or 0, ""), "error": str(error)}


def main() -> None:
    for number in (signal.SIGALRM, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit("The host fell silent or went away."))
    agent = Agent()
    try:
        while True:
            signal.alarm(IDLE_SECONDS)
            line = sys.stdin.buffer.readline()
            if not line.endswith(b"\n"):
                break
            signal.alarm(WORK_SECONDS)
            reply = answer(agent, json.loads(line))
            signal.alarm(IDLE_SECONDS)
            print(f"\n{REPLY_PREFIX}{json.dumps(reply)}", flush=True)
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(IDLE_SECONDS)
        agent.finish()


if __name__ == "__main__":
    main()
