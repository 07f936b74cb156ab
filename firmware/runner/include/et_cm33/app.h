// For an `app`: C or C++ that runs on a board's port in place of the model runner.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The app defines this. The verdict is "pass" when it returns 0 and every check has passed.
int app_main(void);

// Reports one self-test. `name` is one word.
void et_cm33_check(const char* name, bool passed);

// Ends the run with an error record and a failing verdict. `stage` is one word.
__attribute__((noreturn)) void et_cm33_fail(const char* stage, const char* why);

// Prints the text and a newline on the board's console.
void et_cm33_log(const char* text);

// SysTick counts since start-up, at board_cpu_hz().
uint64_t et_cm33_cycles(void);

#ifdef __cplusplus
}
#endif
