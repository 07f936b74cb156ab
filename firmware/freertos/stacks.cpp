// How much of its stack each task has used, including the tasks that are gone.
#include <algorithm>
#include <cstring>

#include "FreeRTOS.h"
#include "core/cortex_m.h"
#include "core/kernel.h"
#include "core/mailbox.h"
#include "core/session.h"

namespace et_cm33 {

// actions/run/task-stacks.ts reads these from an emulator's memory.
struct TaskStack {
  // Null once the task is deleted.
  const uint32_t* volatile bottom;
  uint32_t size;
  uint32_t used;
  Reported reported;
  char name[16];
};

extern "C" {
TaskStack et_cm33_task_stacks[32];
}

namespace {

// As the kernel fills a new stack.
constexpr uint32_t kPaint = 0xA5A5A5A5;

void measure(TaskStack& stack) {
  const uint32_t* const bottom = stack.bottom;
  if (bottom == nullptr) return;
  uint32_t used = stack.size;
  for (const volatile uint32_t* word = bottom; used > stack.used && *word == kPaint; ++word)
    used -= sizeof *word;
  // Had the task been deleted meanwhile, its memory would be another's.
  const MaskedInterrupts masked;
  if (stack.bottom == bottom) stack.used = std::max(stack.used, used);
}

// A record's field is one word, and so is the name in a budget.
char as_word(char character) {
  const char letter = character | 0x20;
  const bool is_plain = (letter >= 'a' && letter <= 'z') || (character >= '0' && character <= '9');
  return is_plain || character == '-' ? character : '_';
}

}  // namespace

// Inside the kernel's critical section.
extern "C" void et_cm33_task_created(const char* task, const void* bottom, const void* top) {
  char name[sizeof TaskStack::name] = "task";
  for (size_t at = 0; at + 1 < sizeof name && task[at] != '\0'; ++at) {
    name[at] = as_word(task[at]);
    name[at + 1] = '\0';
  }
  // The kernel has given up a word to align the top.
  const uint32_t size = (static_cast<const char*>(top) - static_cast<const char*>(bottom) + 7) & ~7;
  for (TaskStack& stack : et_cm33_task_stacks) {
    const bool is_same = stack.size == size && std::strcmp(stack.name, name) == 0;
    if (stack.size != 0 && !(is_same && stack.bottom == nullptr)) continue;
    std::memcpy(stack.name, name, sizeof name);
    stack.bottom = static_cast<const uint32_t*>(bottom);
    stack.size = size;
    return;
  }
  if (mailbox::request() != nullptr) fail("freertos", "a test measures at most 32 tasks' stacks");
}

extern "C" void et_cm33_task_deleted(const void* bottom) {
  for (TaskStack& stack : et_cm33_task_stacks) {
    if (stack.bottom != bottom) continue;
    measure(stack);
    stack.bottom = nullptr;
  }
}

void kernel::report_stacks() {
  for (TaskStack& stack : et_cm33_task_stacks) {
    if (stack.size == 0) return;
    measure(stack);
    if (!stack.reported.update(stack.used)) continue;
    const size_t namesakes = std::count_if(
        et_cm33_task_stacks, &stack,
        [&](const TaskStack& other) { return std::strcmp(other.name, stack.name) == 0; });
    Line line("pool");
    line.field("name", "stack:").text(stack.name);
    if (namesakes > 0) line.text("-").number(namesakes + 1);
    line.count("used", stack.used).count("size", stack.size).send_record();
  }
}

}  // namespace et_cm33
