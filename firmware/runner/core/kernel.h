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
