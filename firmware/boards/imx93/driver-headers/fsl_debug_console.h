// Takes the place of the SDK's UART console for the Ethos-U driver, whose errors then reach the
// trace with or without the ethosu-trace-log patch.
#pragma once

void ethosu_trace_log(const char* format, ...);

#define PRINTF ethosu_trace_log
