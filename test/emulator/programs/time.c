// Programs that work, wait and sleep. -DCASE names the one to run.
#include "harness.h"

#define CYCLES REG(0xE0001004)

static volatile uint32_t ticks, rounds;

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) { ++ticks; }

static void start_ticks(void) {
  REG(0xE0001000) = 1;
  SYST_RVR = 249999;
  SYST_CVR = 0;
  SYST_CSR = 7;
}

// As a kernel's idle task does: a call, a critical section, and a look at what a handler sets.
__attribute__((noipa)) static uint32_t ticks_so_far(void) {
  WRITE(basepri, 0x40);
  const uint32_t count = ticks;
  WRITE(basepri, 0);
  return count;
}

void idle_second(void) {
  start_ticks();
  while (ticks_so_far() < 1000) {
  }
  show("milliseconds", CYCLES / 250000);
}

// Its registers repeat. So does its memory, but only until the sixteenth tick.
void counting_loop(void) {
  start_ticks();
  __asm volatile(
      "1: ldr r0, [%0]; ldr r1, [%1]; add r0, r0, r1, lsr #4; str r0, [%0]; movs r0, #0\n"
      "cmp r1, #32; blo 1b" ::"l"(&rounds),
      "l"(&ticks)
      : "r0", "r1", "cc", "memory");
  show("cycles-a-round", (CYCLES / 2 + rounds / 2) / rounds);
}

void nested_critical_section(void) {
  start_ticks();
  __asm volatile("cpsid i");
  while (!(ICSR & 1 << 26)) {
  }
  for (int round = 0; round < 3; ++round) WRITE(primask, READ(primask));
  show("masked", ticks);
  __asm volatile("cpsie i; isb");
  show("unmasked", ticks);
}

void panic_after_work(void) {
  print("Ready\n");
  for (volatile int round = 0; round < 11000000; ++round) {
  }
  print("panic\n");
}

void sleep(void) { __asm volatile("wfi"); }

void program(void) { CASE(); }
