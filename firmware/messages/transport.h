// What both ways of sending messages share.
#pragma once

#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "et_cm33/messages.h"

namespace et_cm33::messages {

class Deadline {
 public:
  explicit Deadline(uint32_t timeout_ms)
      : end_(timeout_ms == ET_CM33_FOREVER
                 ? UINT64_MAX
                 : et_cm33_cycles() + uint64_t{timeout_ms} * (board_cpu_hz() / 1000)) {}

  bool has_passed() const { return et_cm33_cycles() >= end_; }

  // Waits for what an interrupt makes true. SysTick wakes the core once a period, so it sleeps
  // only while more than that is left.
  template <typename Condition>
  bool wait_until(Condition holds) const {
    constexpr uint32_t kSysTickPeriod = 1 << 24;
    while (!holds()) {
      const uint64_t now = et_cm33_cycles();
      if (now >= end_) return false;
      if (end_ - now <= kSysTickPeriod) continue;
      // While masked, an interrupt cannot slip between the test and the sleep, and still ends it.
      asm volatile("cpsid i" ::: "memory");
      if (!holds()) asm volatile("dsb; wfi");
      asm volatile("cpsie i; isb" ::: "memory");
    }
    return true;
  }

 private:
  uint64_t end_;
};

inline void prepare_to_send(size_t bytes) {
  if (bytes == 0 || bytes > ET_CM33_MESSAGE_BYTES)
    et_cm33_fail("messages", "a message has 1 to 496 bytes");
  et_cm33_report_usage();
}

}  // namespace et_cm33::messages
