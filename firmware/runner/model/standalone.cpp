// In a user's own project, these stand in for the port. The project may define any of them.
// board_npu_init and board_cache_invalidate have no default but that of et_cm33::npu: a wrong
// guess would fail quietly.
#include <cstdlib>

#include "et_cm33/app.h"
#include "et_cm33/console.h"
#include "et_cm33/model.h"

namespace et_cm33 {
void note_clocks() {}
void Line::send() { et_cm33_log(c_str()); }
}  // namespace et_cm33

[[gnu::weak]] void et_cm33_log(const char*) {}

[[gnu::weak]] uint64_t et_cm33_cycles() { return 0; }

[[gnu::weak]] void et_cm33_fail(const char*, const char* why) {
  et_cm33_log(why);
  std::abort();
}

[[gnu::weak]] void et_cm33_model_fail() { et_cm33_fail("model", et_cm33_model_error()); }
