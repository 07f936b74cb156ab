// Waits and locks that block only the calling task.
#include <algorithm>

#include "FreeRTOS.h"
#include "core/cortex_m.h"
#include "core/kernel.h"
#include "core/sleep.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "semphr.h"
#include "task.h"

namespace et_cm33::kernel {
namespace {

void* mutexes[static_cast<size_t>(Shared::kCount)];

enum class Kind { kMutex, kSemaphore };

#if configSUPPORT_DYNAMIC_ALLOCATION
SemaphoreHandle_t create(Kind kind) {
  return kind == Kind::kMutex ? xSemaphoreCreateRecursiveMutex() : xSemaphoreCreateBinary();
}
#else
SemaphoreHandle_t create(Kind kind) {
  // The locks, and the events of the NPU and of messages each way.
  static StaticSemaphore_t storage[static_cast<size_t>(Shared::kCount) + 3];
  static size_t used;
  if (used == sizeof storage / sizeof *storage) return nullptr;
  StaticSemaphore_t* const next = &storage[used++];
  return kind == Kind::kMutex ? xSemaphoreCreateRecursiveMutexStatic(next)
                              : xSemaphoreCreateBinaryStatic(next);
}
#endif

SemaphoreHandle_t provide(void*& handle, Kind kind) {
  if (handle == nullptr) {
    vTaskSuspendAll();
    if (handle == nullptr) handle = create(kind);
    if (handle == nullptr) et_cm33_fail("freertos", "the kernel has no memory for a semaphore");
    xTaskResumeAll();
  }
  return static_cast<SemaphoreHandle_t>(handle);
}

// One more, since the tick that is under way may be nearly over.
TickType_t ticks_until(uint64_t deadline) {
  if (deadline == UINT64_MAX) return portMAX_DELAY;
  const uint64_t now = et_cm33_cycles();
  if (deadline <= now) return 0;
  const uint32_t tick = board_cpu_hz() / configTICK_RATE_HZ;
  return std::min<uint64_t>((deadline - now + tick - 1) / tick + 1, portMAX_DELAY - 1);
}

bool holds_now(bool (*holds)(void*), void* argument) {
  const MaskedInterrupts masked;
  return holds(argument);
}

}  // namespace

bool can_block() {
  uint32_t exception, mask, level;
  asm volatile("mrs %0, ipsr; mrs %1, primask; mrs %2, basepri"
               : "=r"(exception), "=r"(mask), "=r"(level));
  return (exception | mask | level) == 0 && xTaskGetSchedulerState() == taskSCHEDULER_RUNNING &&
         xTaskGetCurrentTaskHandle() != xTaskGetIdleTaskHandle();
}

bool wait(et_cm33_event_t& event, bool (*holds)(void*), void* argument, uint64_t deadline) {
  const int interrupt = event.interrupt;
  const bool is_polled = interrupt == ET_CM33_POLLED;
  // Before there is a semaphore, for only then does the handler call the kernel.
  if (!is_polled) interrupt_priority(interrupt) = configMAX_SYSCALL_INTERRUPT_PRIORITY;
  const SemaphoreHandle_t semaphore = provide(event.semaphore, Kind::kSemaphore);
  if (!is_polled) system_register(kSetEnabled + interrupt / 32 * 4) = 1u << interrupt % 32;

  TimeOut_t since;
  vTaskSetTimeOutState(&since);
  bool was_woken = false;
  for (TickType_t left = ticks_until(deadline); !holds_now(holds, argument);) {
    if (xTaskCheckForTimeOut(&since, &left)) return false;
    was_woken = xSemaphoreTake(semaphore, is_polled ? 1 : left);
  }
  // One interrupt may have brought enough for another task that waits.
  if (was_woken) xSemaphoreGive(semaphore);
  return true;
}

void sleep(uint64_t deadline) { vTaskDelay(ticks_until(deadline)); }

void signal(et_cm33_event_t& event) {
  if (event.semaphore == nullptr || event.interrupt == ET_CM33_POLLED) return;
  BaseType_t has_woken = pdFALSE;
  xSemaphoreGiveFromISR(static_cast<SemaphoreHandle_t>(event.semaphore), &has_woken);
  portYIELD_FROM_ISR(has_woken);
}

void lock(Shared shared) {
  xSemaphoreTakeRecursive(provide(mutexes[static_cast<size_t>(shared)], Kind::kMutex),
                          portMAX_DELAY);
}

void unlock(Shared shared) {
  xSemaphoreGiveRecursive(static_cast<SemaphoreHandle_t>(mutexes[static_cast<size_t>(shared)]));
}

const char* running_task() {
  return xTaskGetSchedulerState() == taskSCHEDULER_NOT_STARTED ? nullptr : pcTaskGetName(nullptr);
}

}  // namespace et_cm33::kernel
