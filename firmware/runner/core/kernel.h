// What the portable code asks of FreeRTOS. Without it, none of this costs anything.
#pragma once

#include "et_cm33/wait.h"

namespace et_cm33 {

#ifdef ET_CM33_FREERTOS
constexpr bool kHasKernel = true;
#else
constexpr bool kHasKernel = false;
#endif

// What only one task at a time may use.
enum class Shared { kConsole, kMessages, kModels, kCount };

namespace kernel {

// Whether the caller is a task that may block.
bool can_block();
bool wait(et_cm33_event_t& event, bool (*holds)(void*), void* argument, uint64_t deadline);
void sleep(uint64_t deadline);
void signal(et_cm33_event_t& event);
void lock(Shared shared);
void unlock(Shared shared);

void report_stacks();
// Null before the scheduler starts.
const char* running_task();

}  // namespace kernel

using Report = void (*)(const char*, const char*, uint32_t);

// Runs `report`, which never returns, on the main stack and with interrupts masked. So no task
// needs room for a failure's report, and none runs again.
extern "C" [[noreturn]] void et_cm33_stop(const char*, const char*, uint32_t, Report report);

// A task may hold it more than once.
class Lock {
 public:
  explicit Lock(Shared shared) : shared_(shared) {
    if constexpr (kHasKernel) {
      is_held_ = kernel::can_block();
      if (is_held_) kernel::lock(shared_);
    }
  }
  ~Lock() {
    if constexpr (kHasKernel) {
      if (is_held_) kernel::unlock(shared_);
    }
  }
  Lock(const Lock&) = delete;

 private:
  Shared shared_;
  bool is_held_ = false;
};

}  // namespace et_cm33
