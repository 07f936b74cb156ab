// What FreeRTOS and the C library expect of an application. An app may replace the weak ones.
#include "FreeRTOS.h"
#include "core/kernel.h"
#include "core/session.h"
#include "et_cm33/board.h"
#include "task.h"

using et_cm33::error;
using et_cm33::fail;

extern "C" {

// For a port with no SDK. Most FreeRTOSConfig.h files name it.
[[gnu::weak]] uint32_t SystemCoreClock;

[[gnu::constructor(102)]] static void note_clock() { SystemCoreClock = board_cpu_hz(); }

// With less than 768 bytes of the main stack left, it starts that again. The stack's bound, in
// actions/memory/stack/bound.ts, relies on it.
[[gnu::naked]] void et_cm33_stop(const char*, const char*, uint32_t, et_cm33::Report) {
  asm volatile(R"(
    cpsid i
    mrs r4, control
    bic r4, #2
    msr control, r4
    isb
    movw r4, #:lower16:__StackLimit + 768
    movt r4, #:upper16:__StackLimit + 768
    movw r5, #:lower16:__StackTop
    movt r5, #:upper16:__StackTop
    cmp sp, r4
    it lo
    movlo sp, r5
    blx r3
    b .
  )");
}

// It takes no lock: the report must not go through the kernel that has just failed.
void et_cm33_kernel_assert(const char* file, int line) {
  et_cm33::et_cm33_stop(
      "freertos", file, line, [](const char* stage, const char* file, uint32_t line) {
        fail(error(stage).text("an assertion failed at ").text(file).text(":").number(line));
      });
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
