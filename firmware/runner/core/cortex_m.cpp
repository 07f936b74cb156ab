#include "core/cortex_m.h"

#include "et_cm33/app.h"

namespace et_cm33 {
namespace {

constexpr uintptr_t kSysTickControl = 0xE000E010;
constexpr uintptr_t kSysTickReload = 0xE000E014;
constexpr uintptr_t kSysTickValue = 0xE000E018;
constexpr uint32_t kCountCoreClockAndInterrupt = 7;
constexpr uint32_t kSysTickPeriod = 1 << 24;
constexpr uintptr_t kInterruptState = 0xE000ED04;
constexpr uint32_t kSysTickPending = 1 << 26;
constexpr uint32_t kSysTickClearPending = 1 << 25;
constexpr uint32_t kStackPaint = 0xC5C5A3A3;

volatile uint32_t periods;

}  // namespace

void guard_stack() {
  uint32_t* in_use;
  asm volatile("msr msplim, %1; mov %0, sp" : "=r"(in_use) : "r"(__StackLimit));
  for (volatile uint32_t* word = __StackLimit; word < in_use; ++word) *word = kStackPaint;
}

size_t stack_size() {
  return reinterpret_cast<uintptr_t>(__StackTop) - reinterpret_cast<uintptr_t>(__StackLimit);
}

size_t stack_used() {
  const volatile uint32_t* word = __StackLimit;
  size_t used = stack_size();
  for (; used > 0 && *word == kStackPaint; ++word) used -= sizeof *word;
  return used;
}

// SysTick, because QEMU has no DWT and a chip may keep its DWT off until a debugger attaches.
void start_cycle_counter() {
  system_register(kSysTickReload) = kSysTickPeriod - 1;
  system_register(kSysTickValue) = 0;
  system_register(kSysTickControl) = kCountCoreClockAndInterrupt;
  asm volatile("cpsie i");
}

void sleep_forever() {
  asm volatile("cpsid i");
  system_register(kSysTickControl) = 0;
  system_register(kInterruptState) = kSysTickClearPending;
  for (;;) asm volatile("dsb; wfi");
}

extern "C" void SysTick_Handler() { periods = periods + 1; }

extern "C" uint64_t et_cm33_cycles() {
  const auto is_pending = [] { return (system_register(kInterruptState) & kSysTickPending) != 0; };
  for (;;) {
    const uint32_t counted = periods;
    const bool uncounted = is_pending();
    // The interrupt comes as the counter reaches 0, so 0 opens a period.
    const uint32_t ticks = (kSysTickPeriod - system_register(kSysTickValue)) % kSysTickPeriod;
    if (uncounted == is_pending() && counted == periods) {
      return uint64_t{counted + uncounted} * kSysTickPeriod + ticks;
    }
  }
}

}  // namespace et_cm33
