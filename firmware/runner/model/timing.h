#pragma once

#include <cstdint>

namespace et_cm33 {

// Of the inferences that have finished, of all models.
struct Timing {
  uint32_t count;
  uint64_t slowest_cycles;
  uint64_t total_cycles;
};

extern Timing timing;

}  // namespace et_cm33
