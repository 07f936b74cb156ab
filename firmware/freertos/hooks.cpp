// What FreeRTOS and the C library expect of an application. An app may replace the weak ones.
#include "FreeRTOS.h"
#include "core/session.h"
#include "et_cm33/board.h"
#include "task.h"

using et_cm33::error;
using et_cm33::fail;

extern "C" {

// For a port with no SDK. Most FreeRTOSConfig.h files name it.
[[gnu::weak]] uint32_t SystemCoreClock;

[[gnu::constructor(102)]] static void note_clock() { SystemCoreClock = board_cpu_hz(); }

void et_cm33_kernel_assert(const char* file, int line) {
  // The report must not go through the kernel that has just failed.
  asm volatile("cpsid i");
  fail(error("freertos").text("an assertion failed at ").text(file).text(":").number(line));
}

[[gnu::weak]] void vApplicationIdleHook() { asm volatile("dsb; wfi"); }

[[gnu::weak]] void vApplicationMallocFailedHook() {
  fail("freertos", "the kernel's heap is full: raise configTOTAL_HEAP_SIZE in FreeRTOSConfig.h");
}

[[gnu::weak]] void vApplicationStackOverflowHook(TaskHandle_t, char* name) {
  fail(error("freertos").text("the task ").text(name).text(" overflowed its stack"));
}

[[gnu::weak, gnu::used]] void __malloc_lock(struct _reent*) { vTaskSuspendAll(); }
[[gnu::weak, gnu::used]] void __malloc_unlock(struct _reent*) { xTaskResumeAll(); }

}  // extern "C"
