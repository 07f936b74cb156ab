// One start of the firmware, from its boot record to its verdict.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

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

// A figure that the host has, so that it is printed again only when it has changed.
class Reported {
 public:
  bool update(uint32_t value) { return std::exchange(successor_, value + 1) != value + 1; }

 private:
  uint32_t successor_ = 0;
};

void report_pool(Reported& reported, const char* name, size_t used, size_t size);

// Firmware with models replaces these two, which do nothing.
void report_model_usage();
// Adds the model's instruction, during an inference.
void add_instruction(Line& record);

}  // namespace et_cm33
