#include "core/cortex_m.h"

namespace et_cm33 {
namespace {

constexpr uintptr_t kSysTickControl = 0xE000E010;
constexpr uintptr_t kInterruptState = 0xE000ED04;
constexpr uint32_t kSysTickClearPending = 1 << 25;
constexpr uint32_t kStackPaint = 0xC5C5A3A3;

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

void sleep_forever() {
  asm volatile("cpsid i");
  system_register(kSysTickControl) = 0;
  system_register(kInterruptState) = kSysTickClearPending;
  for (;;) asm volatile("dsb; wfi");
}

}  // namespace et_cm33
