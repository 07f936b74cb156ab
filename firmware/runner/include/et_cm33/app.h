// For an `app`: C or C++ that runs on a board's port in place of the model runner.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The app defines this. The verdict is "pass" when it returns 0 and every check has passed.
int app_main(void);

// A timeout that never ends.
#define ET_CM33_FOREVER UINT32_MAX

// Ends the firmware as a return from app_main does. A task has no other way to.
__attribute__((noreturn)) void et_cm33_exit(int status);

// Reports one self-test. `name` is one word.
void et_cm33_check(const char* name, bool passed);

// Ends the run with an error record and a failing verdict. `stage` is one word.
__attribute__((noreturn)) void et_cm33_fail(const char* stage, const char* why);

// Prints the text and a newline on the board's console.
void et_cm33_log(const char* text);

// The core's cycles since start-up, at board_cpu_hz().
uint64_t et_cm33_cycles(void);

// Lets the core sleep for at least that long. Under FreeRTOS, only the calling task does.
void et_cm33_sleep(uint32_t milliseconds);

#ifdef __cplusplus
}
#endif
