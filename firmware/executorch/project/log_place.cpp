#include <et_cm33/common.h>
#include <executorch/runtime/platform/platform.h>

void et_cm33::log_place(const char* file, unsigned line) noexcept {
  et_pal_emit_log_message(0, et_pal_log_level_t::kError, file, "", line, "", 0);
}
