#pragma once

#include <stdint.h>

#define TRACE_BYTES 0xE00

extern volatile uint32_t trace_buffer[TRACE_BYTES / sizeof(uint32_t)];

// Empties the trace. remoteproc has done so already, but a bootloader that starts the core has not.
void trace_init(void);
