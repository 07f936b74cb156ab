// SysTick, because QEMU has no DWT, a DWT stops in sleep, and any other timer may be the app's.
#include "core/time_base.h"

#include <algorithm>

#include "config.h"
#include "core/cortex_m.h"
#include "core/kernel.h"
#include "et_cm33/app.h"

// The SysTick_Handler of the app or of its kernel, which the build renames.
extern "C" [[gnu::weak]] void et_cm33_app_systick();

namespace et_cm33 {
namespace {

constexpr uintptr_t kControl = 0xE000E010;
constexpr uintptr_t kReload = 0xE000E014;
constexpr uintptr_t kValue = 0xE000E018;
constexpr uint32_t kCountCoreClockAndInterrupt = 7;
constexpr uintptr_t kInterruptState = 0xE000ED04;
constexpr uint32_t kPending = 1 << 26;

// Nearly the longest, and one that nobody else would choose, so that a takeover shows.
constexpr uint32_t kOwnPeriod = (1 << 24) - 3;
// Less than this is over before the counter is set up for it.
constexpr uint32_t kShortestSleep = 512;

uint32_t period = kOwnPeriod;
// When the counter next reaches 0, as far as the handler has counted.
uint64_t period_end = kOwnPeriod;
uint64_t latest_reading;

bool is_pending() { return (system_register(kInterruptState) & kPending) != 0; }

bool is_taken_over() { return !ET_CM33_RUNNER && period != kOwnPeriod; }

// The time since the latest reading is lost. A tickless kernel changes the reload value all the
// time, and still keeps to its first period.
void follow_takeover() {
  if (ET_CM33_RUNNER || (kHasKernel && is_taken_over())) return;
  const uint32_t found = system_register(kReload) + 1;
  if (found == period) return;
  period = found;
  period_end = latest_reading + period;
}

}  // namespace

void start_time_base() {
  system_register(kReload) = kOwnPeriod - 1;
  system_register(kValue) = 0;
  system_register(kControl) = kCountCoreClockAndInterrupt;
  asm volatile("cpsie i");
}

extern "C" void SysTick_Handler() {
  {
    const MaskedInterrupts masked;
    follow_takeover();
    if (!ET_CM33_RUNNER) latest_reading = std::max(latest_reading, period_end);
    period_end += period;
  }
  if (is_taken_over() && et_cm33_app_systick != nullptr) et_cm33_app_systick();
}

extern "C" uint64_t et_cm33_cycles() {
  const MaskedInterrupts masked;
  follow_takeover();
  bool is_uncounted;
  uint32_t value;
  do {
    is_uncounted = is_pending();
    value = system_register(kValue);
  } while (is_uncounted != is_pending());
  // The interrupt comes as the counter reaches 0, so 0 opens a period.
  const int32_t since_end = (is_uncounted ? period : 0) - (value == 0 ? period : value);
  if (ET_CM33_RUNNER) return period_end + since_end;
  return latest_reading = std::max<int64_t>(latest_reading, period_end + since_end);
}

bool wake_by(uint64_t cycle) {
  if (cycle >= period_end) return true;
  const uint64_t now = et_cm33_cycles();
  if (ET_CM33_RUNNER || is_taken_over() || is_pending() || cycle < now + kShortestSleep)
    return false;
  // One short period, and then the usual ones again.
  system_register(kReload) = cycle - now - 1;
  system_register(kValue) = 0;
  while (system_register(kValue) == 0) {
  }
  system_register(kReload) = kOwnPeriod - 1;
  period_end = cycle;
  return true;
}

extern "C" void et_cm33_skip_ticks(uint32_t ticks) {
  const MaskedInterrupts masked;
  follow_takeover();
  period_end += uint64_t{ticks} * period;
}

}  // namespace et_cm33
