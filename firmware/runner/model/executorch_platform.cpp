// What ExecuTorch asks of a platform.
#include <executorch/runtime/platform/platform.h>

#include <cstring>
#include <new>

#include "core/session.h"
#include "et_cm33/app.h"
#include "model/pool.h"

using et_cm33::method_pool;

void et_pal_init() {}

void et_pal_abort() { et_cm33::fail("abort", "a check in ExecuTorch failed: see its last line"); }

et_timestamp_t et_pal_current_ticks() { return et_cm33_cycles(); }

// With minimal logging the message is empty, and the place in the source is the diagnosis.
void et_pal_emit_log_message(et_timestamp_t, et_pal_log_level_t level, const char* file,
                             const char*, size_t line, const char* message, size_t length) {
  const char letter = static_cast<char>(level);
  et_cm33::Line log;
  log.text(&letter, 1).text(" [").text(file).text(":").number(line).text("] ");
  log.text(message, length).send();
}

// One inference per start, so nothing needs freeing, and the method pool accounts for everything.
void* et_pal_allocate(size_t bytes) { return operator new(bytes); }
void et_pal_free(void*) {}

void* operator new(size_t bytes) { return method_pool.allocate(bytes, alignof(max_align_t)); }
void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return operator new(bytes); }
void operator delete(void*) noexcept {}
void operator delete(void*, size_t) noexcept {}
void operator delete[](void*) noexcept {}
void operator delete[](void*, size_t) noexcept {}
