// One start of the firmware, from its boot record to its verdict.
#pragma once

#include <cstddef>
#include <cstdint>

#include "et_cm33/console.h"

namespace et_cm33 {

// The start of an error record, to which the caller adds its words. `status` is ExecuTorch's.
Line error(const char* stage, uint32_t status = 0);

// Sends the error and the verdict.
[[noreturn]] void fail(Line& error);
[[noreturn]] void fail(const char* stage, const char* words, uint32_t status = 0);

[[noreturn]] void finish(bool passed);

// Reports the model, which the verdict then names.
void report_model(size_t bytes, uint32_t checksum);

void report_pool(const char* name, size_t used, size_t size);

// Called before the verdict. The model runner replaces this one, which reports nothing.
void report_pools();

}  // namespace et_cm33
