// Programs that work, wait and sleep. -DCASE names the one to run.
#include "harness.h"

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {}

void panic_after_work(void) {
  print("Ready\n");
  for (volatile int round = 0; round < 11000000; ++round) {
  }
  print("panic\n");
}

void sleep(void) { __asm volatile("wfi"); }

void program(void) { CASE(); }
