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

// Called on both sides of an inference, since another processor may own the clocks.
void note_clocks();

}  // namespace et_cm33
