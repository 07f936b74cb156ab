// Counts cycles with SysTick, which an app or its kernel may take over at any time.
#pragma once

#include <cstdint>

namespace et_cm33 {

void start_time_base();

// Makes SysTick interrupt no later than that cycle, if it can. Call it with interrupts masked.
bool wake_by(uint64_t cycle);

// A tickless kernel slept through so many of its ticks.
extern "C" void et_cm33_skip_ticks(uint32_t ticks);

}  // namespace et_cm33
