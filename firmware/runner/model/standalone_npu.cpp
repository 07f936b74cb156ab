// What a port's NPU start-up needs of the portable code, in a user's own project.
#include "core/cortex_m.h"
#include "core/sleep.h"
#include "et_cm33/app.h"
#include "et_cm33/wait.h"

// A project has no time base of ours.
[[gnu::weak]] uint64_t et_cm33_deadline(uint32_t) { return UINT64_MAX; }

[[gnu::weak]] bool et_cm33_wait(et_cm33_event_t* event, bool (*holds)(void*), void* argument,
                                uint64_t) {
  for (;;) {
    const et_cm33::MaskedInterrupts masked;
    if (holds(argument)) return true;
    et_cm33::sleep_until(event->interrupt);
  }
}
