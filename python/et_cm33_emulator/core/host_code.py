"""The path of `Meter.enter` that nearly every block takes, in the host's own machine code.

Unicorn calls it as hook(engine, address, size, words). In Python it would make the emulator twenty times
slower, and in C users would need a compiler. test/emulator/test_meter.py holds each version to the Python.
"""

import ctypes
import mmap
import platform
import sys

SYSTEM_V_ARGUMENTS = """
4189d2        mov r10d, edx
4889f0        mov rax, rsi
4989cb        mov r11, rcx
"""
WINDOWS_ARGUMENTS = """
4589c2        mov r10d, r8d
4889d0        mov rax, rdx
4d89cb        mov r11, r9
"""
X86_64 = """
49c1e220      shl r10, 0x20
4909c2        or r10, rax  ; the key
25feff0700    and eax, 0x7fffe
c1e005        shl eax, 5
498d440340    lea rax, [r11 + rax + 0x40]  ; the entry
4c3b10        cmp r10, [rax]
754d          jne miss
4d8b13        mov r10, [r11]
4d3b5308      cmp r10, [r11 + 8]
7344          jae miss
448b10        mov r10d, [rax]
4d3b5328      cmp r10, [r11 + 0x28]
740b          je in_order
4d8b5330      mov r10, [r11 + 0x30]
4c035038      add r10, [rax + 0x38]
4d0113        add [r11], r10
4c8b5008      mov r10, [rax + 8]  ; in_order:
4d0113        add [r11], r10
4c8b5010      mov r10, [rax + 0x10]
4d015310      add [r11 + 0x10], r10
4c8b5018      mov r10, [rax + 0x18]
4d015318      add [r11 + 0x18], r10
4c8b5020      mov r10, [rax + 0x20]
4d895320      mov [r11 + 0x20], r10
4c8b5028      mov r10, [rax + 0x28]
4d895328      mov [r11 + 0x28], r10
4c8b5030      mov r10, [rax + 0x30]
4d895330      mov [r11 + 0x30], r10
c3            ret
41ff6338      jmp [r11 + 0x38]  ; miss:
"""
ARM64 = """
298002aa      orr x9, x1, x2, lsl #32  ; the key
2a447f92      and x10, x1, #0x7fffe
6a140a8b      add x10, x3, x10, lsl #5  ; the entry, less 0x40
4b3144a9      ldp x11, x12, [x10, #0x40]
3f010beb      cmp x9, x11
a1020054      b.ne miss
692c40a9      ldp x9, x11, [x3]
3f010beb      cmp x9, x11
42020054      b.hs miss
29010c8b      add x9, x9, x12
6bb042a9      ldp x11, x12, [x3, #0x28]
4d3947a9      ldp x13, x14, [x10, #0x70]
8c010e8b      add x12, x12, x14
3f000beb      cmp x1, x11
ec038c9a      csel x12, xzr, x12, eq
29010c8b      add x9, x9, x12
690000f9      str x9, [x3]
6d1800f9      str x13, [x3, #0x30]
6b3041a9      ldp x11, x12, [x3, #0x10]
4d3945a9      ldp x13, x14, [x10, #0x50]
6b010d8b      add x11, x11, x13
8c010e8b      add x12, x12, x14
6b3001a9      stp x11, x12, [x3, #0x10]
4b3146a9      ldp x11, x12, [x10, #0x60]
6b3002a9      stp x11, x12, [x3, #0x20]
c0035fd6      ret
701c40f9      ldr x16, [x3, #0x38]  ; miss:
00021fd6      br x16
"""
#: By `platform.machine()`.
LISTINGS = {
    "x86_64": SYSTEM_V_ARGUMENTS + X86_64,
    "AMD64": WINDOWS_ARGUMENTS + X86_64,
    "aarch64": ARM64,
    "arm64": ARM64,
}
PAGE_EXECUTE_READ = 0x20


def assemble(listing: str) -> bytes:
    return bytes.fromhex("".join(line.split()[0] for line in listing.splitlines() if line))


def load_hook() -> "ctypes.Array[ctypes.c_char] | None":
    """None on any other processor, and where the system lets no program make code."""
    listing = LISTINGS.get(platform.machine())
    if listing is None or ctypes.sizeof(ctypes.c_void_p) != 8:
        return None
    page = (ctypes.c_char * mmap.PAGESIZE).from_buffer(mmap.mmap(-1, mmap.PAGESIZE))
    page.raw = assemble(listing)
    size = ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        before = ctypes.byref(ctypes.c_ulong())
        is_executable = ctypes.windll.kernel32.VirtualProtect(page, size, PAGE_EXECUTE_READ, before) != 0
    else:
        is_executable = ctypes.CDLL(None).mprotect(page, size, mmap.PROT_READ | mmap.PROT_EXEC) == 0
    return page if is_executable else None
