// What both ways of sending messages share.
#pragma once

#include "core/kernel.h"
#include "core/session.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "et_cm33/messages.h"
#include "et_cm33/wait.h"

namespace et_cm33::messages {

// One timeout for several waits.
class Deadline {
 public:
  explicit Deadline(uint32_t timeout_ms) : end_(et_cm33_deadline(timeout_ms)) {}

  // `holds` is asked with interrupts masked.
  template <typename Condition>
  bool wait_until(et_cm33_event_t& event, Condition holds) const {
    const auto ask = [](void* condition) -> bool {
      return (*static_cast<Condition*>(condition))();
    };
    return et_cm33_wait(&event, ask, &holds, end_);
  }

 private:
  uint64_t end_;
};

[[noreturn, gnu::noinline]] inline void fail_size(const char* words, size_t bytes,
                                                  const char* limit, size_t most) {
  fail(error("messages").text(words).number(bytes).text(limit).number(most));
}

inline void prepare_to_send(size_t bytes) {
  if (bytes == 0 || bytes > ET_CM33_MESSAGE_BYTES)
    fail_size("the app sends ", bytes, " bytes, and a message has 1 to ", ET_CM33_MESSAGE_BYTES);
  et_cm33_report_usage();
}

inline void require_room(size_t bytes, size_t capacity) {
  if (bytes > capacity)
    fail_size("a message of ", bytes, " bytes came, and the app's buffer holds ", capacity);
}

}  // namespace et_cm33::messages
