// How a port waits for an interrupt: the core sleeps, or under FreeRTOS the calling task blocks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// No interrupt tells of it, so a wait keeps looking: under FreeRTOS, once a tick.
#define ET_CM33_POLLED (-1)

typedef struct {
  // Its number in the NVIC. Under FreeRTOS, a wait enables it and sets its priority.
  int interrupt;
  void* semaphore;
} et_cm33_event_t;

// The value that et_cm33_cycles() will have then.
uint64_t et_cm33_deadline(uint32_t timeout_ms);

// Waits until `holds` returns true, which it is asked with interrupts masked. False after the
// deadline. An interrupt that is disabled wakes the core all the same, and stays pending.
bool et_cm33_wait(et_cm33_event_t* event, bool (*holds)(void* argument), void* argument,
                  uint64_t deadline);

// The interrupt's handler calls this.
void et_cm33_signal(et_cm33_event_t* event);

#ifdef __cplusplus
}
#endif
