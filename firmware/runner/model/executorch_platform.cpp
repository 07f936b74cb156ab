// What ExecuTorch asks of a platform.
#include <executorch/runtime/platform/platform.h>

#include <new>

#include "et_cm33/app.h"
#include "et_cm33/console.h"
#include "model/failure.h"

void et_pal_init() {}

void et_pal_abort() {
  et_cm33::raise("abort", 0, "a check in ExecuTorch failed: see its last line");
}

et_timestamp_t et_pal_current_ticks() { return et_cm33_cycles(); }

// With minimal logging the message is empty, and the place in the source is the diagnosis.
void et_pal_emit_log_message(et_timestamp_t, et_pal_log_level_t level, const char* file,
                             const char*, size_t line, const char* message, size_t length) {
  const char letter = static_cast<char>(level);
  et_cm33::Line log;
  log.text(&letter, 1).text(" [").text(file).text(":").number(line).text("]");
  log.text(length > 0 ? " " : "").text(message, length).send();
}

void* et_pal_allocate(size_t bytes) { return operator new(bytes, std::nothrow); }
void et_pal_free(void* memory) { operator delete(memory); }
