// Stops the core until an interrupt.
#pragma once

#include "core/cortex_m.h"
#include "core/kernel.h"

namespace et_cm33 {

constexpr uintptr_t kSetEnabled = 0xE000E100;
constexpr uintptr_t kClearEnabled = 0xE000E180;

// An interrupt ends this even while it is masked, so none can slip in between a test and the sleep.
// BASEPRI would hold it off, and FreeRTOS leaves that raised until its scheduler starts.
inline void sleep_core() {
  if (!kHasKernel) {
    asm volatile("dsb; wfi" ::: "memory");
    return;
  }
  uint32_t level;
  asm volatile("mrs %0, basepri; msr basepri, %1; dsb; wfi; msr basepri, %0"
               : "=&r"(level)
               : "r"(0)
               : "memory");
}

inline void sleep_until(int interrupt) {
  const uintptr_t word = interrupt / 32 * 4u;
  const uint32_t lent = ~system_register(kSetEnabled + word) & 1u << interrupt % 32;
  system_register(kSetEnabled + word) = lent;
  sleep_core();
  system_register(kClearEnabled + word) = lent;
}

}  // namespace et_cm33
