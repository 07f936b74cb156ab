// The parts of Armv8-M that are the same on every board.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" uint32_t __StackLimit[], __StackTop[];

namespace et_cm33 {

inline volatile uint32_t& system_register(uintptr_t address) {
  return *reinterpret_cast<volatile uint32_t*>(address);
}

// Makes an overflow fault, and paints the free stack so that its use can be measured.
void guard_stack();
size_t stack_size();
size_t stack_used();

void start_cycle_counter();

[[noreturn]] void sleep_forever();

}  // namespace et_cm33
