#include "devices.h"

#define LPIT(offset) REG(0x442F0000 + (offset))
#define LPTMR(offset) REG(0x424D0000 + (offset))
#define TPM(offset) REG(0x44320000 + (offset))
#define WDOG(offset) REG(0x442D0000 + (offset))

void lpit(void) {
  ROOT(12) = 2 << 8 | 3;  // 400 MHz / 4
  LPIT(0x08) = 1;
  LPIT(0x20) = 100000 - 1;
  LPIT(0x30) = 5 - 1;
  LPIT(0x38) = 2;  // Chained
  LPIT(0x10) = 2;
  const uint32_t start = microseconds();
  LPIT(0x14) = 3;
  for (int round = 0; round < 2; ++round) {
    sleep_until(15);
    say("us", microseconds() - start);
    say("flags", LPIT(0x0C));
    LPIT(0x0C) = 3;
  }
  // A closed gate stops it.
  REG(0x44458000 + 40 * 0x40) = 0;
  const uint32_t count = LPIT(0x24);
  wait(100);
  say("moved", count - LPIT(0x24));
}

void lptmr(void) {
  LPTMR(0x04) = 1 | 2 << 3;  // 32,768 Hz / 8
  LPTMR(0x08) = 4096 - 1;
  const uint32_t start = microseconds();
  LPTMR(0x00) = 0x41;
  sleep_until(67);
  say("ms", (microseconds() - start) / 1000);
  LPTMR(0x00) = 0xC1;
  wait(2500);
  LPTMR(0x0C) = 0;
  say("count", LPTMR(0x0C));
  say("flag", LPTMR(0x00) >> 7 & 1);
}

// A period of 1 ms. Channel 0 is high for a quarter of it, and channel 1 captures falling edges.
void tpm(void) {
  ROOT(17) = 3 - 1;
  TPM(0x18) = 1000 - 1;
  TPM(0x20) = 0x20;
  TPM(0x24) = 250;
  TPM(0x28) = 0x48;
  TPM(0x10) = 1 << 3 | 3;
  sleep_until(37);
  say("captured", (TPM(0x2C) + 5) / 10 * 10);
  say("status", TPM(0x1C));
  TPM(0x10) = 0;
}

static void start_watchdog(uint32_t control, uint32_t ticks) {
  WDOG(0x4) = 0xD928C520;
  UNTIL(WDOG(0x0) & 1 << 11);
  WDOG(0x8) = ticks;
  WDOG(0xC) = ticks / 2;
  WDOG(0x0) = 0x21A0 | control;
}

void watchdog_starved(void) {
  start_watchdog(0, 33);
  for (int round = 0; round < 5; ++round) {
    wait(900);
    WDOG(0x4) = 0xB480A602;
  }
  print("fed");
}

void watchdog_early(void) {
  start_watchdog(1 << 15, 100);
  WDOG(0x4) = 0xB480A602;
}

void watchdog_test(void) {
  say("test", WDOG(0x0) >> 3 & 3);
  if (WDOG(0x0) & 3 << 3) return;
  start_watchdog(2 << 3, 10);
  UNTIL(0);
}
