// The parts of Armv8-M that are the same on every board.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" uint32_t __StackLimit[], __StackTop[];

namespace et_cm33 {

inline volatile uint32_t& system_register(uintptr_t address) {
  return *reinterpret_cast<volatile uint32_t*>(address);
}

inline volatile uint8_t& interrupt_priority(int interrupt) {
  return *reinterpret_cast<volatile uint8_t*>(0xE000E400 + interrupt);
}

// Makes an overflow fault, and paints the free stack so that its use can be measured.
void guard_stack();
size_t stack_size();
size_t stack_used();

class MaskedInterrupts {
 public:
  MaskedInterrupts() { asm volatile("mrs %0, primask; cpsid i" : "=r"(before_)::"memory"); }
  ~MaskedInterrupts() { asm volatile("msr primask, %0; isb" ::"r"(before_) : "memory"); }
  MaskedInterrupts(const MaskedInterrupts&) = delete;

 private:
  uint32_t before_;
};

[[noreturn]] void sleep_forever();

}  // namespace et_cm33
