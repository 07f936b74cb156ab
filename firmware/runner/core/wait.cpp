#include "et_cm33/wait.h"

#include "core/cortex_m.h"
#include "core/kernel.h"
#include "core/sleep.h"
#include "core/time_base.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

namespace et_cm33 {

extern "C" uint64_t et_cm33_deadline(uint32_t timeout_ms) {
  if (timeout_ms == ET_CM33_FOREVER) return UINT64_MAX;
  return et_cm33_cycles() + uint64_t{timeout_ms} * (board_cpu_hz() / 1000);
}

extern "C" bool et_cm33_wait(et_cm33_event_t* event, bool (*holds)(void*), void* argument,
                             uint64_t deadline) {
  if constexpr (kHasKernel) {
    if (kernel::can_block()) return kernel::wait(*event, holds, argument, deadline);
  }
  for (;;) {
    const MaskedInterrupts masked;
    if (holds(argument)) return true;
    if (et_cm33_cycles() >= deadline) return false;
    if (event->interrupt != ET_CM33_POLLED && wake_by(deadline)) sleep_until(event->interrupt);
  }
}

extern "C" void et_cm33_signal(et_cm33_event_t* event) {
  if constexpr (kHasKernel) kernel::signal(*event);
}

extern "C" void et_cm33_sleep(uint32_t milliseconds) {
  const uint64_t end = et_cm33_deadline(milliseconds);
  if constexpr (kHasKernel) {
    if (kernel::can_block()) return kernel::sleep(end);
  }
  while (et_cm33_cycles() < end) {
    const MaskedInterrupts masked;
    if (wake_by(end) && et_cm33_cycles() < end) sleep_core();
  }
}

}  // namespace et_cm33
