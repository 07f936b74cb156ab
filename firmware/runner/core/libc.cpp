// What newlib and libstdc++ expect of a system. The linker keeps only what is used, and an app
// may replace the weak ones. `used` keeps them through -flto, which cannot see the library's calls.
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>

#include "config.h"
#include "core/session.h"

using et_cm33::error;
using et_cm33::fail;
using et_cm33::Line;

extern "C" {

// The library's own versions of these four would link printf, signals or exceptions.
[[gnu::used]] void abort() { fail("abort", "abort() was called"); }

[[gnu::used]] void __assert_func(const char* file, int line, const char*, const char*) {
  fail(error("abort").text("an assertion failed at ").text(file).text(":").number(line));
}

[[gnu::used]] void __cxa_pure_virtual() { abort(); }

// Firmware never exits, so destructors need no record.
[[gnu::used]] int __aeabi_atexit(void*, void (*)(void*), void*) { return 0; }
[[gnu::weak, gnu::used]] void* __dso_handle;

[[gnu::weak, gnu::used]] void _init() {}
[[gnu::weak, gnu::used]] void _fini() {}

[[gnu::weak, gnu::used]] void _exit(int) {
  fail("abort", "exit() was called: return from app_main(), or call et_cm33_exit()");
}

// For std::random_device, which seeds ExecuTorch's random kernels.
[[gnu::weak, gnu::used]] int getentropy(void*, size_t) {
  fail("abort", "random numbers need a source of entropy: define getentropy()");
}

[[gnu::weak, gnu::used]] void* _sbrk(ptrdiff_t bytes) {
  alignas(8) static char heap_pool[ET_CM33_HEAP_BYTES];
  static size_t used;
  if (used + bytes > sizeof heap_pool) {
    errno = ENOMEM;
    return reinterpret_cast<void*>(-1);
  }
  used += bytes;
  return heap_pool + used - bytes;
}

[[gnu::weak, gnu::used]] int _write(int, const char* data, int bytes) {
  et_cm33::write_log(data, bytes);
  return bytes;
}

[[gnu::weak, gnu::used]] int _fstat(int, struct stat* status) {
  status->st_mode = S_IFCHR;
  return 0;
}

[[gnu::weak, gnu::used]] int _isatty(int) { return 1; }
[[gnu::weak, gnu::used]] int _read(int, char*, int) { return 0; }
[[gnu::weak, gnu::used]] int _lseek(int, int, int) { return -1; }
[[gnu::weak, gnu::used]] int _close(int) { return -1; }
[[gnu::weak, gnu::used]] int _getpid() { return 1; }
[[gnu::weak, gnu::used]] int _kill(int, int) { return -1; }

}  // extern "C"
