// What a board's port gives the portable code.
//
// The port also brings start-up code that runs the C++ constructors and then main(), a vector table
// with the CMSIS handler names, and a linker script that defines __StackTop and __StackLimit.
// The portable code defines SysTick_Handler and the fault handlers.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "et_cm33/wait.h"

#ifdef __cplusplus
extern "C" {
#endif

// Clocks, pins, caches and the console. Runs before every other constructor.
void board_init(void);

// The frequency at which SysTick counts.
uint32_t board_cpu_hz(void);

// Writes a line, or a part of one. Fault handlers call it, so it must not need interrupts.
void board_console_write(const char* line, size_t length);

// How many more bytes the console can hold: SIZE_MAX for a UART.
size_t board_console_room(void);

// The next byte received, or -1 at once if there is none. Needed only for a serial mailbox.
int board_console_read(void);

// A port whose console receives under interrupt may define and signal this, so that waits sleep.
extern et_cm33_event_t board_console_event;

// Makes the core's writes visible to the host and the NPU.
void board_cache_clean(const void* start, size_t bytes);

// Makes the host's and the NPU's writes visible to the core.
void board_cache_invalidate(const void* start, size_t bytes);

// Starts the NPU. Returns NULL, or what went wrong. Needed only when ET_CM33_NPU is 1.
const char* board_npu_init(void);

// The NPU's rate at this moment, for the report. A port need not define it.
uint32_t board_npu_hz(void);

// The other way: a port calls this before the host can see a message. In a test of an app, it
// prints the stack, pool and time records that have changed.
void et_cm33_report_usage(void);

#ifdef __cplusplus
}
#endif
